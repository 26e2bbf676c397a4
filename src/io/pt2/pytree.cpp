#include "io/pt2/pytree.h"

#include "core/check.h"

namespace rush::io::pt2 {
namespace {

// Every leaf repeats the keys above it, so their total is bounded apart from the file's size.
constexpr size_t kMaxPathBytes = 64 << 20;

/// Empty unless `list` is a list of strings or integers. A data class has such a list in a list.
std::vector<std::string> keys_in(const Json& list) {
  if (!list.is_array()) return {};
  std::vector<std::string> keys;
  for (const Json& key : list.elements()) {
    if (key.is_array()) return keys.empty() ? keys_in(key) : std::vector<std::string>{};
    if (!key.is_string() && !key.is_integer()) return {};
    keys.push_back(key.is_string() ? std::string(key.string()) : std::to_string(key.integer()));
  }
  return keys;
}

class Walker {
 public:
  explicit Walker(const std::optional<Json>& named_tuples) : named_tuples_(named_tuples) {}

  void visit(const Json& node) {
    if (!node.find("type")) return add_leaf();
    const std::vector<Json> children = node["children_spec"].elements();
    const std::vector<std::string> keys = keys_of(node);
    const bool is_keyed = keys.size() == children.size();
    for (size_t i = 0; i < children.size(); ++i) {
      path_.push_back({is_keyed ? keys[i] : std::to_string(i), i, is_keyed});
      visit(children[i]);
      path_.pop_back();
    }
  }

  std::vector<Path> leaves;

 private:
  void add_leaf() {
    for (const PathStep& step : path_) path_bytes_ += sizeof(step) + step.key.size();
    check<FileError>(path_bytes_ <= kMaxPathBytes,
                     "the names of the inputs or outputs take more than {} bytes", kMaxPathBytes);
    leaves.push_back(path_);
  }

  /// A type that we do not know, such as an output class of transformers, is keyed like a dict.
  std::vector<std::string> keys_of(const Json& node) const {
    const std::optional<Json> context = node.find("context");
    if (!context) return {};
    const std::string_view type = node["type"].string();
    if (type == "collections.defaultdict") return keys_in((*context)["dict_context"]);
    if (type == "collections.namedtuple") {
      const auto fields = named_tuples_ ? named_tuples_->find(context->string()) : std::nullopt;
      return fields ? keys_in((*fields)["field_names"]) : std::vector<std::string>{};
    }
    if (!context->is_string()) return keys_in(*context);
    if (!context->string().starts_with('[')) return {};
    try {
      return keys_in(JsonDocument(context->string(), "context").root());
    } catch (const FileError&) {
      return {};  // A user's class may write its context in any way.
    }
  }

  const std::optional<Json>& named_tuples_;
  Path path_;
  size_t path_bytes_ = 0;
};

}  // namespace

std::vector<Path> leaf_paths(std::string_view tree_spec, const std::optional<Json>& named_tuples) {
  const JsonDocument document(tree_spec, "the nesting of inputs and outputs");
  const std::vector<Json> version_and_tree = document.root().elements();
  check<FileError>(version_and_tree.size() == 2 && version_and_tree[0].integer() == 1,
                   "the nesting of inputs and outputs is in an unknown format");
  Walker walker(named_tuples);
  walker.visit(version_and_tree[1]);
  return std::move(walker.leaves);
}

std::string dotted(const Path& path) {
  std::string text;
  for (const PathStep& step : path) text.append(&step == path.data() ? "" : ".").append(step.key);
  return text;
}

}  // namespace rush::io::pt2
