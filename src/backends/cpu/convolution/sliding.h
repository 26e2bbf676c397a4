#pragma once

// Flat windows that keep each channel in its lane: depthwise convolutions, those whose
// groups are narrower than a vector, and max pooling. They read channels-last float32 images in
// place, and skip the taps that meet padding.

#include <cstdint>

#include "backends/cpu/convolution/problem.h"
#include "backends/cpu/gemm/matrix.h"

namespace rush::cpu {

/// Whether the weights are packed as one matrix, with a row for each tap and each input of a group
/// and a column for every channel. It does not look at the padding or the images' sizes.
bool has_narrow_groups(const ConvolutionShape& shape);

/// Whether `slide` takes this shape. Max pooling has that of a depthwise convolution.
bool can_slide(const ConvolutionShape& shape);

/// Whether it is a depthwise convolution that `slide` computes faster than a product does.
bool slides_quickly(const ConvolutionShape& shape);

/// The rows of the input that the windows of these rows of the result meet.
Interval rows_beneath(const ConvolutionAxis& height, Interval rows);

/// The rows of one image, or only the latest `period` of them.
template <class T>
struct RowRing {
  T* data = nullptr;
  int64_t row_stride = 0;
  int64_t pixel_stride = 0;
  int64_t period = 0;  ///< 0 for a whole image.
  int64_t origin = 0;  ///< The row that comes first in the ring.

  T* row(int64_t y) const { return data + (period == 0 ? y : (y - origin) % period) * row_stride; }
};

template <class T>
RowRing<T> rows_of(const Images<T>& images, int64_t image, int64_t channel) {
  return {images.at(image, 0, 0) + channel, images.row_stride, images.pixel_stride};
}

/// A layer without its images.
struct PackedLayer {
  ConvolutionShape shape;
  const float* packed = nullptr;  ///< In the direct form, or null for max pooling.
  Finish<float> finish;
};

/// Some rows and channels of one image of a result. All pointers are at the first of the channels.
struct SlidingBox {
  Interval rows;
  Interval channels;  ///< From `channel_blocks`.
  RowRing<const float> input;
  RowRing<float> out;
  const float* addend = nullptr;  ///< Optional, and laid out as `out` is.
  Rows<float> row_sums;           ///< Optional: gets the sums of the pixels of each row.
};

/// Runs on the calling thread. It fetches ahead in whole images, but not in rings.
void slide(const PackedLayer& layer, const SlidingBox& box);

/// Channels are shared out in whole panels, but a rest of less than a vector joins the last.
int64_t count_channel_blocks(int64_t channels);
Interval channel_blocks(int64_t channels, Interval blocks);

/// Takes an input with any strides, and runs on the pool's threads.
void convolve_sliding(const Convolution<float>& convolution, const float* packed);

}  // namespace rush::cpu
