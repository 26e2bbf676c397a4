#pragma once

// The arithmetic of boxes, for the kernels of every back end.

#include <cmath>
#include <cstdint>

#include "core/host_device.h"

namespace rush {

/// Boxes that reach further, in pixels of the map, are mistakes, and would take hours to sample.
inline constexpr int64_t kFurthestBoxEdge = 1 << 24;

template <class T>
struct Box {
  T left;
  T top;
  T right;
  T bottom;

  RUSH_HOST_DEVICE T area() const { return (right - left) * (bottom - top); }

  /// Intersection over union. `areas` is the sum of both.
  RUSH_HOST_DEVICE T overlap(const Box& other, T areas) const {
    const T shared = common_length(left, right, other.left, other.right) *
                     common_length(top, bottom, other.top, other.bottom);
    return shared / (areas - shared);
  }

 private:
  // With no branch, so that a loop over boxes is vectorised.
  RUSH_HOST_DEVICE static T common_length(T low, T high, T other_low, T other_high) {
    const T length = (other_high < high ? other_high : high) - (low < other_low ? other_low : low);
    return (length + std::abs(length)) / 2;
  }
};

template <class T>
RUSH_HOST_DEVICE T clamp_to(T value, T low, T high) {
  if (value < low) return low;
  return value < high ? value : high;
}

/// Where `roi_align` samples one side of a box. The samples of a bin form a grid, so the weight of
/// a pixel is that of its row times that of its column.
template <class T>
class AlignedBins {
 public:
  RUSH_HOST_DEVICE AlignedBins(T low, T high, int64_t bins, int64_t sampling_ratio, bool aligned) {
    const T shift = aligned ? T{0.5} : 0;
    start_ = low - shift;
    const T length = high - shift - start_;
    bin_size_ = (aligned || length > 1 ? length : 1) / static_cast<T>(bins);
    samples_ = sampling_ratio > 0 ? sampling_ratio : static_cast<int64_t>(std::ceil(bin_size_));
  }

  /// In each bin. Not positive for an empty box.
  RUSH_HOST_DEVICE int64_t samples() const { return samples_; }
  RUSH_HOST_DEVICE bool is_reversed() const { return bin_size_ < 0; }

  RUSH_HOST_DEVICE T position(int64_t bin, int64_t sample) const {
    return start_ + static_cast<T>(bin) * bin_size_ +
           (static_cast<T>(sample) + T{0.5}) * bin_size_ / static_cast<T>(samples_);
  }

  /// The two pixels that a sample lies between, and their shares of the bin.
  struct Shares {
    int64_t below;
    int64_t above;
    T of_below;
    T of_above;
  };

  /// Only a position from -1 to `extent` has any.
  RUSH_HOST_DEVICE Shares shares_at(T position, int64_t extent) const {
    const auto below = clamp_to<int64_t>(static_cast<int64_t>(position), 0, extent - 1);
    const T fraction = position > static_cast<T>(below) ? position - static_cast<T>(below) : 0;
    return {below, below + 1 < extent ? below + 1 : below,
            (1 - fraction) / static_cast<T>(samples_), fraction / static_cast<T>(samples_)};
  }

 private:
  T start_;
  T bin_size_;
  int64_t samples_;
};

struct BinPixels {
  int64_t first;
  int64_t end;
};

/// For `roi_pool`: the whole pixels that one of `bins` equal parts of a box's side touches. Both
/// edges belong to the box.
template <class T>
RUSH_HOST_DEVICE BinPixels pixels_of_bin(T low, T high, int64_t bin, int64_t bins, int64_t extent) {
  const int64_t start = std::llround(low);
  const int64_t length = std::llround(high) - start + 1;
  const T bin_size = static_cast<T>(length > 1 ? length : 1) / static_cast<T>(bins);
  const auto inside = [&](T offset) {
    return clamp_to<int64_t>(start + static_cast<int64_t>(offset), 0, extent);
  };
  return {inside(std::floor(static_cast<T>(bin) * bin_size)),
          inside(std::ceil(static_cast<T>(bin + 1) * bin_size))};
}

}  // namespace rush
