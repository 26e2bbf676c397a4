#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>

namespace rush {

/// Tensors on `Meta` have sizes, strides and a dtype, but no data.
enum class DeviceType : int8_t { CPU, Meta, CUDA, Vulkan };

inline constexpr DeviceType kCPU = DeviceType::CPU;
inline constexpr DeviceType kMeta = DeviceType::Meta;
inline constexpr DeviceType kCUDA = DeviceType::CUDA;
inline constexpr DeviceType kVulkan = DeviceType::Vulkan;

using DeviceIndex = int8_t;

class Device {
 public:
  constexpr Device(DeviceType type, DeviceIndex index = -1)
      : type_(type), index_(type == kCPU || type == kMeta ? DeviceIndex{-1} : index) {}
  /// From "cpu", "meta", "cuda", "cuda:1" and so on.
  Device(const std::string& name);
  Device(const char* name) : Device(std::string(name)) {}

  constexpr DeviceType type() const { return type_; }
  constexpr DeviceIndex index() const { return index_; }
  constexpr bool has_index() const { return index_ >= 0; }
  constexpr bool is_cpu() const { return type_ == kCPU; }
  constexpr bool is_meta() const { return type_ == kMeta; }
  constexpr bool is_cuda() const { return type_ == kCUDA; }
  constexpr bool is_vulkan() const { return type_ == kVulkan; }
  std::string str() const;

  constexpr bool operator==(const Device&) const = default;

 private:
  DeviceType type_;
  DeviceIndex index_;
};

std::ostream& operator<<(std::ostream& stream, Device device);

/// Gives the memory that freed tensors left in the allocator's cache back to the system.
void empty_cache();

}  // namespace rush
