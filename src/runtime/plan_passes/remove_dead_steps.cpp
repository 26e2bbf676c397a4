#include <algorithm>

#include "runtime/plan_passes/accesses.h"
#include "runtime/plan_passes/passes.h"

namespace rush {
namespace {

// Others may be there to check their arguments.
bool only_computes(const Operator& op) {
  static const Operator& copy = get_operator("aten::copy_");
  static const Operator& fill = get_operator("aten::fill_.Scalar");
  return (op.traits.pointwise && !op.traits.random) || &op == &copy || &op == &fill;
}

}  // namespace

void remove_dead_steps(Plan& plan, DeviceType /*device*/) {
  const Accesses accesses(plan);
  std::vector<bool> is_used_later(plan.buffers.size());
  const auto matters = [&](const Access& access) {
    return access.is_write && (is_used_later[access.buffer] ||
                               plan.buffers[access.buffer].home != Buffer::Home::Arena);
  };
  std::vector<bool> is_dead(plan.steps.size());
  for (size_t step = plan.steps.size(); step-- > plan.setup_steps;) {
    const ArrayRef<Access> own = accesses.of_step(step);
    is_dead[step] =
        only_computes(*plan.steps[step].launch.op) && std::none_of(own.begin(), own.end(), matters);
    if (is_dead[step]) continue;
    for (const Access& access : own) is_used_later[access.buffer] = true;
  }
  erase_steps(plan, is_dead);
}

}  // namespace rush
