#pragma once

// How a plan's intermediate results are stored, on a device that has more than one way. Users only
// ever see buffers.

#include <cstdint>
#include <optional>
#include <string_view>

#include "dispatch/tracer.h"

namespace rush {

/// A buffer has any strides. The others are textures, each of whose texels holds four neighbours
/// along the last dimension, the one before it, or dimension 1.
enum class StorageLayout : uint8_t { Buffer, WidthPacked, HeightPacked, ChannelsPacked };
inline constexpr int kStorageLayoutCount = 4;

/// One bit per layout.
using LayoutSet = unsigned;

template <class... Layouts>
constexpr LayoutSet layout_set(Layouts... layouts) {
  return ((1U << static_cast<unsigned>(layouts)) | ...);
}

inline constexpr LayoutSet kOnlyBuffer = layout_set(StorageLayout::Buffer);
inline constexpr LayoutSet kAnyLayout = (1U << kStorageLayoutCount) - 1;

constexpr std::string_view name_of(StorageLayout layout) {
  constexpr std::string_view kNames[] = {"buffer", "width-packed", "height-packed",
                                         "channels-packed"};
  return kNames[static_cast<int>(layout)];
}

/// What a back end's kernels take and give. Its `copy_` converts between any two layouts.
class LayoutRules {
 public:
  virtual ~LayoutRules() = default;

  /// `argument` is the very tensor in the launch, which has no data. Never empty. What one argument
  /// or output gets does not narrow the choice for another.
  virtual LayoutSet accepted(const Launch& launch, const TensorBase& argument) const = 0;
  virtual LayoutSet offered(const Launch& launch, size_t output) const = 0;

  /// The layouts that the current device can hold such a tensor in. A buffer is always one.
  virtual LayoutSet possible(const TensorBase& tensor) const = 0;
  /// Whether a texture is the better choice where neither costs a conversion.
  virtual bool prefers_textures() const = 0;

  /// With the sizes and dtype of `like`, on the current device. Its strides mean something only to
  /// the back end.
  virtual TensorBase allocate_texture(const TensorBase& like, StorageLayout layout) const = 0;
  virtual StorageLayout layout_of(const TensorBase& tensor) const = 0;
};

/// A back end may set its own while it registers its kernels.
inline const LayoutRules*& layout_rules(DeviceType device) {
  static const LayoutRules* rules[kDeviceTypeCount] = {};
  return rules[static_cast<size_t>(device)];
}

}  // namespace rush
