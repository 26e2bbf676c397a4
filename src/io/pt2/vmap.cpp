#include "io/pt2/vmap.h"

#include <algorithm>
#include <iterator>
#include <unordered_map>
#include <unordered_set>

#include "core/check.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "graph/aliases.h"
#include "graph/control_flow.h"
#include "graph/rewriter.h"

namespace rush::io::pt2 {
namespace {

constinit const Operator kPrepare{.declaration = "vmap::lazy_load_decompositions() -> ()"};
constinit const Operator kOpen{
    .declaration = "vmap::_vmap_increment_nesting(SymInt batch_size, str randomness) -> ()"};
constinit const Operator kClose{.declaration = "vmap::_vmap_decrement_nesting() -> ()"};
constinit const Operator kEnter{
    .declaration = "vmap::_add_batch_dim(Tensor self, int dim, int level) -> Tensor"};
constinit const Operator kLeave{
    .declaration =
        "vmap::_remove_batch_dim(Tensor self, int level, SymInt size, int dim) -> Tensor"};

bool is_marker(const Node& node) { return node.op->full_name().starts_with("vmap::"); }

// Appends one region as a `map` node. What is the same for all rows runs once, in front of it.
class Region {
 public:
  Region(Graph& graph, const Aliases& aliases, std::vector<Node>& nodes)
      : graph_(graph), aliases_(aliases), nodes_(nodes) {}

  // `region` starts with the node that opens it.
  void append(std::vector<Node> region) && {
    loop_.name = region.front().name;
    const bool draws_per_row =
        region.front().input("randomness").literal.to_string() == "different";
    for (Node& node : region) {
      if (node.op == &kEnter) {
        enter(node);
      } else if (node.op == &kLeave) {
        leave(node);
      } else if (takes_a_row(node) || (draws_per_row && node.op->traits.random)) {
        move_into_body(std::move(node));
      } else if (node.op != &kOpen) {
        move_in_front(std::move(node));
      }
    }
    loop_.control.bodies.push_back(std::move(body_));
    summarise_bodies(loop_);
    nodes_.push_back(std::move(loop_));
    std::move(after_.begin(), after_.end(), std::back_inserter(nodes_));
  }

 private:
  static Node moved_dim(const Node& marker, std::vector<Operand> arguments, ValueId result) {
    Node node = make_node("aten::movedim.int", std::move(arguments));
    node.name = marker.name;
    node.outputs = {result};
    return node;
  }

  // A value that the archive does not describe, whose sizes are unknown.
  ValueId add_whole(const Node& marker, ValueId like, size_t extra_rank) {
    ValueInfo info{.name = marker.name, .dtype = graph_.values[like].dtype};
    info.sizes.resize(graph_.values[like].sizes.size() + extra_rank, SymExpr::symbol(marker.name));
    return graph_.add_value(std::move(info));
  }

  ValueId define_row(ValueId outer) {
    per_row_.insert(outer);
    return inner_[outer] = body_.add_value(graph_.values[outer]);
  }

  ValueId capture(ValueId outer) {
    const auto [entry, is_new] = inner_.try_emplace(outer);
    if (!is_new) return entry->second;
    entry->second = body_.add_value(graph_.values[outer]);
    body_.inputs.push_back(entry->second);
    loop_.inputs.push_back(Operand::of_value(outer));
    read_groups_.insert(aliases_.group_of(outer));
    return entry->second;
  }

  void enter(const Node& marker) {
    check_tensors(marker);
    const ValueId whole = add_whole(marker, marker.outputs[0], 1);
    nodes_.push_back(moved_dim(marker, {marker.inputs[0], marker.input("dim"), literal(0)}, whole));
    const auto place = static_cast<ptrdiff_t>(loop_.control.sliced++);
    loop_.inputs.insert(loop_.inputs.begin() + place, Operand::of_value(whole));
    body_.inputs.insert(body_.inputs.begin() + place, define_row(marker.outputs[0]));
  }

  void leave(const Node& marker) {
    check_tensors(marker);
    body_.outputs.push_back(Operand::of_value(capture(marker.inputs[0].value)));
    loop_.outputs.push_back(add_whole(marker, marker.outputs[0], 0));
    after_.push_back(moved_dim(
        marker, {Operand::of_value(loop_.outputs.back()), literal(0), marker.input("dim")},
        marker.outputs[0]));
  }

  static void check_tensors(const Node& marker) {
    check<FileError>(marker.inputs[0].is_value() && marker.outputs[0] != kNoValue,
                     "the archive is inconsistent: vmap is given no tensor");
  }

  bool takes_a_row(const Node& node) const {
    bool found = false;
    for_each_use(node, [&](ValueId value) { found |= per_row_.contains(value); });
    return found;
  }

  void move_into_body(Node node) {
    for_each_use(node, [&](ValueId& value) { value = capture(value); });
    for (ValueId& output : node.outputs) {
      if (output != kNoValue) output = define_row(output);
    }
    body_.nodes.push_back(std::move(node));
  }

  void move_in_front(Node node) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!writes_argument(node, i)) continue;
      for_each_use(node.inputs[i], [&](ValueId value) {
        check<NotImplementedError>(!read_groups_.contains(aliases_.group_of(value)),
                                   "under vmap, node {} writes to a tensor that was read before. "
                                   "Call run_decompositions() before saving",
                                   rush::quoted(node.name));
      });
    }
    nodes_.push_back(std::move(node));
  }

  Graph& graph_;
  const Aliases& aliases_;
  std::vector<Node>& nodes_;
  Node loop_{.op = &kMap};
  Graph body_;
  std::vector<Node> after_;
  // The body's value for each of the graph's that it knows.
  std::unordered_map<ValueId, ValueId> inner_;
  std::unordered_set<ValueId> per_row_;
  std::unordered_set<ValueId> read_groups_;
};

}  // namespace

const Operator* find_vmap_marker(std::string_view target) {
  constexpr std::string_view kModule = "torch._functorch.predispatch.";
  if (!target.starts_with(kModule)) return nullptr;
  for (const Operator* op : {&kPrepare, &kOpen, &kClose, &kEnter, &kLeave}) {
    if (op->short_name() == target.substr(kModule.size())) return op;
  }
  return nullptr;
}

void vmaps_to_loops(Graph& graph) {
  if (std::none_of(graph.nodes.begin(), graph.nodes.end(), is_marker)) return;
  const Aliases aliases(graph);
  // The nodes outside all regions, and then those of each region that is open.
  std::vector<std::vector<Node>> levels(1);
  for (Node& node : graph.nodes) {
    if (node.op == &kPrepare) continue;
    if (node.op == &kOpen) levels.emplace_back();
    // Each level is a nested graph, and the passes recurse.
    check_limit(Limit::Nesting, levels.size(), "the model's calls of vmap are nested too deep");
    check<FileError>(levels.size() > 1 || !is_marker(node),
                     "the archive is inconsistent: its calls of vmap do not nest");
    if (node.op == &kClose) {
      std::vector<Node> region = std::move(levels.back());
      levels.pop_back();
      Region(graph, aliases, levels.back()).append(std::move(region));
    } else {
      levels.back().push_back(std::move(node));
    }
  }
  check<FileError>(levels.size() == 1, "the archive is inconsistent: a call of vmap never ends");
  graph.nodes = std::move(levels[0]);
}

}  // namespace rush::io::pt2
