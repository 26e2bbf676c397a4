#include <algorithm>
#include <unordered_set>

#include "dispatch/narrow_speed.h"
#include "graph/passes/passes.h"
#include "graph/passes/precision_passes.h"
#include "graph/passes/winograd_layers.h"
#include "graph/rewriter.h"
#include "kernels/_narrow_linear.h"
#include "ops/narrow/weight_format.h"

namespace rush {
namespace {

// Smaller tables, such as those of positions, take little memory and mind errors more.
constexpr int64_t kLeastNarrowedRows = 4096;
// With fewer input channels, over half of each group would be padding.
constexpr int64_t kLeastChannels = kWeightGroup / 2;
// A smaller filter stays in the cache, where float16 only adds the work of widening it.
constexpr int64_t kLeastFloat16Filter = 1 << 18;

Operand literal_of(WeightFormat format) { return literal(static_cast<int64_t>(format)); }

bool writes_its_state(const Graph& graph) {
  const Aliases aliases(graph);
  return std::any_of(graph.weights.begin(), graph.weights.end(),
                     [&](ValueId weight) { return aliases.is_written(weight); });
}

// The weights of linear layers that an embedding reads too, or whose results reach no other linear
// layer. Nothing averages their errors out.
std::unordered_set<ValueId> sensitive_weights(const Graph& graph) {
  std::vector<bool> reaches_a_layer(graph.values.size());
  std::unordered_set<ValueId> packed;
  std::unordered_set<ValueId> weights;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const bool is_layer = node->is("rush::_packed_linear");
    const bool reaches = std::any_of(node->outputs.begin(), node->outputs.end(), [&](ValueId id) {
      return id != kNoValue && reaches_a_layer[id];
    });
    if (is_layer || reaches) for_each_use(*node, [&](ValueId id) { reaches_a_layer[id] = true; });
    if ((is_layer && !reaches) || node->is("rush::_packed_embedding")) {
      packed.insert(node->input("packed").value);
    }
    if (node->is("rush::_pack_linear_weight") && packed.contains(node->outputs[0])) {
      weights.insert(node->inputs[0].value);
    }
  }
  return weights;
}

class Narrower {
 public:
  Narrower(Graph& graph, const LoadOptions& options)
      : precision_(options.precision),
        device_(options.device.type()),
        sensitive_(sensitive_weights(graph)),
        rewriter_(graph) {}

  void run() {
    rewriter_.run([&](Node& node) {
      if (node.is("rush::_packed_linear")) return narrow_linear(node);
      if (node.is("rush::_packed_embedding")) return narrow_tied_embedding(node);
      if (node.is("aten::embedding")) return narrow_embedding(node);
      if (node.is("aten::scaled_dot_product_attention")) return narrow_attention(node);
      return node.is("rush::_packed_convolution") && narrow_convolution(node);
    });
  }

 private:
  // The type in which a constant was exported, if `widen_halves` widened it or its first source.
  std::optional<WeightFormat> exported_format(const Operand& weight) const {
    const Node* node = rewriter_.producer(weight);
    while (node != nullptr && !node->inputs.empty()) {
      const Operand& first =
          node->inputs[0].items.empty() ? node->inputs[0] : node->inputs[0].items[0];
      if (node->is("rush::_widen")) {
        const bool is_float16 = rewriter_.tensor_info(first)->dtype == kHalf;
        return is_float16 ? WeightFormat::Float16 : WeightFormat::BFloat16;
      }
      node = rewriter_.producer(first);
    }
    return std::nullopt;
  }

  std::optional<WeightFormat> format_for(const Operand& weight) const {
    switch (precision_) {
      case Precision::AsExported:
        return exported_format(weight);
      case Precision::BFloat16:
        return WeightFormat::BFloat16;
      case Precision::Float16:
        return WeightFormat::Float16;
      case Precision::Int8:
        return WeightFormat::Grouped8;
      case Precision::Int4:
        return sensitive_.contains(weight.value) ? WeightFormat::Grouped6 : WeightFormat::Grouped4;
      case Precision::Float32:
        break;
    }
    return std::nullopt;
  }

  // The node that packed the weight of `user`, unless that happened outside this graph.
  const Node* packer_of(const Node& user, std::string_view name) const {
    const Node* packer = rewriter_.producer(user.input("packed"));
    return packer != nullptr && packer->is(name) ? packer : nullptr;
  }

  Operand pack(const Operand& weight, WeightFormat format) {
    return rewriter_.emit("rush::_pack_narrow_weight", {weight, literal_of(format)});
  }

  // Every argument that the two operators share keeps its operand.
  void replace(const Node& node, std::string_view name, const Operand& weight,
               WeightFormat format) {
    const Operand packed = pack(weight, format);
    std::vector<Operand> inputs;
    for (const Argument& argument : get_operator(name).schema().arguments) {
      inputs.push_back(argument.name == "format"   ? literal_of(format)
                       : argument.name == "packed" ? packed
                                                   : node.input(argument.name));
    }
    rewriter_.emit_replacement(make_node(name, std::move(inputs)));
  }

