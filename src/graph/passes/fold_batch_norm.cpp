#include <algorithm>

#include "graph/passes/batch_norm_terms.h"
#include "graph/passes/passes.h"
#include "graph/rewriter.h"

namespace rush {

bool is_foldable_norm(const Rewriter& rewriter, const Node& node) {
  const bool evaluates = node.is("aten::batch_norm")
                             ? literal_number(node.input("training")) == 0
                             : node.is("aten::_native_batch_norm_legit_no_training");
  if (!evaluates || !node.input("eps").is_literal()) return false;
  if (node.input("running_mean").is_none() || node.input("running_var").is_none()) return false;
  for (const char* name : {"weight", "bias", "running_mean", "running_var"}) {
    const Operand& operand = node.input(name);
    const ValueInfo* info = rewriter.tensor_info(operand);
    const bool usable = info != nullptr && info->dtype == kFloat && rewriter.is_constant(operand);
    if (!operand.is_none() && !usable) return false;
  }
  return std::none_of(node.outputs.begin() + 1, node.outputs.end(),
                      [&](ValueId statistic) { return rewriter.is_used(statistic); });
}

NormTerms emit_norm_terms(Rewriter& rewriter, const Node& norm, const Operand& bias) {
  const Operand variance =
      rewriter.emit("aten::add.Tensor", {norm.input("running_var"), norm.input("eps")});
  Operand scale = rewriter.emit("aten::rsqrt", {variance});
  if (!norm.input("weight").is_none()) {
    scale = rewriter.emit("aten::mul.Tensor", {scale, norm.input("weight")});
  }
  Operand shift = bias.is_none()
                      ? rewriter.emit("aten::neg", {norm.input("running_mean")})
                      : rewriter.emit("aten::sub.Tensor", {bias, norm.input("running_mean")});
  shift = rewriter.emit("aten::mul.Tensor", {shift, scale});
  if (!norm.input("bias").is_none()) {
    shift = rewriter.emit("aten::add.Tensor", {shift, norm.input("bias")});
  }
  return {scale, shift};
}

// norm(conv(x, w) + b) = conv(x, w * scale) + (b - mean) * scale + shift.
void fold_batch_norm(Graph& graph) {
  if (any_user_kernel({"aten::native_batch_norm"})) return;
  Rewriter rewriter(graph);
  rewriter.run([&](Node& norm) {
    if (!is_foldable_norm(rewriter, norm)) return false;
    const Node* producer =
        rewriter.fusable_producer(norm.input("input"), "rush::_packed_convolution");
    if (producer == nullptr) return false;
    Node convolution = *producer;
    Node pack = *rewriter.producer(convolution.input("packed"));

    const auto [scale, shift] = emit_norm_terms(rewriter, norm, convolution.input("bias"));
    convolution.input("bias") = shift;
    Operand& total = pack.input("scale");
    total = total.is_none() ? scale : rewriter.emit("aten::mul.Tensor", {total, scale});
    convolution.input("packed") = rewriter.emit(pack.op->full_name(), pack.inputs);
    rewriter.emit_replacement(std::move(convolution));
    return true;
  });
}

}  // namespace rush
