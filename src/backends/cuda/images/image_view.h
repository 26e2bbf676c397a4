#pragma once

// Pooling, resampling and the like give a thread one pixel of a few channels, which share its index
// arithmetic. The channels of a channels-last tensor move as one pack. Otherwise each is an access
// of its own, which coalesces with those of the neighbouring pixels' threads.

#include <cstdint>

#include <rushlight/scalar_type.h>

#include "backends/cuda/device/unravel.h"

namespace rush {
class TensorBase;
}

namespace rush::cuda_backend {

/// Depth, height and width. Those that a tensor lacks have size 1.
inline constexpr int kImageAxes = 3;

/// A pixel of some consecutive channels of one image.
struct Site {
  int64_t image;
  int64_t channel;
  int channel_count;
  int pixel[kImageAxes];
};

/// A tensor of sizes [batch, channels, pixels...] with any strides, as a kernel takes it.
struct ImageView {
  /// Of no tensor: its data is null.
  ImageView() = default;
  /// The last `rank` dimensions hold pixels. The batch may be missing. Throws if one is so long
  /// that sums of a few positions would not fit 32 bits.
  ImageView(const TensorBase& tensor, int64_t rank);

  /// Of the first pixel of the site's first channel.
  constexpr int64_t plane_offset(const Site& site) const {
    return site.image * image_stride + site.channel * channel_stride;
  }
  constexpr int64_t pixel_offset(int z, int y, int x) const {
    return z * strides[0] + y * strides[1] + x * strides[2];
  }
  constexpr int64_t offset(const Site& site) const {
    return plane_offset(site) + pixel_offset(site.pixel[0], site.pixel[1], site.pixel[2]);
  }
  constexpr int64_t pixels() const { return int64_t{extents[0]} * extents[1] * extents[2]; }

  /// Whether every `count` channels, from the first on, can move as a `Pack`.
  bool has_packs_of(int count) const;

  void* data = nullptr;
  ScalarType dtype = kFloat;
  int64_t batch = 1;
  int64_t channels = 1;
  int extents[kImageAxes] = {1, 1, 1};
  int64_t image_stride = 0;
  int64_t channel_stride = 0;
  int64_t strides[kImageAxes] = {};
};

/// Numbers the sites of a tensor in the order of its memory.
class SiteMap {
 public:
  /// A site has `group` channels, or those that are left.
  SiteMap(const ImageView& view, int group);

  constexpr int64_t count() const { return unravel_.count(); }

  constexpr Site operator()(int64_t item) const {
    const auto at = unravel_(item);
    const int64_t channel = (is_channels_last_ ? at[4] : at[1]) * group_;
    const int64_t left = channels_ - channel;
    return {at[0],
            channel,
            left < group_ ? static_cast<int>(left) : group_,
            {static_cast<int>(is_channels_last_ ? at[1] : at[2]),
             static_cast<int>(is_channels_last_ ? at[2] : at[3]),
             static_cast<int>(is_channels_last_ ? at[3] : at[4])}};
  }

 private:
  Unravel<5> unravel_;
  int64_t channels_;
  int group_;
  bool is_channels_last_;
};

}  // namespace rush::cuda_backend
