#include "runtime/plan_passes/pipeline.h"

#include "graph/passes/pipeline.h"
#include "runtime/plan_passes/passes.h"

namespace rush {
namespace {

constexpr PlanPass kPasses[] = {
    {"remove_dead_steps", remove_dead_steps},
    {"hoist_constants", hoist_constants},
    {"concatenate_in_place", concatenate_in_place},
    {"elide_copies", elide_copies},
    {"fuse_loops", fuse_loops},
    {"choose_layouts", choose_layouts},
    {"reuse_buffers", reuse_buffers},
    {"replay_steps", replay_steps},
};

}  // namespace

ArrayRef<PlanPass> plan_passes() { return kPasses; }

PlanPassSet disabled_plan_passes(const LoadOptions& options) {
  PlanPassSet disabled = 0;
  for (size_t i = 0; i < std::size(kPasses); ++i) {
    if (is_disabled(kPasses[i].name, options)) disabled |= 1U << i;
  }
  return disabled;
}

void optimise(Plan& plan, DeviceType device, PlanPassSet disabled) {
  // It has declared all that its kernels allow only once it is loaded.
  load_backend(device);
  for (size_t i = 0; i < std::size(kPasses); ++i) {
    if ((disabled >> i & 1U) == 0) kPasses[i].run(plan, device);
  }
}

}  // namespace rush
