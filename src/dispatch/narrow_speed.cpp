#include "dispatch/narrow_speed.h"

#include "core/backend.h"

namespace rush {
namespace {

auto& answer_for(NarrowKernels kernels, DeviceType device) {
  static bool (*answers[2][kDeviceTypeCount])() = {};
  return answers[static_cast<size_t>(kernels)][static_cast<size_t>(device)];
}

}  // namespace

bool beats_winograd(NarrowKernels kernels, DeviceType device) {
  load_backend(device);
  const auto answer = answer_for(kernels, device);
  return answer == nullptr || answer();
}

void declare_beats_winograd(NarrowKernels kernels, DeviceType device, bool (*answer)()) {
  answer_for(kernels, device) = answer;
}

}  // namespace rush
