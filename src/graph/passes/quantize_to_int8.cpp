#include "dispatch/narrow_speed.h"
#include "graph/passes/int8_nodes.h"
#include "graph/passes/int8_passes.h"
#include "graph/passes/winograd_layers.h"
#include "ops/matmul/int8_limits.h"

namespace rush {
namespace {

// A window over so few channels is a network's first layer. It is cheap, its short runs of bytes
// are slow to gather, and its errors reach every later layer.
constexpr int64_t kLeastChannels = 16;
// Each row saves time on depth x outputs products, and loses some on converting depth + outputs
// numbers. The two break even at about this ratio. A linear layer often has so few rows that
// reading its weights takes longest, so it needs only half as much.
constexpr int64_t kLeastProductsPerNumber = 32;

bool gains(const PlainWeight& weight) {
  const int64_t outputs = weight.sizes[0];
  const int64_t least = kLeastProductsPerNumber / (weight.sizes.size() == 2 ? 2 : 1);
  return weight.sizes[1] >= kLeastChannels &&
         weight.depth() * outputs >= least * (weight.depth() + outputs);
}

// A tied embedding decides as its linear layer does, and `merge_duplicates` packs for both once.
bool quantize_layer(Rewriter& rewriter, const Node& node, DeviceType device) {
  const std::optional<PlainWeight> weight = plain_weight(rewriter, node);
  if (!weight || !gains(*weight)) return false;
  if (suits_winograd_well(rewriter, node, weight->sizes) &&
      !beats_winograd(NarrowKernels::Int8, device))
    return false;
  // A transformer's rows have outliers. A convolution mostly reads a ReLU's result, whose zeros are
  // exact only as long as it is not rotated.
  const bool rotate = weight->sizes.size() == 2;
  const Operand packed =
      emit_int8_packing(rewriter, {weight->values, weight->factors}, weight->sizes, rotate);
  rewriter.emit_replacement(
      node.is("rush::_packed_embedding")
          ? make_node("rush::_int8_embedding",
                      {packed, literal(IntArrayRef(weight->sizes)), node.input("indices")})
          : int8_layer(rewriter, node, {node.input("input")}, packed, weight->sizes));
  return true;
}

// Its weight has levels already, so only its input is rounded.
bool quantize_weight_only_product(Rewriter& rewriter, const Node& node) {
  if (!node.is("aten::_weight_int8pack_mm")) return false;
  const Operand& input = node.input("self");
  const Operand& levels = node.input("mat2");
  const Operand& scales = node.input("scales");
  const auto is_float = [&](const Operand& operand) {
    const ValueInfo* info = rewriter.tensor_info(operand);
    return info != nullptr && info->dtype == kFloat;
  };
  const std::optional<DimVector> sizes = constant_matrix_sizes(rewriter, levels);
  if (!sizes || (*sizes)[1] > kMaxInt8Depth || !rewriter.is_constant(scales)) return false;
  if (!is_float(input) || !is_float(scales) || rewriter.is_constant(input)) return false;
  const Operand packed = emit_int8_packing(rewriter, {levels, scales}, *sizes);
  rewriter.emit_replacement(plain_int8_linear({input}, packed, *sizes, kFloat));
  return true;
}

}  // namespace

void quantize_to_int8(Graph& graph, const LoadOptions& options) {
  if (options.precision != Precision::Int8) return;
  Rewriter rewriter(graph);
  rewriter.run([&](Node& node) {
    return quantize_layer(rewriter, node, options.device.type()) ||
           quantize_weight_only_product(rewriter, node);
  });
}

}  // namespace rush
