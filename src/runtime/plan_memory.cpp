#include "runtime/plan_memory.h"

#include "runtime/arena_layout.h"
#include "runtime/plan_passes/accesses.h"
#include "runtime/replays.h"

namespace rush {

namespace {

// Tracing gives each use of a tensor a handle of its own, and those are half of a plan's memory.
void share_equal_handles(Plan& plan) {
  std::vector<TensorBase> latest;
  latest.reserve(plan.buffers.size());
  for (const Buffer& buffer : plan.buffers) latest.push_back(buffer.view);
  const auto shared = [&](const TensorBase& tensor) -> const TensorBase& {
    if (!tensor.defined() || !tensor.is_meta()) return tensor;
    TensorBase& known = latest[Accesses::buffer_of(tensor)];
    const bool is_equal = known.dtype() == tensor.dtype() && known.sizes() == tensor.sizes() &&
                          known.strides() == tensor.strides() &&
                          known.storage_offset() == tensor.storage_offset() &&
                          known.is_alias_of(tensor) && detail::layers_of(known.impl()) == 0;
    if (!is_equal) known = tensor;
    return known;
  };
  for (Step& step : plan.steps) {
    for (IValue& argument : step.launch.arguments) {
      if (argument.is_tensor()) argument = shared(argument.to_tensor());
    }
    for (TensorBase& output : step.launch.outputs) output = TensorBase(shared(output));
  }
}

}  // namespace

void plan_memory(Plan& plan) {
  const Accesses accesses(plan);
  ArenaLayout arena;
  ArenaLayout constants;
  // Whether a buffer has a place that it must give back.
  std::vector<bool> holds_place(plan.buffers.size());
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    for (const Access& access : accesses.of_step(step)) {
      Buffer& buffer = plan.buffers[access.buffer];
      const ArrayRef<Access> uses = accesses.of_buffer(access.buffer);
      if (uses[0].tensor != access.tensor) continue;
      buffer.first_step = step;
      buffer.last_step = uses.back().step;
      if (buffer.home == Buffer::Home::Constant) buffer.place = constants.take(buffer.bytes());
      if (buffer.home != Buffer::Home::Arena) continue;
      holds_place[access.buffer] = true;
      if (buffer.overwrites) {
        buffer.place = plan.buffers[*buffer.overwrites].place;
        holds_place[*buffer.overwrites] = false;
      } else {
        buffer.place = arena.take(buffer.bytes());
      }
    }
    for (const Access& access : accesses.of_step(step)) {
      const Buffer& buffer = plan.buffers[access.buffer];
      if (!holds_place[access.buffer] || buffer.last_step != step) continue;
      holds_place[access.buffer] = false;
      arena.give_back(buffer.place, buffer.bytes());
    }
  }
  plan.arena_bytes = arena.size() + (plan.replays ? Replays::staging_bytes(plan) : 0);
  plan.constant_bytes = constants.size();
  share_equal_handles(plan);

  // The outputs refer to buffers that come before all of these, and so keep their indices.
  std::erase_if(plan.buffers, [&](const Buffer& buffer) {
    return buffer.home == Buffer::Home::Arena &&
           accesses.of_buffer(Accesses::buffer_of(buffer.view)).empty();
  });
}

}  // namespace rush
