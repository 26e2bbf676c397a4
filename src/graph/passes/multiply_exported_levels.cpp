#include <algorithm>

#include "core/is_among.h"
#include "graph/passes/int8_nodes.h"
#include "graph/passes/int8_passes.h"
#include "ops/matmul/int8_limits.h"

namespace rush {
namespace {

constexpr std::string_view kDequantize = "quantized_decomposed::dequantize_per_tensor";

// They keep the order of the elements.
constexpr std::string_view kReshapes[] = {"aten::view",         "aten::reshape",
                                          "aten::_unsafe_view", "aten::flatten.using_ints",
                                          "aten::unsqueeze",    "aten::squeeze.dim"};
constexpr std::string_view kTransposes[] = {"aten::t", "aten::transpose.int", "aten::permute"};

// Finds the levels behind a layer's operands. What it emits for a layer that then stays as it is,
// is dead code.
class LevelFinder {
 public:
  explicit LevelFinder(Rewriter& rewriter) : rewriter_(rewriter) {}

  // With one scale, or also one for each row of `row_length`, if that is given.
  std::optional<Int8Operand> input(const Operand& operand, std::optional<int64_t> row_length) {
    const Node* node = source_of(operand);
    if (node == nullptr) return std::nullopt;
    const bool reshapes = is_any(*node, kReshapes);
    if (reshapes || is_any(*node, kTransposes)) {
      return moved_like(*node, input(node->inputs[0], reshapes ? row_length : std::nullopt));
    }
    if (node->is("quantized_decomposed::dequantize_per_token")) {
      return row_length ? per_token(*node, *row_length) : std::nullopt;
    }
    return per_tensor(*node);
  }

  // With one scale, or one for each index of `axis`.
  std::optional<Int8Operand> weight(const Operand& operand, bool is_matrix, int64_t axis = 0) {
    const Node* node = source_of(operand);
    if (node == nullptr) return std::nullopt;
    if (is_matrix && transposes_matrix(*node)) {
      return moved_like(*node, weight(node->inputs[0], true, 1 - axis));
    }
    if (!node->is("quantized_decomposed::dequantize_per_channel")) return per_tensor(*node);
    if (!has_levels(*node) || !subtracts_exactly(node->input("zero_points"))) return std::nullopt;
    const auto rank = static_cast<double>(rewriter_.tensor_info(node->inputs[0])->sizes.size());
    const std::optional<double> given = literal_number(node->input("axis"));
    if (!given || (*given < 0 ? *given + rank : *given) != static_cast<double>(axis)) {
      return std::nullopt;
    }
    return with_parameters(*node);
  }

  // Lets an int8 layer read a residual that has a fixed scale as it is stored.
  void take_residual(Node& layer) const {
    const Node* node = source_of(layer.input("residual"));
    if (node == nullptr || !node->is(kDequantize) || !has_fixed_levels(*node)) return;
    const double levels[] = {*literal_number(node->inputs[1]), *literal_number(node->inputs[2])};
    layer.input("residual") = node->inputs[0];
    layer.input("residual_levels") = literal(ArrayRef<double>(levels));
  }

 private:
  static bool is_any(const Node& node, ArrayRef<std::string_view> names) {
    return is_among(node.op->full_name(), names) && !has_user_kernel(*node.op);
  }

  static bool transposes_matrix(const Node& node) {
    if (node.is("aten::t")) return true;
    if (node.is("aten::transpose.int")) {
      const std::optional<double> first = literal_number(node.inputs[1]);
      const std::optional<double> second = literal_number(node.inputs[2]);
      return first && second && static_cast<int64_t>(*first - *second) % 2 != 0;
    }
    return node.is("aten::permute") && node.inputs[1].is_literal() &&
           node.inputs[1].literal.to_int_list() == IntArrayRef{1, 0};
  }

  // Levels are read later than the graph read them, so nothing may write to them or to the values.
  const Node* source_of(const Operand& operand) const {
    const Node* node = rewriter_.producer(operand);
    return node == nullptr || rewriter_.aliases().touches_written(*node) ? nullptr : node;
  }

  std::optional<Int8Operand> moved_like(const Node& view, std::optional<Int8Operand> found) {
    if (!found) return std::nullopt;
    std::vector<Operand> inputs = view.inputs;
    inputs[0] = found->values;
    found->values = rewriter_.emit(view.op->full_name(), std::move(inputs));
    return found;
  }

  bool has_levels(const Node& dequantize) const {
    const ValueInfo* info = rewriter_.tensor_info(dequantize.inputs[0]);
    return info != nullptr && is_8_bit_level(info->dtype);
  }

  bool has_fixed_levels(const Node& dequantize) const {
    const std::optional<double> zero_point = literal_number(dequantize.inputs[2]);
    return has_levels(dequantize) && literal_number(dequantize.inputs[1]) && zero_point &&
           is_level_of(rewriter_.tensor_info(dequantize.inputs[0])->dtype, *zero_point);
  }

  // In 8 bits, level - zero point would wrap around.
  bool subtracts_exactly(const Operand& zero_points) const {
    const ValueInfo* info = rewriter_.tensor_info(zero_points);
    return zero_points.is_none() ||
           (info != nullptr &&
            (info->dtype == kLong || info->dtype == kInt || info->dtype == kFloat));
  }

