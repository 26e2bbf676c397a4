#include <algorithm>
#include <memory_resource>
#include <unordered_map>

#include "core/accelerator.h"
#include "core/make_tensor.h"
#include "dispatch/host_fallback.h"
#include "dispatch/host_numbers.h"
#include "runtime/plan.h"
#include "runtime/plan_memory.h"
#include "runtime/plan_passes/pipeline.h"

namespace rush {
namespace {

using detail::StorageImpl;

// Lists the storages of the traced tensors as the plan's buffers.
class BufferList {
 public:
  explicit BufferList(std::vector<Buffer>& buffers) : buffers_(buffers) {}

  // Adds the tensor's storage, unless it is known. Returns its index.
  size_t add(const TensorBase& tensor, Buffer::Home home, size_t place) {
    const auto [entry, is_new] = indices_.try_emplace(tensor.impl().storage, buffers_.size());
    if (is_new) buffers_.push_back({tensor, home, place});
    return entry->second;
  }

  void note_use(const TensorBase& tensor) {
    // Anything not on meta is a literal, which brings its own data.
    if (tensor.defined() && tensor.is_meta()) add(tensor, Buffer::Home::Arena, 0);
  }

 private:
  std::vector<Buffer>& buffers_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<const StorageImpl*, size_t> indices_{&memory_};
};

// Conjugate, zero, nested and quantized tensors are more than views of a storage.
bool is_plain(const IValue& value) {
  const ArrayRef<TensorBase> tensors = value.tensors();
  return std::all_of(tensors.begin(), tensors.end(), [](const TensorBase& tensor) {
    return !tensor.defined() || (tensor.impl().layers == 0 && !isQIntType(tensor.dtype()));
  });
}

void require_plain(const Section& section, ArrayRef<ValueId> ids, const Stack& values) {
  for (size_t i = 0; i < ids.size(); ++i) {
    if (is_plain(values[i])) continue;
    for (size_t node = 0; node < section.nodes.size(); ++node) {
      for_each_use(section.nodes[node], [&](ValueId used) {
        if (used == ids[i]) throw UnplannableNode(node);
      });
    }
  }
}

size_t producer_of(const Section& section, ValueId value) {
  const auto defines = [&](const Node& node) {
    return std::count(node.outputs.begin(), node.outputs.end(), value) != 0;
  };
  return std::find_if(section.nodes.begin(), section.nodes.end(), defines) - section.nodes.begin();
}

// Makes the meta tensors that are traced in place of the real ones.
class StandIns {
 public:
  explicit StandIns(BufferList& buffers) : buffers_(buffers) {}

  Stack for_inputs(Stack inputs, const std::vector<bool>& is_anchored) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i].is_tensor()) continue;
      const TensorBase input = inputs[i].to_tensor();
      if (!is_anchored.empty() && is_anchored[i]) {
        inputs[i] = anchored(input, Buffer::Home::InputStorage, i);
      } else {
        inputs[i] = allocate_tensor({input.sizes(), input.strides(), input.dtype()}, kMeta);
        buffers_.add(inputs[i].to_tensor(), Buffer::Home::Input, i);
      }
    }
    return inputs;
  }

  Stack for_weights(Stack weights) {
    // An input that views a weight in this run need not in the next.
    storages_.clear();
    storages_.reserve(weights.size());
    for (size_t i = 0; i < weights.size(); ++i) {
      if (!weights[i].is_tensor()) continue;
      weights[i] = anchored(weights[i].to_tensor(), Buffer::Home::Weight, i);
    }
    return weights;
  }

 private:
  // Tensors that share a storage share a buffer, so that an operator sees where they overlap.
  TensorBase anchored(const TensorBase& tensor, Buffer::Home home, size_t place) {
    TensorBase& storage = storages_[tensor.impl().storage];
    if (storage.defined()) return make_view(storage, ViewSpec::of(tensor));
    storage = borrow_bytes(nullptr, tensor.impl().storage->nbytes, kMeta);
    set_view(storage, ViewSpec::of(tensor));
    buffers_.add(storage, home, place);
    return storage;
  }

  BufferList& buffers_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<const StorageImpl*, TensorBase> storages_{&memory_};
};

// Its buffer is born with the first step that writes to it.
bool only_allocates(const Operator& op) {
  static const Operator& empty = get_operator("aten::empty.memory_format");
  static const Operator& empty_strided = get_operator("aten::empty_strided");
  return &op == &empty || &op == &empty_strided;
}

AnyKernelSlot::Function kernel_for(const Launch& launch, DeviceType device, const Node& node) try {
  return kernel_or_fallback(*launch.op, device, launch.arguments, launch.outputs);
} catch (Error& error) {
  error.set_operator(launch.op->short_name());
  add_node_context(error, node.name);
  throw;
}

// Appends a step for each kernel that the section launches, and returns its outputs.
Stack trace(const Section& section, const Stack& inputs, const Stack& weights, DeviceType device,
            std::vector<Step>& steps) {
  Tracer tracer(device);
  size_t nodes_done = 0;
  const auto add_steps = [&](const Node& node, const Stack&, const Stack&) {
    for (Launch& launch : tracer.take_launches()) {
      if (only_allocates(*launch.op)) continue;
      const AnyKernelSlot::Function kernel = kernel_for(launch, device, node);
      steps.push_back({std::move(launch), kernel, node.name});
    }
    ++nodes_done;
  };
  try {
    return interpret(section, inputs, weights, {.observe = add_steps});
  } catch (const DataDependence&) {
    throw UnplannableNode(nodes_done);
  }
}

}  // namespace

Plan specialise(const Section& section, const Stack& inputs, const Stack& weights, Device device,
                const std::vector<bool>& is_anchored, PlanPassSet disabled_passes) {
  require_plain(section, section.inputs, inputs);
  require_plain(section, section.weights, weights);
  Plan plan{.device = device};
  BufferList buffers(plan.buffers);
  StandIns stand_ins(buffers);
  const Stack meta_inputs = stand_ins.for_inputs(inputs, is_anchored);
  const Stack outputs =
      trace(section, meta_inputs, stand_ins.for_weights(weights), device.type(), plan.steps);

  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorBase view = outputs[i].is_tensor() ? outputs[i].to_tensor() : TensorBase();
    if (view.defined() && (!view.is_meta() || !is_plain(view))) {
      throw UnplannableNode(producer_of(section, section.outputs[i].value));
    }
    plan.outputs.push_back(
        {outputs[i], view.defined() ? buffers.add(view, Buffer::Home::Output, i) : 0});
  }
  for (const Step& step : plan.steps) {
    for (const IValue& argument : step.launch.arguments) {
      for (const TensorBase& tensor : argument.tensors()) buffers.note_use(tensor);
    }
    for (const TensorBase& tensor : step.launch.outputs) buffers.note_use(tensor);
  }

  optimise(plan, device.type(), disabled_passes);
  plan_memory(plan);
  plan.steps.shrink_to_fit();
  if (is_accelerator(device.type())) {
    for (Step& step : plan.steps) move_host_numbers(*step.launch.op, step.launch.arguments, device);
  }
  // From here on the traced tensors are real ones, which get their data when a run starts.
  for (const Buffer& buffer : plan.buffers) buffer.view.impl().storage->device = device;
  return plan;
}

}  // namespace rush
