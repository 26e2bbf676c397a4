#pragma once

#include <array>

#include <rushlight/scalar_type.h>

#include "core/backend.h"

namespace rush {

/// A thread's autocast setting, for each kind of device.
struct AutocastState {
  std::array<bool, kDeviceTypeCount> is_on{};
  std::array<ScalarType, kDeviceTypeCount> dtype{kBFloat16, kBFloat16, kHalf, kHalf};
};

AutocastState autocast_state();
void set_autocast_state(const AutocastState& state);

/// Replaces the whole setting while it lives.
class AutocastScope {
 public:
  explicit AutocastScope(const AutocastState& state) { set_autocast_state(state); }
  AutocastScope(const AutocastScope&) = delete;
  AutocastScope& operator=(const AutocastScope&) = delete;
  ~AutocastScope() { set_autocast_state(previous_); }

 private:
  AutocastState previous_ = autocast_state();
};

}  // namespace rush
