#include "runtime/plan.h"

#include <algorithm>

#include "core/backend.h"
#include "core/cancellation.h"
#include "core/check.h"
#include "core/make_tensor.h"
#include "core/sanitizer.h"
#include "dispatch/host_fallback.h"
#include "dispatch/loop_fuser.h"
#include "runtime/device_timer.h"
#include "runtime/profiler.h"
#include "runtime/replays.h"

namespace rush {
namespace {

// Keeps all of the arena poisoned but the buffers that are live at the current step.
class ArenaPoison {
 public:
  ArenaPoison(const Plan& plan, std::byte* arena) : plan_(plan), arena_(arena) {}
  ArenaPoison(const ArenaPoison&) = delete;
  ArenaPoison& operator=(const ArenaPoison&) = delete;
  ~ArenaPoison() {
    if (plan_.device.is_cpu()) unpoison(arena_, plan_.arena_bytes);
  }

  void before_step(size_t step) const {
    if (!kAddressSanitizer || !plan_.device.is_cpu()) return;
    poison(arena_, plan_.arena_bytes);
    for (const Buffer& buffer : plan_.buffers) {
      const bool is_live = buffer.first_step <= step && step <= buffer.last_step;
      if (buffer.home == Buffer::Home::Arena && is_live) {
        unpoison(arena_ + buffer.place, buffer.bytes());
      }
    }
  }

 private:
  const Plan& plan_;
  std::byte* arena_;
};

// `view`, moved from its buffer to the tensor that the buffer stands for.
TensorBase view_within(const TensorBase& owner, const TensorBase& view) {
  ViewSpec spec = ViewSpec::of(view);
  const int64_t start = owner.storage_offset() * owner.element_size();
  check(start % view.element_size() == 0,
        "a {} tensor at offset {} cannot be viewed as {}. Clone it first.", owner.dtype(),
        owner.storage_offset(), view.dtype());
  spec.offset += start / view.element_size();
  return make_view(owner, std::move(spec));
}

// Straight from the back end: in the allocator's cache, those of dropped plans would add up.
TensorBase allocate_constants(size_t bytes, Device device) {
  Backend& backend = load_backend(device.type());
  const size_t size = std::max(bytes, kAlignment);
  void* data = backend.allocate(size, device.index());
  check<OutOfMemoryError>(data != nullptr, "out of memory: cannot allocate {} bytes", size);
  return borrow_bytes(data, size, device, [&backend, size, device](void* block) {
    backend.release(block, size, device.index());
  });
}

}  // namespace

void Step::run(Device device) const {
  if (fused) return fused->kernel->run(launch.arguments[0].to_tensor_list(), launch.outputs);
  if (kernel == nullptr) return run_on_host(*launch.op, device, launch.arguments, launch.outputs);
  launch.op->run_kernel(kernel, launch.arguments.data(), launch.outputs.data());
}

size_t Plan::footprint() const {
  // With the allocator's overhead. A buffer has a handle in its storage's block, and about one
  // more.
  constexpr size_t kPerArgument = sizeof(IValue) * 3 / 2;
  constexpr size_t kPerBuffer = sizeof(Buffer) + sizeof(detail::StorageImpl);
  size_t bytes = buffers.size() * (kPerBuffer + 2 * sizeof(detail::TensorImpl));
  for (const Step& step : steps) {
    bytes += sizeof step + step.launch.arguments.size() * kPerArgument;
    if (step.fused) bytes += step.fused->kernel->footprint();
  }
  return sizeof(Plan) + bytes + constant_bytes + texture_bytes +
         (replays ? replays->footprint() : 0);
}

Stack Plan::run(const Stack& inputs, const Stack& weights, std::byte* arena, Arena* owner) {
  Stack results(outputs.size());
  const auto owner_of = [&](const Buffer& buffer) -> const TensorBase& {
    if (buffer.home == Buffer::Home::Output) return results[buffer.place].to_tensor();
    return (buffer.home == Buffer::Home::Weight ? weights : inputs)[buffer.place].to_tensor();
  };
  for (size_t i = 0; i < outputs.size(); ++i) {
    results[i] = outputs[i].traced;
    if (!results[i].is_tensor()) continue;
    const TensorBase& view = outputs[i].traced.to_tensor();
    const Buffer& buffer = buffers[outputs[i].buffer];
    if (buffer.home == Buffer::Home::Input) {
      results[i] = view_within(owner_of(buffer), view);
    } else if (buffer.home != Buffer::Home::Output || buffer.place < i) {
      results[i] = make_view(owner_of(buffer), ViewSpec::of(view));
    } else {
      const auto bytes = static_cast<int64_t>(buffer.bytes());
      results[i] = allocate_tensor({{bytes}, {1}, kByte}, view.device());
      set_view(results[i].to_tensor(), ViewSpec::of(view));
    }
  }

  const size_t first_step = constants.defined() ? setup_steps : 0;
  TensorBase kept = constants;
  if (first_step < setup_steps) kept = allocate_constants(constant_bytes, device);
  for (const Buffer& buffer : buffers) {
    std::byte*& data = buffer.view.impl().storage->data;
    if (buffer.home == Buffer::Home::Arena) {
      data = arena + buffer.place;
    } else if (buffer.home == Buffer::Home::Constant) {
      // No step sets up a constant that is left uninitialised.
      if (!kept.defined()) kept = allocate_constants(constant_bytes, device);
      data = static_cast<std::byte*>(kept.data_ptr()) + buffer.place;
    } else if (buffer.home == Buffer::Home::Input) {
      data = static_cast<std::byte*>(owner_of(buffer).data_ptr());
    } else {
      data = owner_of(buffer).impl().storage->data;
    }
  }

  if (replays && owner != nullptr && Profiler::current() == nullptr) {
    replays->run(*this, first_step, *owner);
  } else {
    run_steps(first_step, steps.size(), arena);
  }
  constants = std::move(kept);
  return results;
}

void Plan::run_steps(size_t begin, size_t end, std::byte* arena) const {
  const ArenaPoison poisoned(*this, arena);
  Profiler* const profiler = Profiler::current();
  std::optional<DeviceTimer> timer;
  if (profiler != nullptr) {
    if (is_accelerator(device.type())) timer.emplace(device);
    profiler->begin_step();
  }
  for (size_t i = begin; i < end; ++i) {
    const Step& step = steps[i];
    throw_if_cancelled();
    poisoned.before_step(i);
    try {
      if (timer) timer->start();
      step.run(device);
      if (timer) profiler->note_device_time(timer->stop());
    } catch (Error& error) {
      error.set_operator(step.name());
      add_node_context(error, step.node_name);
      throw;
    }
    if (profiler != nullptr) [[unlikely]] {
      const auto& [op, arguments, written] = step.launch;
      profiler->end_step(*op, step.node_name, i, arguments, written,
                         step.fused ? step.name() : std::string_view());
    }
  }
}

}  // namespace rush
