// A value is a buffer that one step writes whole, and that others only read. Kernels choose for
// each argument apart, so the fewest conversions for each value are the fewest for the plan.

#include <algorithm>
#include <map>

#include "core/make_tensor.h"
#include "core/overlap.h"
#include "runtime/plan_passes/accesses.h"
#include "runtime/plan_passes/layout_choice.h"
#include "runtime/plan_passes/passes.h"

namespace rush {
namespace {

bool fills(const TensorBase& tensor, const Buffer& buffer) {
  return tensor.numel() > 0 && tensor.nbytes() == buffer.bytes() && !overlaps_itself(tensor);
}

// `tensor`, with its dimensions split into those of `model`, if they are a merging of those.
std::optional<ViewSpec> split_like(const TensorBase& tensor, IntArrayRef sizes,
                                   const TensorBase& model) {
  ViewSpec split{model.sizes(), DimVector(model.dim()), tensor.storage_offset(), tensor.dtype()};
  const DimVector order = dim_order_of(model.sizes(), model.strides());
  int64_t merged = tensor.dim() - 1;
  int64_t taken = 1;
  for (int64_t i = model.dim() - 1; i >= 0; --i) {
    const int64_t size = model.size(order[i]);
    if (size == 1) continue;
    for (; taken == sizes[merged]; taken = 1) --merged;
    if (sizes[merged] % (taken * size) != 0) return std::nullopt;
    split.strides[order[i]] = tensor.size(merged) == 1 ? 0 : tensor.stride(merged) * taken;
    taken *= size;
  }
  return split;
}

// Fusion merges dimensions, and a texture needs its own.
void restore_dimensions(Launch& launch, const Plan& plan) {
  const TensorBase output = launch.outputs[0];
  const TensorBase& model = plan.buffers[Accesses::buffer_of(output)].view;
  if (model.numel() != output.numel() || !split_like(output, output.sizes(), model)) return;
  const auto restored = [&](ArrayRef<TensorBase> tensors) {
    std::vector<TensorBase> views;
    for (const TensorBase& tensor : tensors) {
      views.push_back(make_view(tensor, *split_like(tensor, output.sizes(), model)));
    }
    return views;
  };
  launch.arguments[0] = ArrayRef<TensorBase>(restored(launch.arguments[0].tensors()));
  launch.outputs = restored(launch.outputs);
}

const Operator& conversion() {
  static const Operator& copy = get_operator("aten::copy_");
  static const Operator op{
      .declaration = "rush::_convert_layout(Tensor(a!) self, Tensor src, bool non_blocking) -> ()",
      .kernels = copy.kernels,
      .run_kernel = copy.run_kernel};
  return op;
}

class LayoutPass {
 public:
  LayoutPass(Plan& plan, const LayoutRules& rules)
      : plan_(plan), rules_(rules), accesses_(plan), conversions_(plan.steps.size()) {}

  void run() {
    for (size_t step = plan_.setup_steps; step < plan_.steps.size(); ++step) {
      for (const Access& access : accesses_.of_step(step)) {
        if (access.is_write) choose_for(access);
      }
    }
    // Only now, since the rules must see the launches as they were traced.
    replace_tensors();
    insert_conversions();
  }

 private:
  struct Texture {
    TensorBase tensor;
    size_t last_step;
  };

  void choose_for(const Access& write) {
    const Launch& launch = plan_.steps[write.step].launch;
    const Buffer& buffer = plan_.buffers[write.buffer];
    const TensorBase& value = *write.tensor;
    const auto output = std::find_if(launch.outputs.begin(), launch.outputs.end(),
                                     [&](const TensorBase& each) { return &each == &value; });
    const bool is_born_here =
        buffer.home == Buffer::Home::Arena || buffer.home == Buffer::Home::Output;
    if (output == launch.outputs.end() || !is_born_here || !accesses_.defines_buffer(write) ||
        !fills(value, buffer)) {
      return;
    }
    const LayoutSet possible = rules_.possible(value);
    const auto or_buffer = [&](LayoutSet wanted) {
      return (wanted & possible) != 0 ? wanted & possible : kOnlyBuffer;
    };
    const ArrayRef<Access> reads = accesses_.of_buffer(write.buffer).slice(1);
    std::vector<LayoutSet> accepted;
    for (const Access& read : reads) {
      const bool is_same = read.tensor->dtype() == value.dtype() &&
                           read.tensor->sizes() == value.sizes() &&
                           overlap_of(*read.tensor, value) == Overlap::Exact;
      const Launch& reader = plan_.steps[read.step].launch;
      accepted.push_back(is_same ? or_buffer(rules_.accepted(reader, *read.tensor)) : kOnlyBuffer);
    }
    if (buffer.home == Buffer::Home::Output) accepted.push_back(kOnlyBuffer);
    const LayoutSet offered = or_buffer(rules_.offered(launch, output - launch.outputs.begin()));
    apply(choose_layouts_of_value(offered, accepted, rules_.prefers_textures()), write, accepted);
  }

