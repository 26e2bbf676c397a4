#pragma once

// Mixed precision. Where autocast is on, products and convolutions run in a half type, and what
// needs range or accuracy in float32. It is a setting of the thread, for each kind of device.

#include <optional>

#include <rushlight/device.h>
#include <rushlight/scalar_type.h>

namespace rush::autocast {

bool is_autocast_enabled(DeviceType device);
void set_autocast_enabled(DeviceType device, bool enabled);

/// The half type: bfloat16 on the CPU and float16 elsewhere, unless it was set.
ScalarType get_autocast_dtype(DeviceType device);
void set_autocast_dtype(DeviceType device, ScalarType dtype);

/// Python's `with torch.autocast(device, dtype, enabled)`.
class Guard {
 public:
  explicit Guard(DeviceType device, std::optional<ScalarType> dtype = std::nullopt,
                 bool enabled = true)
      : device_(device),
        was_enabled_(is_autocast_enabled(device)),
        previous_dtype_(get_autocast_dtype(device)) {
    if (dtype) set_autocast_dtype(device, *dtype);
    set_autocast_enabled(device, enabled);
  }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard() {
    set_autocast_dtype(device_, previous_dtype_);
    set_autocast_enabled(device_, was_enabled_);
  }

 private:
  DeviceType device_;
  bool was_enabled_;
  ScalarType previous_dtype_;
};

}  // namespace rush::autocast
