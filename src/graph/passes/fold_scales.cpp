// (x W^T + b) s + t is x (s W)^T + (b s + t), and (x s) W^T is x (W s)^T. The new nodes are
// constant, so they run once, when the model loads.
//
// A shift before a layer stays: where it takes a large mean away, the product would lose the digits
// that remain.

#include <cmath>

#include "graph/passes/constant_layers.h"
#include "graph/passes/transformer_passes.h"

namespace rush {
namespace {

// A linear layer or a convolution, and the permutation that its result goes through, if any.
struct Target {
  const Node* node = nullptr;
  std::optional<LinearLayer> linear;
  std::optional<DimVector> order;
  // Where the channels are after that, and how many.
  int64_t dim = 0;
  int64_t channels = 0;
};

// Constants with one number, or one for each channel. Either may be None.
struct Affine {
  Operand scale;
  Operand shift;
  bool divides = false;
  bool subtracts = false;
};

class ScaleFolder {
 public:
  ScaleFolder(PatternRewriter& rewriter, Precision precision)
      : rewriter_(rewriter), precision_(precision) {}

  Operand rewrite(const Node& node) {
    if (rewriter_.dtype_of(result_of(node)) != kFloat) return {};
    if (const std::optional<LinearLayer> layer = as_linear_layer(rewriter_, &node)) {
      return fold_input_scale(*layer);
    }
    if (is_batch_norm(node)) return fold_batch_norm(node);
    for (const Arithmetic kind :
         {Arithmetic::Multiply, Arithmetic::Add, Arithmetic::Divide, Arithmetic::Subtract}) {
      std::vector<OperandPair> orders = either_order(operands_of(&node, kind));
      const bool is_inverse = kind == Arithmetic::Divide || kind == Arithmetic::Subtract;
      if (is_inverse && !orders.empty()) orders.pop_back();
      for (const auto& [varying, constant] : orders) {
        const std::optional<Target> target = target_of(varying);
        if (!target || !is_per_channel(constant, varying, target->dim)) continue;
        const bool scales = kind == Arithmetic::Multiply || kind == Arithmetic::Divide;

        return apply(*target, scales ? Affine{.scale = constant, .divides = is_inverse}
                                     : Affine{.shift = constant, .subtracts = is_inverse});
      }
    }
    return {};
  }

 private:
  bool is_per_channel(const Operand& constant, const Operand& tensor, int64_t dim) const {
    if (constant.is_literal()) {
      // A huge number is there to round or to overflow, as is a division by zero.
      const double magnitude = std::abs(literal_number(constant).value_or(0));
      return magnitude >= 0x1p-24 && magnitude <= 0x1p12;
    }
    if (!rewriter_.is_constant(constant) || rewriter_.dtype_of(constant) != kFloat) return false;
    const Shape full = rewriter_.shape_of(tensor);
    const Shape own = rewriter_.shape_of(constant);
    if (own.size() > full.size()) return false;
    for (size_t i = 0; i < own.size(); ++i) {
      const auto place = static_cast<int64_t>(i + full.size() - own.size());
      if (own[i] != 1 && (place != dim || own[i] != full[dim])) return false;
    }
    return true;
  }

  bool is_convolution(const Node* node) const {
    const bool is_plain =
        calls(node, {"aten::conv1d", "aten::conv2d", "aten::conv3d"}) ||
        (calls(node, {"aten::convolution"}) && literal_number(node->input("transposed")) == 0);
    return is_plain && rewriter_.rank_of(node->inputs[1]) > 2 &&
           rewriter_.rank_of(node->inputs[0]) == rewriter_.rank_of(node->inputs[1]) &&
           rewriter_.is_constant(node->input("bias")) && !any_user_kernel({"aten::convolution"});
  }

  std::optional<Target> target_of(const Operand& operand) const {
    if (rewriter_.dtype_of(operand) != kFloat || rewriter_.is_constant(operand)) return {};
    Target target{.node = rewriter_.sole_source(operand)};
    target.order = rewriter_.permutation_of(target.node);
    if (target.order) target.node = rewriter_.sole_source(target.node->inputs[0]);
    target.linear = as_linear_layer(rewriter_, target.node);
    if (!target.linear && !is_convolution(target.node)) return std::nullopt;

    const Operand& weight = target.linear ? target.linear->weight : target.node->inputs[1];
    if (!is_own_weight(rewriter_, weight)) return std::nullopt;

    const Shape shape = rewriter_.shape_of(result_of(*target.node));
    if (shape.size() < (target.linear ? 1U : 2U)) return std::nullopt;
    target.dim = target.linear ? static_cast<int64_t>(shape.size()) - 1 : 1;
    if (!shape[target.dim].constant()) return std::nullopt;
    target.channels = shape[target.dim].example;
    if (target.order) target.dim = inverse_order(*target.order)[target.dim];
    return target;
  }

