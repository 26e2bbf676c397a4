#include "runtime/plan.h"

#include "core/make_tensor.h"
#include "core/sanitizer.h"
#include "graph/interpreter.h"

namespace rush {
namespace {

// Keeps all of the arena poisoned but the buffers that are live at the current step.
class ArenaPoison {
 public:
  ArenaPoison(const Plan& plan, std::byte* arena) : plan_(plan), arena_(arena) {}
  ArenaPoison(const ArenaPoison&) = delete;
  ArenaPoison& operator=(const ArenaPoison&) = delete;
  ~ArenaPoison() { unpoison(arena_, plan_.arena_bytes); }

  void before_step(size_t step) const {
    if (!kAddressSanitizer) return;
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
  spec.offset += owner.storage_offset() * owner.element_size() / view.element_size();
  return make_view(owner, std::move(spec));
}

}  // namespace

size_t Plan::footprint() const {
  // The allocator's overhead and the lists among the arguments come to about as much again.
  constexpr size_t kPerArgument = 2 * sizeof(IValue);
  constexpr size_t kPerBuffer = sizeof(Buffer) + sizeof(detail::StorageImpl);
  size_t bytes = buffers.size() * (kPerBuffer + 4 * sizeof(detail::TensorImpl));
  for (const Step& step : steps) bytes += sizeof step + step.launch.arguments.size() * kPerArgument;
  return sizeof(Plan) + bytes;
}

std::vector<TensorBase> Plan::run(const Stack& inputs, const Stack& weights, std::byte* arena) {
  std::vector<TensorBase> results(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Output& output = outputs[i];
    if (!output.view.defined()) continue;
    const Buffer& buffer = buffers[output.buffer];
    if (buffer.home == Buffer::Home::Input) {
      results[i] = view_within(inputs[buffer.place].to_tensor(), output.view);
    } else if (buffer.place < i) {
      results[i] = make_view(results[buffer.place], ViewSpec::of(output.view));
    } else {
      const auto bytes = static_cast<int64_t>(buffer.bytes());
      results[i] = allocate_tensor({{bytes}, {1}, kByte}, output.view.device());
      set_view(results[i], ViewSpec::of(output.view));
    }
  }

  for (const Buffer& buffer : buffers) {
    std::byte*& data = buffer.view.impl().storage->data;
    switch (buffer.home) {
      case Buffer::Home::Arena:
        data = arena + buffer.place;
        break;
      case Buffer::Home::Input:
        data = static_cast<std::byte*>(inputs[buffer.place].to_tensor().data_ptr());
        break;
      case Buffer::Home::Weight:
        data = weights[buffer.place].to_tensor().impl().storage->data;
        break;
      case Buffer::Home::Output:
        data = results[buffer.place].impl().storage->data;
        break;
    }
  }

  const ArenaPoison poisoned(*this, arena);
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto& [launch, kernel, node_name] = steps[i];
    poisoned.before_step(i);
    try {
      launch.op->run_kernel(kernel, launch.arguments.data(), launch.outputs.data());
    } catch (Error& error) {
      error.set_operator(launch.op->short_name());
      add_node_context(error, node_name);
      throw;
    }
  }
  return results;
}

}  // namespace rush
