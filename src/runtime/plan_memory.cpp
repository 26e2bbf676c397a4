#include "runtime/plan_memory.h"

#include <algorithm>

#include "runtime/arena_layout.h"

namespace rush {
namespace {

// Safe only if every element is read just before the same address is written.
bool can_overwrite(const Launch& launch, const Buffer& dying, const Buffer& born) {
  if (!launch.op->traits.pointwise || launch.outputs.size() != 1) return false;
  const TensorBase& output = launch.outputs[0];
  if (!output.is_alias_of(born.view) || dying.bytes() != born.bytes()) return false;
  for (const IValue& argument : launch.arguments) {
    for (const TensorBase& input : argument.tensors()) {
      if (!input.defined() || !input.is_alias_of(dying.view)) continue;
      const bool in_step = input.dtype() == output.dtype() && input.sizes() == output.sizes() &&
                           input.strides() == output.strides() &&
                           input.storage_offset() == output.storage_offset();
      if (!in_step) return false;
    }
  }
  return true;
}

}  // namespace

void plan_memory(Plan& plan) {
  std::vector<std::vector<Buffer*>> born_at(plan.steps.size());
  std::vector<std::vector<Buffer*>> dying_at(plan.steps.size());
  for (Buffer& buffer : plan.buffers) {
    if (buffer.home != Buffer::Home::Arena) continue;
    born_at[buffer.first_step].push_back(&buffer);
    dying_at[buffer.last_step].push_back(&buffer);
  }

  ArenaLayout layout;
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    std::vector<Buffer*>& dying = dying_at[step];
    for (Buffer* born : born_at[step]) {
      const auto reused = std::find_if(dying.begin(), dying.end(), [&](const Buffer* candidate) {
        return candidate->first_step < step &&
               can_overwrite(plan.steps[step].launch, *candidate, *born);
      });
      if (reused == dying.end()) {
        born->place = layout.take(born->bytes());
      } else {
        born->place = (*reused)->place;
        dying.erase(reused);
      }
    }
    for (const Buffer* buffer : dying) layout.give_back(buffer->place, buffer->bytes());
  }
  plan.arena_bytes = layout.size();
}

}  // namespace rush
