#include "graph/passes/int8_nodes.h"

#include <functional>
#include <numeric>

#include "ops/epilogue.h"
#include "ops/matmul/int8_limits.h"

namespace rush {
namespace {

constexpr std::string_view kPackedConvolution = "rush::_packed_convolution";

std::optional<PlainWeight> linear_weight(const Rewriter& rewriter, const Node& pack) {
  const Operand& weight = pack.input("weight");
  // Nothing is recorded of the transpose that `pack_weights` adds.
  const Node* transpose = rewriter.producer(weight);
  const bool is_transposed = transpose != nullptr && transpose->is("aten::t");
  const ValueInfo* info = rewriter.tensor_info(is_transposed ? transpose->inputs[0] : weight);
  if (info == nullptr || info->example_sizes.size() != 2) return std::nullopt;
  DimVector sizes = info->example_sizes;
  if (is_transposed) std::swap(sizes[0], sizes[1]);
  return PlainWeight{weight, sizes, {}};
}

std::optional<PlainWeight> convolution_weight(const Node& layer, const Node& pack) {
  if (literal_number(layer.input("groups")) != 1 ||
      literal_number(layer.input("transposed")) != 0) {
    return std::nullopt;
  }
  return PlainWeight{pack.input("weight"), layer.input("weight_size").literal.to_int_list(),
                     pack.input("scale")};
}

int64_t depth_of(IntArrayRef sizes) {
  return std::accumulate(sizes.begin() + 1, sizes.end(), int64_t{1}, std::multiplies<>());
}

}  // namespace

int64_t PlainWeight::depth() const { return depth_of(sizes); }

std::optional<PlainWeight> plain_weight(const Rewriter& rewriter, const Node& node) {
  const bool is_matrix = node.is("rush::_packed_linear") || node.is("rush::_packed_embedding");
  if (!is_matrix && !node.is(kPackedConvolution)) return std::nullopt;
  // In a nested graph, the packing has moved out.
  const Node* pack = rewriter.producer(node.input("packed"));
  if (pack == nullptr) return std::nullopt;
  std::optional<PlainWeight> weight =
      is_matrix ? linear_weight(rewriter, *pack) : convolution_weight(node, *pack);
  return weight && weight->depth() <= kMaxInt8Depth ? weight : std::nullopt;
}

std::optional<DimVector> constant_matrix_sizes(const Rewriter& rewriter, const Operand& matrix) {
  const ValueInfo* info = rewriter.tensor_info(matrix);
  if (info == nullptr || info->dtype != kChar || !rewriter.is_constant(matrix)) return std::nullopt;
  const DimVector& sizes = info->example_sizes;
  return sizes.size() == 2 && sizes[0] > 0 && sizes[1] > 0 ? std::optional(sizes) : std::nullopt;
}

Operand emit_int8_packing(Rewriter& rewriter, const Int8Operand& weight, IntArrayRef sizes,
                          bool rotate) {
  Operand matrix = weight.values;
  if (sizes.size() > 2) {
    matrix =
        rewriter.emit("aten::movedim.int", {matrix, literal(int64_t{1}), literal(int64_t{-1})});
    matrix = rewriter.emit("aten::flatten.using_ints", {matrix, literal(int64_t{1})});
  }
  matrix = rewriter.emit("aten::contiguous", {matrix});
  return rewriter.emit("rush::_pack_int8_weight",
                       {matrix, weight.scales, weight.zero_points, literal(rotate)});
}

Node plain_int8_linear(const Int8Operand& input, const Operand& packed, IntArrayRef weight_sizes,
                       ScalarType dtype) {
  const Operand no_levels = literal(ArrayRef<double>());
  return make_node(kInt8Linear,
                   {input.values, input.scales, input.zero_points, packed, literal(weight_sizes),
                    Operand(), Operand(), literal(static_cast<int64_t>(Activation::None)),
                    literal(0.0), literal(0.0), no_levels, no_levels, literal(dtype)});
}

Node int8_layer(Rewriter& rewriter, const Node& layer, const Int8Operand& input,
                const Operand& packed, IntArrayRef weight_sizes) {
  Node node = plain_int8_linear(input, packed, weight_sizes, kFloat);
  for (const char* name : {"bias", "residual", "activation", "alpha", "beta"}) {
    node.input(name) = layer.input(name);
  }
  if (Operand& bias = node.input("bias"); !bias.is_none()) {
    bias = rewriter.emit("aten::contiguous", {bias});
  }
  if (!layer.is(kPackedConvolution)) return node;
  for (const char* name : {"stride", "padding", "dilation"})
    node.inputs.push_back(layer.input(name));
  return make_node(kInt8Convolution, std::move(node.inputs));
}

}  // namespace rush
