#pragma once

// Results whose pixels each cover a box of an image.

#include <array>

#include "backends/vulkan/runtime/view.h"

namespace rush::vulkan_backend {

/// With three dimensions of pixels in place of its last `rank`. Those before are the channels, and
/// perhaps a batch.
View as_volumes(const View& images, int64_t rank);

/// Along one dimension: which sources each pixel of the result covers.
struct AxisSpans {
  struct Span {
    int64_t first = 0;
    /// One for each source.
    std::vector<double> weights;
  };

  /// Each pixel is its own source.
  static AxisSpans identity(int64_t extent);
  /// From the result's pixels back to the `extent` sources, with no dilation.
  AxisSpans transposed(int64_t extent) const;
  int64_t longest() const;

  std::vector<Span> spans;
  int64_t dilation = 1;
};

using BoxSpans = std::array<AxisSpans, 3>;

/// Weighted sums, from volumes to volumes. With `winners`, which are like the images, a source
/// counts only for the pixel whose number it holds. Integers take whole weights.
void blend(const View& images, const BoxSpans& axes, const View& result, const View& winners = {});

/// `indices` may be absent.
void find_maxima(const View& images, const BoxSpans& axes, const View& result, const View& indices);

/// With a table of spans on the device, as shaders/include/spans.glsl describes it.
struct SpanTable {
  View spans;
  std::array<int64_t, 3> longest;
  std::array<int64_t, 3> dilations{1, 1, 1};
};

void find_maxima(const View& images, const SpanTable& table, const View& result,
                 const View& indices);

}  // namespace rush::vulkan_backend
