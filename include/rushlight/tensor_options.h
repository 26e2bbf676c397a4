#pragma once

#include <cstdint>
#include <optional>

#include <rushlight/device.h>
#include <rushlight/scalar_type.h>

namespace rush {

enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

enum class Layout : int8_t { Strided };
inline constexpr Layout kStrided = Layout::Strided;

/// What a factory such as `zeros` should make. Each setter returns a changed copy.
class TensorOptions {
 public:
  constexpr TensorOptions() = default;
  constexpr TensorOptions(ScalarType dtype) : dtype_(dtype) {}
  constexpr TensorOptions(Device device) : device_(device) {}
  constexpr TensorOptions(DeviceType device) : device_(device) {}
  constexpr TensorOptions(Layout) {}

  [[nodiscard]] constexpr TensorOptions dtype(std::optional<ScalarType> dtype) const {
    TensorOptions changed = *this;
    changed.dtype_ = dtype;
    return changed;
  }
  [[nodiscard]] constexpr TensorOptions device(std::optional<Device> device) const {
    TensorOptions changed = *this;
    changed.device_ = device;
    return changed;
  }
  [[nodiscard]] constexpr TensorOptions layout(std::optional<Layout>) const { return *this; }

  /// These options, overridden by those that `other` sets.
  [[nodiscard]] constexpr TensorOptions merge_in(TensorOptions other) const {
    return dtype(other.dtype_ ? other.dtype_ : dtype_)
        .device(other.device_ ? other.device_ : device_);
  }

  constexpr ScalarType dtype() const { return dtype_.value_or(kFloat); }
  constexpr Device device() const { return device_.value_or(kCPU); }
  constexpr Layout layout() const { return kStrided; }
  constexpr bool has_dtype() const { return dtype_.has_value(); }
  constexpr bool has_device() const { return device_.has_value(); }
  constexpr std::optional<ScalarType> dtype_opt() const { return dtype_; }
  constexpr std::optional<Device> device_opt() const { return device_; }

 private:
  std::optional<ScalarType> dtype_;
  std::optional<Device> device_;
};

constexpr TensorOptions dtype(ScalarType dtype) { return dtype; }
constexpr TensorOptions device(Device device) { return device; }

}  // namespace rush
