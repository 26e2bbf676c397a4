#include "graph/passes/batch_norm_terms.h"
#include "graph/passes/layout_passes.h"

namespace rush {

void expand_batch_norm(Graph& graph) {
  if (any_user_kernel({"aten::native_batch_norm", "aten::addcmul"})) return;
  Rewriter rewriter(graph);
  rewriter.run([&](Node& norm) {
    if (!is_foldable_norm(rewriter, norm) || !rewriter.is_used(norm.outputs[0])) return false;
    const ValueInfo* input = rewriter.tensor_info(norm.input("input"));
    if (input == nullptr || input->dtype != kFloat || input->sizes.size() < 2) return false;
    DimVector sizes(input->sizes.size() - 1, 1);
    sizes[0] = -1;
    const auto along_channels = [&](const Operand& term) {
      return rewriter.emit("aten::reshape", {term, literal(IntArrayRef(sizes))});
    };
    const auto [scale, shift] = emit_norm_terms(rewriter, norm);
    rewriter.emit_replacement(make_node(
        "aten::addcmul", {along_channels(shift), norm.input("input"), along_channels(scale)}));
    return true;
  });
}

}  // namespace rush