  std::optional<Int8Operand> per_tensor(const Node& node) {
    if (node.is(kDequantize)) return has_fixed_levels(node) ? with_parameters(node) : std::nullopt;
    const bool takes_tensors = node.is("quantized_decomposed::dequantize_per_tensor.tensor") ||
                               node.is("quantized_decomposed::dequantize_per_tensor.tensor2");
    return takes_tensors && has_levels(node) ? with_parameters(node) : std::nullopt;
  }

  std::optional<Int8Operand> per_token(const Node& node, int64_t row_length) {
    if (!has_levels(node) || !subtracts_exactly(node.inputs[2])) return std::nullopt;
    std::vector<SymExpr> sizes = rewriter_.tensor_info(node.inputs[0])->sizes;
    if (sizes.empty() || sizes.back().constant() != row_length) return std::nullopt;
    sizes.back() = SymExpr(1);
    for (const Operand& parameter : {node.inputs[1], node.inputs[2]}) {
      const ValueInfo* info = rewriter_.tensor_info(parameter);
      if (info == nullptr || info->sizes != sizes) return std::nullopt;
    }
    return with_parameters(node);
  }

  // Every dequantizing operator begins with the levels, the scales and the zero points.
  std::optional<Int8Operand> with_parameters(const Node& dequantize) {
    return Int8Operand{dequantize.inputs[0], as_float_vector(dequantize.inputs[1]),
                       as_float_vector(dequantize.inputs[2])};
  }

  Operand as_float_vector(const Operand& parameter) {
    if (parameter.is_none()) return parameter;
    if (const std::optional<double> number = literal_number(parameter)) {
      return rewriter_.emit("aten::full",
                            {literal(IntArrayRef{1}), literal(*number), literal(kFloat)});
    }
    const Operand floats = rewriter_.emit("aten::to.dtype", {parameter, literal(kFloat)});
    return rewriter_.emit("aten::flatten.using_ints", {floats});
  }

  Rewriter& rewriter_;
};

bool multiply_levels(Rewriter& rewriter, const Node& layer) {
  const std::optional<PlainWeight> plain = plain_weight(rewriter, layer);
  if (!plain || layer.is("rush::_packed_embedding")) return false;
  LevelFinder finder(rewriter);
  const bool is_linear = plain->sizes.size() == 2;
  std::optional<Int8Operand> weight = finder.weight(plain->values, is_linear);
  if (!weight) return false;
  const std::optional<Int8Operand> input =
      finder.input(layer.input("input"), is_linear ? std::optional(plain->depth()) : std::nullopt);
  if (!input) return false;
  if (!plain->factors.is_none()) {
    weight->scales = rewriter.emit("aten::mul.Tensor", {weight->scales, plain->factors});
  }
  const Operand packed = emit_int8_packing(rewriter, *weight, plain->sizes);
  Node node = int8_layer(rewriter, layer, *input, packed, plain->sizes);
  finder.take_residual(node);
  rewriter.emit_replacement(std::move(node));
  return true;
}

bool quantize_in_epilogue(Rewriter& rewriter, const Node& node) {
  if (!node.is("quantized_decomposed::quantize_per_tensor")) return false;
  const Node* producer = rewriter.fusable_producer(node.inputs[0], kInt8Linear);
  if (producer == nullptr) producer = rewriter.fusable_producer(node.inputs[0], kInt8Convolution);
  if (producer == nullptr || producer->input("dtype").literal.to_dtype() != kFloat) return false;
  const ScalarType dtype = node.input("dtype").literal.to_dtype();
  const std::optional<double> scale = literal_number(node.input("scale"));
  if (!is_8_bit_level(dtype) || !scale || !(*scale > 0)) return false;
  std::vector<double> levels{*scale};
  for (const char* name : {"zero_point", "quant_min", "quant_max"}) {
    const std::optional<double> level = literal_number(node.input(name));
    if (!level || !is_level_of(dtype, *level)) return false;
    levels.push_back(*level);
  }
  Node fused = *producer;
  fused.input("result_levels") = literal(ArrayRef<double>(levels));
  fused.input("dtype") = literal(dtype);
  rewriter.emit_replacement(std::move(fused));
  return true;
}

bool pack_integer_product(Rewriter& rewriter, const Node& node) {
  if (!node.is("aten::_int_mm") || rewriter.is_constant(node.inputs[0])) return false;
  const std::optional<DimVector> given = constant_matrix_sizes(rewriter, node.inputs[1]);
  if (!given || (*given)[0] > kMaxInt8Depth) return false;
  const DimVector sizes{(*given)[1], (*given)[0]};
  const Operand packed =
      emit_int8_packing(rewriter, {rewriter.emit("aten::t", {node.inputs[1]})}, sizes);
  rewriter.emit_replacement(plain_int8_linear({node.inputs[0]}, packed, sizes, kInt));
  return true;
}

}  // namespace

void multiply_exported_levels(Graph& graph) {
  const auto has_integers = [](const Node& node) {
    return node.op->full_name().starts_with("quantized_decomposed::") || node.is("aten::_int_mm");
  };
  if (std::none_of(graph.nodes.begin(), graph.nodes.end(), has_integers)) return;
  Rewriter rewriter(graph);
  rewriter.run([&](Node& node) {
    return multiply_levels(rewriter, node) || quantize_in_epilogue(rewriter, node) ||
           pack_integer_product(rewriter, node);
  });
}

}  // namespace rush
