#include <algorithm>
#include <unordered_map>

#include "graph/operand_key.h"
#include "graph/passes/passes.h"
#include "graph/rewriter.h"

namespace rush {
namespace {

// Outputs stay apart, since the caller may write to one of them.
bool can_be_shared(const Aliases& aliases, const Node& node) {
  return !has_effects(node) && !aliases.touches_written(node) &&
         std::none_of(node.outputs.begin(), node.outputs.end(), [&](ValueId output) {
           return output == kNoValue || aliases.may_be_output(output);
         });
}

}  // namespace

void merge_duplicates(Graph& graph) {
  Rewriter rewriter(graph);
  std::unordered_map<std::string, std::vector<ValueId>> known;
  rewriter.run([&](Node& node) {
    if (!can_be_shared(rewriter.aliases(), node)) return false;
    std::string key(node.op->full_name());
    for (const Operand& operand : node.inputs) {
      if (!append_key(operand, key)) return false;
    }
    const auto [earlier, is_new] = known.try_emplace(std::move(key), node.outputs);
    if (is_new || earlier->second.size() != node.outputs.size()) return false;
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      rewriter.replace(node.outputs[i], earlier->second[i]);
    }
    return true;
  });
}

}  // namespace rush
