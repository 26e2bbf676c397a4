#include "runtime/plan_passes/passes.h"
#include "runtime/replays.h"

namespace rush {

void replay_steps(Plan& plan, DeviceType device) {
  if (work_recorder_maker(device) == nullptr) return;
  // Copying this much takes about as long as a launch.
  constexpr size_t kBytesPerLaunch = size_t{2} << 20;
  size_t launches = 1;
  for (const Buffer& buffer : plan.buffers) {
    if (Replays::is_staged(buffer)) launches += 1 + buffer.bytes() / kBytesPerLaunch;
  }
  if (launches < plan.steps.size() - plan.setup_steps) plan.replays = std::make_shared<Replays>();
}

}  // namespace rush