  void apply(const LayoutChoice& choice, const Access& write, ArrayRef<LayoutSet> accepted) {
    if (choice.kept == kOnlyBuffer) return;
    const ArrayRef<Access> uses = accesses_.of_buffer(write.buffer);
    TensorBase kept[kStorageLayoutCount] = {*write.tensor};
    for (int i = 1; i < kStorageLayoutCount; ++i) {
      if ((choice.kept >> i & 1U) == 0) continue;
      kept[i] = texture_for(*write.tensor, static_cast<StorageLayout>(i), uses);
    }
    const TensorBase& written = kept[static_cast<int>(choice.written)];
    replacements_[write.tensor] = written;
    for (int i = 0; i < kStorageLayoutCount; ++i) {
      if ((choice.kept >> i & 1U) == 0 || &kept[i] == &written) continue;
      conversions_[write.step].push_back({{&conversion(), {kept[i], written, false}, {}},
                                          conversion().kernels->require(plan_.device.type()),
                                          plan_.steps[write.step].node_name});
    }
    for (size_t i = 1; i < uses.size(); ++i) {
      const StorageLayout layout =
          preferred_layout(accepted[i - 1] & choice.kept, rules_.prefers_textures());
      if (layout == StorageLayout::Buffer) continue;
      replacements_[uses[i].tensor] = kept[static_cast<int>(layout)];
    }
  }

  // Values of equal sizes take turns on a texture.
  TensorBase texture_for(const TensorBase& value, StorageLayout layout, ArrayRef<Access> uses) {
    std::vector<int64_t> key{static_cast<int64_t>(layout), static_cast<int64_t>(value.dtype())};
    key.insert(key.end(), value.sizes().begin(), value.sizes().end());
    std::vector<Texture>& alike = textures_[key];
    auto free = std::find_if(alike.begin(), alike.end(),
                             [&](const Texture& each) { return each.last_step < uses[0].step; });
    if (free == alike.end()) {
      free = alike.insert(free, {rules_.allocate_texture(value, layout)});
      plan_.texture_bytes += value.nbytes();
    }
    free->last_step = uses.back().step;
    return free->tensor;
  }

  void replace_tensors() {
    const auto replaced = [&](ArrayRef<TensorBase> tensors) {
      std::vector<TensorBase> result;
      for (const TensorBase& tensor : tensors) {
        const auto found = replacements_.find(&tensor);
        result.push_back(found == replacements_.end() ? tensor : found->second);
      }
      return result;
    };
    for (Step& step : plan_.steps) {
      for (IValue& argument : step.launch.arguments) {
        const std::vector<TensorBase> tensors = replaced(argument.tensors());
        if (tensors.empty()) continue;
        argument = argument.is_tensor() ? IValue(tensors[0]) : ArrayRef<TensorBase>(tensors);
      }
      const std::vector<TensorBase> outputs = replaced(step.launch.outputs);
      std::copy(outputs.begin(), outputs.end(), step.launch.outputs.begin());
    }
  }

  void insert_conversions() {
    std::vector<Step> steps;
    for (size_t i = 0; i < plan_.steps.size(); ++i) {
      steps.push_back(std::move(plan_.steps[i]));
      std::move(conversions_[i].begin(), conversions_[i].end(), std::back_inserter(steps));
    }
    plan_.steps = std::move(steps);
  }

  Plan& plan_;
  const LayoutRules& rules_;
  Accesses accesses_;
  // What follows each step.
  std::vector<std::vector<Step>> conversions_;
  // By their addresses in the launches.
  std::map<const TensorBase*, TensorBase> replacements_;
  std::map<std::vector<int64_t>, std::vector<Texture>> textures_;
};

}  // namespace

void choose_layouts(Plan& plan, DeviceType device) {
  const LayoutRules* rules = layout_rules(device);
  if (rules == nullptr) return;
  const Accesses numbered_buffers(plan);
  for (Step& step : plan.steps) {
    if (step.fused) restore_dimensions(step.launch, plan);
  }
  LayoutPass(plan, *rules).run();
}

}  // namespace rush
