#include <unordered_map>

#include "core/check.h"
#include "core/make_tensor.h"
#include "graph/interpreter.h"
#include "runtime/plan.h"
#include "runtime/plan_memory.h"

namespace rush {
namespace {

using detail::StorageImpl;

// Lists the storages of the traced tensors as the plan's buffers.
class BufferList {
 public:
  explicit BufferList(std::vector<Buffer>& buffers) : buffers_(buffers) {}

  // Adds the tensor's storage, unless it is known. Returns its index.
  size_t add(const TensorBase& tensor, Buffer::Home home, size_t place, size_t step = 0) {
    const auto [entry, is_new] = indices_.try_emplace(tensor.impl().storage, buffers_.size());
    if (is_new) buffers_.push_back({tensor, home, place, step, step});
    return entry->second;
  }

  void note_use(const TensorBase& tensor, size_t step) {
    // Anything not on meta is a literal, which brings its own data.
    if (!tensor.defined() || !tensor.is_meta()) return;
    buffers_[add(tensor, Buffer::Home::Arena, 0, step)].last_step = step;
  }

 private:
  std::vector<Buffer>& buffers_;
  std::unordered_map<const StorageImpl*, size_t> indices_;
};

// An input's buffer starts at its first element, so that its offset is no part of the plan.
Stack stand_ins_for_inputs(const Stack& inputs, BufferList& buffers) {
  Stack stand_ins = inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].is_tensor()) continue;
    const TensorBase& input = inputs[i].to_tensor();
    stand_ins[i] = allocate_tensor({input.sizes(), input.strides(), input.dtype()}, kMeta);
    buffers.add(stand_ins[i].to_tensor(), Buffer::Home::Input, i);
  }
  return stand_ins;
}

// Weights that share a storage share a buffer, so that a write to one shows in the other.
Stack stand_ins_for_weights(const Stack& weights, BufferList& buffers) {
  Stack stand_ins = weights;
  std::unordered_map<const StorageImpl*, TensorBase> storages;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (!weights[i].is_tensor()) continue;
    const TensorBase& weight = weights[i].to_tensor();
    TensorBase& storage = storages[weight.impl().storage];
    if (!storage.defined()) {
      storage = borrow_bytes(nullptr, weight.impl().storage->nbytes, kMeta);
      buffers.add(storage, Buffer::Home::Weight, i);
    }
    stand_ins[i] = make_view(storage, ViewSpec::of(weight));
  }
  return stand_ins;
}

}  // namespace

Plan specialise(const Graph& graph, const Stack& inputs, const Stack& weights, Device device) {
  Plan plan;
  BufferList buffers(plan.buffers);
  const Stack meta_inputs = stand_ins_for_inputs(inputs, buffers);
  const Stack meta_weights = stand_ins_for_weights(weights, buffers);

  Tracer tracer(device.type());
  const Stack outputs =
      interpret(graph, meta_inputs, meta_weights, [&](const Node& node, const Stack&) {
        for (Launch& launch : tracer.take_launches()) {
          const AnyKernelSlot::Function kernel = launch.op->kernels->require(device.type());
          plan.steps.push_back({std::move(launch), kernel, node.name});
        }
      });

  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorBase& view = outputs[i].to_tensor();
    const size_t buffer = view.defined() ? buffers.add(view, Buffer::Home::Output, i) : 0;
    check(!view.defined() || (view.is_meta() && plan.buffers[buffer].home != Buffer::Home::Weight),
          "output {} shares memory with a constant, but its operator does not declare that", i);
    plan.outputs.push_back({view, buffer});
  }
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    const Launch& launch = plan.steps[step].launch;
    for (const IValue& argument : launch.arguments) {
      for (const TensorBase& tensor : argument.tensors()) buffers.note_use(tensor, step);
    }
    for (const TensorBase& tensor : launch.outputs) buffers.note_use(tensor, step);
  }

  plan_memory(plan);
  // From here on the traced tensors are real ones, which get their data when a run starts.
  for (const Buffer& buffer : plan.buffers) buffer.view.impl().storage->device = device;
  return plan;
}

}  // namespace rush
