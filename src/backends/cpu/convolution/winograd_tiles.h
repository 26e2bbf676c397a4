#pragma once

// Moves tiles between images and Winograd's domain. Images whose channels are not last are
// transposed on the way, a few tiles at a time, in L1.

#include <cstdint>

#include "backends/cpu/convolution/fetch_list.h"
#include "backends/cpu/convolution/problem.h"
#include "backends/cpu/convolution/winograd_transforms.h"
#include "backends/cpu/gemm/matrix.h"

namespace rush::cpu {

/// Consecutive tiles in Winograd's domain.
struct TileRows {
  Positions<float> first;
  int64_t stride;

  Positions<float> at(int64_t tile, int64_t channel = 0) const {
    return {first.at(0, channel) + tile * stride, first.stride, first.line_stride};
  }
};

/// An odd number of cache lines, which keeps a tile's positions out of each other's cache sets.
constexpr int64_t odd_lines(int64_t floats) {
  return (divide_up(floats, kLineFloats) | 1) * kLineFloats;
}

/// The tiles of a convolution's result, numbered image by image and row by row.
class WinogradTiles {
 public:
  WinogradTiles(const ConvolutionShape& shape, int side);

  int64_t count() const { return shape_.batch * down_ * across_; }
  int64_t positions() const { return int64_t{side_ + 2} * (side_ + 2); }
  /// The size of the fewest equal blocks of about `limit` tiles. It splits no row if it need not.
  int64_t block_size(int64_t limit) const;
  const WinogradTransforms& transforms() const { return transforms_; }

  void read_input(const Images<const float>& input, Interval tiles, const TileRows& target) const;
  /// For the gradient of the result.
  void read_gradient(const Images<const float>& gradient, Interval tiles, Interval channels,
                     const TileRows& target) const;
  /// Returns whether every sum was finite.
  bool write_output(const Convolution<float>& convolution, Interval tiles, Interval channels,
                    const TileRows& sums) const;

  /// Lists the results of these tiles, and the input of as many that follow.
  void list_upcoming(const Convolution<float>& convolution, Interval tiles, FetchList& list) const;

 private:
  struct Run;
  struct Source;

  template <class Body>
  void for_each_run(Interval tiles, const Body& body) const;
  void read(const Source& source, Interval tiles, const TileRows& target) const;

  void list_pixels(const Images<const float>& images, int64_t channels, Interval tiles,
                   int64_t first_row, FetchList& list) const;

  ConvolutionShape shape_;
  int side_;
  int64_t across_;
  int64_t down_;
  WinogradTransforms transforms_;
};

}  // namespace rush::cpu
