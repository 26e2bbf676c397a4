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
  constexpr TensorOptions(MemoryFormat format) : memory_format_(format) {}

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
  [[nodiscard]] constexpr TensorOptions device(DeviceType type, DeviceIndex index) const {
    return device(Device(type, index));
  }
  template <class T>
  [[nodiscard]] constexpr TensorOptions dtype() const {
    return dtype(dtype_of<T>());
  }
  [[nodiscard]] constexpr TensorOptions layout(std::optional<Layout>) const { return *this; }
  [[nodiscard]] constexpr TensorOptions requires_grad(std::optional<bool> requires_grad) const {
    TensorOptions changed = *this;
    changed.requires_grad_ = requires_grad;
    return changed;
  }
  /// For the operators that also take a memory format as an argument.
  [[nodiscard]] constexpr TensorOptions memory_format(std::optional<MemoryFormat> format) const {
    TensorOptions changed = *this;
    changed.memory_format_ = format;
    return changed;
  }

  /// These options, overridden by those that `other` sets.
  [[nodiscard]] constexpr TensorOptions merge_in(TensorOptions other) const {
    return dtype(other.dtype_ ? other.dtype_ : dtype_)
        .device(other.device_ ? other.device_ : device_)
        .requires_grad(other.requires_grad_ ? other.requires_grad_ : requires_grad_)
        .memory_format(other.memory_format_ ? other.memory_format_ : memory_format_);
  }

  constexpr ScalarType dtype() const { return dtype_.value_or(kFloat); }
  constexpr Device device() const { return device_.value_or(kCPU); }
  constexpr Layout layout() const { return kStrided; }
  constexpr bool requires_grad() const { return requires_grad_.value_or(false); }
  constexpr bool has_dtype() const { return dtype_.has_value(); }
  constexpr bool has_device() const { return device_.has_value(); }
  constexpr std::optional<ScalarType> dtype_opt() const { return dtype_; }
  constexpr std::optional<Device> device_opt() const { return device_; }
  constexpr std::optional<MemoryFormat> memory_format_opt() const { return memory_format_; }

 private:
  std::optional<ScalarType> dtype_;
  std::optional<Device> device_;
  std::optional<bool> requires_grad_;
  std::optional<MemoryFormat> memory_format_;
};

constexpr TensorOptions dtype(ScalarType dtype) { return dtype; }
template <class T>
constexpr TensorOptions dtype() {
  return dtype_of<T>();
}
constexpr TensorOptions device(Device device) { return device; }
constexpr TensorOptions layout(Layout layout) { return layout; }
constexpr TensorOptions memory_format(MemoryFormat format) { return format; }
constexpr TensorOptions requires_grad(bool requires_grad = true) {
  return TensorOptions().requires_grad(requires_grad);
}

}  // namespace rush