  bool narrow_linear(const Node& node) {
    const Node* packer = packer_of(node, "rush::_pack_linear_weight");
    const auto format = packer != nullptr ? format_for(packer->inputs[0]) : std::nullopt;
    if (format) replace(node, "rush::_narrow_linear", packer->inputs[0], *format);
    return format.has_value();
  }

  void replace_embedding(const Operand& table, const Operand& indices, WeightFormat format) {
    const DimVector sizes = rewriter_.tensor_info(table)->example_sizes;
    rewriter_.emit_replacement(make_node(
        "rush::_narrow_embedding",
        {pack(table, format), literal_of(format), literal(sizes[0]), literal(sizes[1]), indices}));
  }

  bool narrow_tied_embedding(const Node& node) {
    const Node* packer = packer_of(node, "rush::_pack_linear_weight");
    const auto format = packer != nullptr ? format_for(packer->inputs[0]) : std::nullopt;
    if (format) replace_embedding(packer->inputs[0], node.input("indices"), *format);
    return format.has_value();
  }

  // No product streams this table, so narrowing it only saves memory.
  bool narrow_embedding(const Node& node) {
    const Operand& table = node.input("weight");
    const ValueInfo* info = rewriter_.tensor_info(table);
    const std::optional<WeightFormat> format = format_for(table);
    if (!format || info == nullptr || info->dtype != kFloat || !rewriter_.is_constant(table) ||
        info->example_sizes.size() != 2 || info->example_sizes[0] < kLeastNarrowedRows ||
        info->example_sizes[1] < kWeightGroup || rewriter_.is_constant(node.input("indices"))) {
      return false;
    }
    // bfloat16 has float32's range and needs no factors, so its rows can stay in one piece.
    if (format == WeightFormat::BFloat16) {
      const Operand narrow = rewriter_.emit("aten::_to_copy", {table, literal(kBFloat16)});
      const Operand rows = rewriter_.emit("aten::embedding", {narrow, node.input("indices")});
      rewriter_.emit_replacement(make_node("aten::_to_copy", {rows, literal(kFloat)}));
      return true;
    }
    replace_embedding(table, rewriter_.emit("aten::contiguous", {node.input("indices")}),
                      format == WeightFormat::Float16 ? *format : WeightFormat::Grouped8);
    return true;
  }

  bool narrow_attention(const Node& node) {
    if (precision_ != Precision::BFloat16 || literal_number(node.input("dropout_p")) != 0)
      return false;
    std::vector<Operand> inputs;
    for (const Argument& argument : get_operator("rush::_attend_in_bfloat16").schema().arguments) {
      inputs.push_back(node.input(argument.name));
    }
    rewriter_.emit_replacement(make_node("rush::_attend_in_bfloat16", std::move(inputs)));
    return true;
  }

  bool narrow_convolution(const Node& node) {
    if (precision_ != Precision::BFloat16 && precision_ != Precision::Float16) return false;
    const Node* packer = packer_of(node, "rush::_pack_convolution_weight");
    const DimVector sizes = node.input("weight_size").literal.to_int_list();
    int64_t count = 1;
    for (const int64_t size : sizes) count *= size;
    if (packer == nullptr || literal_number(node.input("groups")) != 1 ||
        literal_number(node.input("transposed")) != 0 || sizes[1] < kLeastChannels ||
        (precision_ == Precision::Float16 && count < kLeastFloat16Filter)) {
      return false;
    }
    if (precision_ == Precision::BFloat16 && suits_winograd_well(rewriter_, node, sizes) &&
        !beats_winograd(NarrowKernels::BFloat16, device_)) {
      return false;
    }

    const auto list = [](IntArrayRef values) { return literal(values); };
    const auto number = [](int64_t value) { return literal(value); };
    Operand weight =
        rewriter_.emit("aten::movedim.int", {packer->input("weight"), number(1), number(-1)});
    if (const int64_t lacking = -sizes[1] & (kWeightGroup - 1); lacking > 0) {
      weight = rewriter_.emit("aten::constant_pad_nd", {weight, list({0, lacking})});
    }
    weight = rewriter_.emit("aten::flatten.using_ints", {weight, number(1)});
    if (const Operand& scale = packer->input("scale"); !scale.is_none()) {
      weight = rewriter_.emit("aten::mul.Tensor",
                              {weight, rewriter_.emit("aten::unsqueeze", {scale, number(1)})});
    }
    replace(node, "rush::_narrow_convolution", weight, *format_for(weight));
    return true;
  }

  const Precision precision_;
  const DeviceType device_;
  const std::unordered_set<ValueId> sensitive_;
  Rewriter rewriter_;
};

}  // namespace

bool holds_narrow_weights(DeviceType device) {
  return kernels::_narrow_linear.find(device) != nullptr;
}

void narrow_weights(Graph& graph, const LoadOptions& options) {
  const auto is_widening = [](const Node& node) { return node.is("rush::_widen"); };
  if (options.precision == Precision::AsExported &&
      std::none_of(graph.nodes.begin(), graph.nodes.end(), is_widening)) {
    return;
  }
  // Other models have many rows for each weight, and take int8 with one scale for each channel.
  if (options.precision == Precision::Int8 && !writes_its_state(graph)) return;
  Narrower(graph, options).run();
  remove_dead_code(graph);
}

}  // namespace rush
