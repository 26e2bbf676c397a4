#include "dispatch/int8_speed.h"

#include "core/backend.h"

namespace rush {
namespace {

bool (*answers[kDeviceTypeCount])() = {};

}  // namespace

bool int8_beats_winograd(DeviceType device) {
  load_backend(device);
  const auto answer = answers[static_cast<size_t>(device)];
  return answer == nullptr || answer();
}

void declare_int8_beats_winograd(DeviceType device, bool (*answer)()) {
  answers[static_cast<size_t>(device)] = answer;
}

}  // namespace rush
