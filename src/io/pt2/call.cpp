#include "io/pt2/call.h"

#include <algorithm>

#include "core/check.h"

namespace rush::io::pt2 {

CallSignature::CallSignature(const Json& graph_module) {
  const std::vector<Json> calls = graph_module["module_call_graph"].elements();
  check<FileError>(!calls.empty(), "the archive is inconsistent: it does not say how it is called");
  const Json signature = calls[0]["signature"];
  const std::optional<Json> named_tuples = graph_module.find("treespec_namedtuple_fields");
  arguments_ = leaf_paths(signature["in_spec"].string(), named_tuples);
  results_ = leaf_paths(signature["out_spec"].string(), named_tuples);

  const std::optional<Json> name_list = signature.find("forward_arg_names");
  const std::vector<Json> names = name_list ? name_list->elements() : std::vector<Json>();
  // The tree is (args, kwargs).
  for (Path& path : arguments_) {
    check<FileError>(path.size() >= 2, "the archive is inconsistent: an input is not an argument");
    const bool is_positional = path[0].index == 0;
    path.erase(path.begin());
    if (is_positional)
      path[0].key = path[0].index < names.size() ? names[path[0].index].string() : "";
  }
}

std::optional<std::string> CallSignature::argument_name(size_t leaf) const {
  const Path& path = arguments_[leaf];
  if (path.size() > 1 || path[0].key.empty()) return std::nullopt;
  return path[0].key;
}

std::optional<std::string> CallSignature::result_name(size_t leaf) const {
  const Path& path = results_[leaf];
  const bool is_keyed =
      std::any_of(path.begin(), path.end(), [](const PathStep& step) { return step.is_keyed; });
  return is_keyed ? std::optional(dotted(path)) : std::nullopt;
}

std::optional<size_t> CallSignature::find_exactly(const std::vector<std::string>& path) const {
  // A named tuple's field may also be reached by its index, so keys have the first say.
  for (const bool by_index_too : {false, true}) {
    const auto same = [&](const PathStep& step, const std::string& key) {
      return key == step.key || (by_index_too && key == std::to_string(step.index));
    };
    for (size_t leaf = 0; leaf < arguments_.size(); ++leaf) {
      const Path& known = arguments_[leaf];
      if (std::equal(known.begin(), known.end(), path.begin(), path.end(), same)) return leaf;
    }
  }
  return std::nullopt;
}

std::optional<size_t> CallSignature::find_leaf(const std::vector<std::string>& path) const {
  if (const auto leaf = find_exactly(path)) return leaf;
  if (path.size() < 2) return std::nullopt;
  // A strict export counts the leaves.
  for (size_t leaf = 0; path[0] == "flat_args" && leaf < arguments_.size(); ++leaf) {
    if (path.size() == 2 && path[1] == std::to_string(leaf)) return leaf;
  }
  const auto starts_alike = [&](const Path& known) { return known[0].key == path[0]; };
  if (std::any_of(arguments_.begin(), arguments_.end(), starts_alike)) return std::nullopt;

  // L['args'][1] is the argument that is listed as args_1, and L['kwargs']['k'] is k.
  std::vector<std::string> rest(path.begin() + 1, path.end());
  const bool is_index = path[1].find_first_not_of("0123456789") == std::string::npos;
  if (is_index) rest[0] = path[0] + "_" + path[1];
  return find_exactly(rest);
}

}  // namespace rush::io::pt2
