#pragma once

// The two things that hold memory of the driver's. Each gets a range of made-up addresses, which is
// what tensors point to. The host cannot read those.

#include <array>
#include <cstddef>

#include "backends/vulkan/runtime/driver.h"
#include "dispatch/layouts.h"

namespace rush::vulkan_backend {

using Address = uintptr_t;

class Allocation {
 public:
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  /// The device must be done with it.
  virtual ~Allocation();

  Address begin() const { return begin_; }
  size_t size() const { return size_; }
  StorageLayout layout() const { return layout_; }

 protected:
  Allocation(Driver& driver, size_t size, StorageLayout layout);

  /// Takes the first type of memory that has all of one of `choices`, and returns its properties.
  VkMemoryPropertyFlags allocate(const VkMemoryRequirements& needs,
                                 ArrayRef<VkMemoryPropertyFlags> choices);

  Driver& driver_;
  VkDeviceMemory memory_ = VK_NULL_HANDLE;

 private:
  Address begin_;
  size_t size_;
  StorageLayout layout_;
};

/// A buffer with memory of its own.
class Block final : public Allocation {
 public:
  enum class Home { Device, Host };

  /// Throws an `OutOfMemoryError` if there is no room.
  static std::unique_ptr<Block> create(Driver& driver, size_t bytes, Home home);
  ~Block() override;

  VkBuffer buffer() const { return buffer_; }
  /// Null unless the host can write to it.
  std::byte* mapped() const { return mapped_; }
  /// Whether the host also reads it quickly.
  bool is_cached() const { return is_cached_; }
  /// For shaders, if the device has addresses.
  VkDeviceAddress device_address() const { return device_address_; }

 private:
  Block(Driver& driver, size_t bytes) : Allocation(driver, bytes, StorageLayout::Buffer) {}

  VkBuffer buffer_ = VK_NULL_HANDLE;
  std::byte* mapped_ = nullptr;
  bool is_cached_ = false;
  VkDeviceAddress device_address_ = 0;
};

/// A 3-d image of four float32 to a texel. The offset of an element is made of bit fields: from the
/// lowest, its place in the texel, and the texel's x, y and z.
class Texture final : public Allocation {
 public:
  using Extents = std::array<uint32_t, 3>;

  /// Its image is still in the undefined layout.
  static std::unique_ptr<Texture> create(Driver& driver, Extents extents, StorageLayout layout);
  ~Texture() override;

  /// Where the fields of y and z begin, and where the last ends.
  static std::array<int, 3> shifts_of(Extents extents);

  VkImage image() const { return image_; }
  VkImageView view() const { return view_; }
  const std::array<int, 3>& shifts() const { return shifts_; }

 private:
  Texture(Driver& driver, std::array<int, 3> shifts, StorageLayout layout)
      : Allocation(driver, sizeof(float) << shifts[2], layout), shifts_(shifts) {}

  std::array<int, 3> shifts_;
  VkImage image_ = VK_NULL_HANDLE;
  VkImageView view_ = VK_NULL_HANDLE;
};

inline constexpr VkImageSubresourceRange kWholeImage{VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

}  // namespace rush::vulkan_backend
