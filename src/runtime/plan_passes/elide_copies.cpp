#include <algorithm>

#include "runtime/plan_passes/buffer_mover.h"
#include "runtime/plan_passes/passes.h"

namespace rush {

void elide_copies(Plan& plan, DeviceType device) {
  static const Operator& copy = get_operator("aten::copy_");
  const auto is_copy = [&](const Step& step) { return step.launch.op == &copy; };
  if (std::none_of(plan.steps.begin(), plan.steps.end(), is_copy)) return;

  BufferMover mover(plan, device);
  std::vector<bool> is_removed(plan.steps.size());
  for (size_t step = plan.steps.size(); step-- > plan.setup_steps;) {
    const ArrayRef<Access> own = mover.accesses().of_step(step);
    if (!is_copy(plan.steps[step]) || own.size() != 2) continue;
    const Access& target = own[0];
    const Access& source = own[1];
    is_removed[step] = mover.compute_in_place(source, target, ViewSpec::of(*target.tensor)) ||
                       mover.read_in_place(target, source, ViewSpec::of(*source.tensor));
  }
  erase_steps(plan, is_removed);
}

}  // namespace rush
