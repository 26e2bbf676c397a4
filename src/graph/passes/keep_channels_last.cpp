#include <algorithm>

#include "graph/passes/layout_passes.h"
#include "graph/passes/passes.h"
#include "graph/rewriter.h"

namespace rush {
namespace {

// The internal ones, whatever their precision, work on channels-last images.
bool is_packed_convolution(const Node& node) {
  const std::string& name = node.op->schema().name;
  return name.starts_with("rush::") && name.find("convolution") != std::string::npos &&
         !name.ends_with("weight");
}

// Whether the channels of its result need not be those of its input.
bool rearranges_dimensions(const Node& node) {
  const std::string_view name = node.op->short_name();
  for (const std::string_view other :
       {"permute", "transpose", "swapaxes", "swapdims", "movedim", "moveaxis", "mT", "reshape",
        "view", "einsum", "matmul", "bmm", "baddbmm", "softmax", "_softmax"}) {
    if (name == other) return true;
  }
  for (const std::string_view family : {"linear", "attention", "layer_norm", "rms_norm"}) {
    if (name.ends_with(family)) return true;
  }
  return false;
}

// Which values reach a convolution as its images, through operators that keep their layout.
std::vector<bool> find_images(const Graph& graph) {
  std::vector<bool> is_image(graph.values.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->has_bodies()) continue;
    const bool convolves = is_packed_convolution(*node);
    const auto image = std::find_if(node->outputs.begin(), node->outputs.end(),
                                    [&](ValueId id) { return id != kNoValue && is_image[id]; });
    if (!convolves && (image == node->outputs.end() || rearranges_dimensions(*node))) continue;
    const size_t rank = convolves ? 0 : graph.values[*image].sizes.size();
    for_each_use(*node, [&](ValueId value) {
      const size_t own = graph.values[value].sizes.size();
      if (own >= 3 && (convolves || own == rank)) is_image[value] = true;
    });
  }
  return is_image;
}

bool makes_contiguous(const Node& node) {
  if (!node.is("aten::contiguous") && !node.is("aten::clone")) return false;
  const Operand& format = node.input("memory_format");
  return !format.is_none() && format.literal.to_memory_format() == MemoryFormat::Contiguous;
}

class LayoutKeeper {
 public:
  explicit LayoutKeeper(Graph& graph) : is_image_(find_images(graph)), rewriter_(graph) {}

  void run() {
    rewriter_.run([this](Node& node) { return gives_image(node) && rewrite(node); });
  }

 private:
  bool gives_image(const Node& node) const {
    if (node.outputs.size() != 1 || node.outputs[0] == kNoValue) return false;
    const Aliases& aliases = rewriter_.aliases();
    return is_image_[node.outputs[0]] && !aliases.touches_written(node) &&
           !aliases.is_observed(node.outputs[0]) && !aliases.may_be_output(node.outputs[0]);
  }

  bool rewrite(Node& node) {
    if (makes_contiguous(node) && node.inputs[0].is_value()) {
      rewriter_.replace(node.outputs[0], node.inputs[0].value);
      return true;
    }
    if (node.is("aten::cat") || node.is("aten::concat") || node.is("aten::concatenate")) {
      node.op = &get_operator("rush::_channels_last_cat");
    } else if (node.is("aten::reshape")) {
      const Node* before = rewriter_.producer(node.inputs[0]);
      if (before != nullptr && makes_contiguous(*before) &&
          !rewriter_.aliases().touches_written(*before)) {
        node.inputs[0] = before->inputs[0];
      }
      node.op = &get_operator("rush::_channels_last_reshape");
    } else if (node.is("aten::instance_norm")) {
      use_group_norm(node);
    }
    return loses_layout_in_one_dimension(node) && run_on_image(node);
  }

  // In PyTorch only the layout of their results tells them apart.
  void use_group_norm(Node& node) const {
    const ValueInfo* input = rewriter_.tensor_info(node.input("input"));
    const std::optional<int64_t> channels =
        input != nullptr && input->sizes.size() >= 3 ? input->sizes[1].constant() : std::nullopt;
    if (!channels || !node.input("running_mean").is_none() ||
        literal_number(node.input("use_input_stats")) != 1) {
      return;
    }
    Node norm = make_node("aten::group_norm",
                          {node.input("input"), literal(*channels), node.input("weight"),
                           node.input("bias"), node.input("eps")});
    node.op = norm.op;
    node.inputs = std::move(norm.inputs);
  }

  // PyTorch has no channels-last format for signals, so these make their results contiguous.
  bool loses_layout_in_one_dimension(const Node& node) const {
    if (rewriter_.tensor_info(Operand::of_value(node.outputs[0]))->sizes.size() != 3) return false;
    if (node.is("aten::group_norm")) return true;
    const bool pads =
        node.is("aten::constant_pad_nd") ||
        (node.is("aten::pad") && node.input("mode").literal.to_string() == "constant");
    if (!pads) return false;
    const Operand& amounts = node.input("pad");
    return (amounts.is_literal() ? amounts.literal.to_int_list().size() : amounts.items.size()) ==
           2;
  }

  bool run_on_image(const Node& node) {
    std::vector<Operand> inputs = node.inputs;
    inputs[0] = rewriter_.emit("aten::unsqueeze", {inputs[0], literal(2)});
    const Operand image = rewriter_.emit(node.op->full_name(), std::move(inputs));
    rewriter_.emit_replacement(make_node("aten::squeeze.dim", {image, literal(2)}));
    return true;
  }

  std::vector<bool> is_image_;
  Rewriter rewriter_;
};

}  // namespace

void keep_channels_last(Graph& graph) {
  if (std::none_of(graph.nodes.begin(), graph.nodes.end(), [](const Node& node) {
        return !node.has_bodies() && is_packed_convolution(node);
      })) {
    return;
  }
  LayoutKeeper(graph).run();
  remove_dead_code(graph);
}

}  // namespace rush
