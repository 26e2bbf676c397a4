#include <rushlight/device.h>

#include <charconv>

#include "core/backend.h"
#include "core/check.h"
#include "core/text.h"

namespace rush {
namespace {

constexpr std::string_view kDeviceNames[kDeviceTypeCount] = {"cpu", "meta", "cuda", "vulkan"};

Device parse_device(std::string_view text) {
  const size_t colon = text.find(':');
  DeviceIndex index = -1;
  bool valid = true;
  if (colon != std::string_view::npos) {
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + colon + 1, end, index);
    valid = error == std::errc() && stop == end && index >= 0;
  }
#if defined(__APPLE__)
  if (valid && text.substr(0, colon) == "mps") return {kVulkan, index};
#endif
  for (size_t type = 0; valid && type < kDeviceTypeCount; ++type) {
    if (text.substr(0, colon) == kDeviceNames[type]) return {static_cast<DeviceType>(type), index};
  }
  fail<ValueError>("{} is not a device. Use cpu, meta, cuda or vulkan, as in \"cuda:0\".",
                   quoted(text));
}

}  // namespace

Device::Device(const std::string& name) : Device(parse_device(name)) {}

std::string Device::str() const {
  std::string name(kDeviceNames[static_cast<size_t>(type_)]);
  return has_index() ? name + ':' + std::to_string(index_) : name;
}

}  // namespace rush