  // As a vector, followed by dimensions of 1 up to `rank`.
  Operand along_first(const Operand& constant, size_t rank) {
    if (constant.is_literal()) return constant;
    Shape shape(rank, 1);
    for (const Size& size : rewriter_.shape_of(constant)) {
      if (size != 1) shape[0] = size;
    }
    return rewriter_.reshaped(constant, shape);
  }

  Operand apply(const Target& target, const Affine& affine) {
    Operand weight =
        target.linear ? weight_rows(rewriter_, *target.linear) : target.node->inputs[1];
    Operand bias = target.linear ? target.linear->bias : target.node->input("bias");
    if (!affine.scale.is_none()) {
      const auto scaled = [&](const Operand& tensor) {
        return rewriter_.add_like(affine.divides ? "aten::div.Tensor" : "aten::mul.Tensor",
                                  {tensor, along_first(affine.scale, rewriter_.rank_of(tensor))});
      };
      weight = scaled(weight);
      if (bias.is_value()) bias = scaled(bias);
    }
    if (!affine.shift.is_none()) {
      if (bias.is_none()) {
        bias = rewriter_.add("aten::new_zeros", {weight, literal(IntArrayRef(target.channels))},
                             {target.channels}, kFloat);
      }
      bias = rewriter_.add_like(affine.subtracts ? "aten::sub.Tensor" : "aten::add.Tensor",
                                {bias, along_first(affine.shift, 1)});
    }

    Operand result;
    if (target.linear) {
      result = add_linear(rewriter_, {target.linear->input, weight, bias, false, target.channels});
    } else {
      std::vector<Operand> inputs = target.node->inputs;
      inputs[1] = weight;
      inputs[2] = bias;
      result = rewriter_.add(target.node->op->full_name(), std::move(inputs),
                             rewriter_.shape_of(result_of(*target.node)), kFloat);
    }
    return target.order ? rewriter_.permuted(result, *target.order) : result;
  }

  bool is_batch_norm(const Node& node) const {
    const bool evaluates = node.is("aten::batch_norm")
                               ? literal_number(node.input("training")) == 0
                               : node.is("aten::_native_batch_norm_legit_no_training");
    return evaluates && !any_user_kernel({"aten::native_batch_norm"});
  }

  // After a convolution it is left to the pass of that name, which copies no weight.
  Operand fold_batch_norm(const Node& norm) {
    const std::optional<Target> target = target_of(norm.input("input"));
    if (!target || !target->linear || target->dim != 1 || !norm.input("eps").is_literal())
      return {};
    for (const std::string_view name : {"running_mean", "running_var", "weight", "bias"}) {
      const Operand& operand = norm.input(name);
      const bool is_vector = rewriter_.is_constant(operand) &&
                             rewriter_.dtype_of(operand) == kFloat &&
                             rewriter_.shape_of(operand) == Shape{target->channels};
      if (!is_vector && (!operand.is_none() || name.starts_with("running"))) return {};
    }
    const auto then = [&](std::string_view name, const Operand& a, const Operand& b) {
      return b.is_none() ? a : rewriter_.add_like(name, {a, b});
    };
    const Operand variance = then("aten::add.Tensor", norm.input("running_var"), norm.input("eps"));
    const Operand scale = then("aten::mul.Tensor", rewriter_.add_like("aten::rsqrt", {variance}),
                               norm.input("weight"));

    const Operand offset = then("aten::mul.Tensor", norm.input("running_mean"), scale);
    return apply(*target, {.scale = scale,
                           .shift = then("aten::sub.Tensor", offset, norm.input("bias")),
                           .subtracts = true});
  }

  Operand fold_input_scale(LinearLayer layer) {
    const Node* before = rewriter_.sole_source(layer.input);
    if (before == nullptr || !is_own_weight(rewriter_, layer.weight)) return {};
    const Shape shape = rewriter_.shape_of(layer.input);
    const auto quotient = operands_of(before, Arithmetic::Divide);
    for (const auto& [x, scale] : quotient
                                      ? std::vector{*quotient}
                                      : either_order(operands_of(before, Arithmetic::Multiply))) {
      if (rewriter_.dtype_of(x) != kFloat || rewriter_.shape_of(x) != shape) continue;
      if (!is_per_channel(scale, x, static_cast<int64_t>(shape.size()) - 1)) continue;
      // A scale for each input evens those out, which rounding to few bits needs.
      const bool is_exact = precision_ == Precision::AsExported || precision_ == Precision::Float32;
      if (scale.is_value() && !is_exact) continue;
      const Operand weight =
          rewriter_.add_like(quotient ? "aten::div.Tensor" : "aten::mul.Tensor",
                             {weight_rows(rewriter_, layer), along_first(scale, 1)});
      return add_linear(rewriter_, {x, weight, layer.bias, false, layer.outputs});
    }
    return {};
  }

  PatternRewriter& rewriter_;
  Precision precision_;
};

}  // namespace

void fold_scales(Graph& graph, const LoadOptions& options) {
  PatternRewriter rewriter(graph);
  ScaleFolder folder(rewriter, options.precision);
  rewriter.replace_each([&](const Node& node) { return folder.rewrite(node); });
}

}  // namespace rush
