#include <algorithm>

#include "dispatch/kernel_freedoms.h"
#include "runtime/plan_passes/accesses.h"
#include "runtime/plan_passes/passes.h"

namespace rush {
namespace {

bool is_same_view(const TensorBase& a, const TensorBase& b) {
  if (a.dtype() != b.dtype() || a.sizes() != b.sizes()) return false;
  for (int64_t dim = 0; dim < a.dim(); ++dim) {
    if (a.size(dim) > 1 && a.stride(dim) != b.stride(dim)) return false;
  }
  return a.storage_offset() == b.storage_offset();
}

// Whether the step reads each element of `input` before it writes that of its first output.
bool may_overwrite(const Step& step, const TensorBase& input, DeviceType device) {
  const Launch& launch = step.launch;
  if (!is_same_view(input, launch.outputs[0])) return false;
  if (step.fused || (launch.op->traits.pointwise && launch.outputs.size() == 1)) return true;
  const KernelFreedoms freedoms = freedoms_of(*launch.op, device);
  return !freedoms.may_overwrite.empty() &&
         &argument_of(launch, freedoms.may_overwrite).to_tensor() == &input &&
         (freedoms.overwrites_if == nullptr || freedoms.overwrites_if(launch));
}

}  // namespace

void reuse_buffers(Plan& plan, DeviceType device) {
  const Accesses accesses(plan);
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    const std::vector<TensorBase>& outputs = plan.steps[step].launch.outputs;
    if (outputs.empty() || !outputs[0].defined() || !outputs[0].is_meta()) continue;
    const size_t index = Accesses::buffer_of(outputs[0]);
    Buffer& born = plan.buffers[index];
    if (born.home != Buffer::Home::Arena || accesses.of_buffer(index)[0].step != step) continue;

    const ArrayRef<Access> own = accesses.of_step(step);
    for (const Access& input : own) {
      const Buffer& dying = plan.buffers[input.buffer];
      const ArrayRef<Access> uses = accesses.of_buffer(input.buffer);
      if (dying.home != Buffer::Home::Arena || dying.bytes() != born.bytes() ||
          uses[0].step == step || uses.back().step != step) {
        continue;
      }
      const auto is_safe = [&](const Access& use) {
        return use.buffer != input.buffer ||
               (!use.is_write && may_overwrite(plan.steps[step], *use.tensor, device));
      };
      if (!std::all_of(own.begin(), own.end(), is_safe)) continue;
      born.overwrites = input.buffer;
      break;
    }
  }
}

}  // namespace rush
