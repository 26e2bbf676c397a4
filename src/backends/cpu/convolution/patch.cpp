#include "backends/cpu/convolution/patch.h"

#include <algorithm>

#include "backends/cpu/gemm/packing.h"

namespace rush::cpu {
namespace {

// Which of the `count` inputs first, first + step, ... lie inside an axis of `size`.
Interval inside(int64_t first, int64_t step, int64_t count, int64_t size) {
  const int64_t begin = std::clamp<int64_t>(divide_up(-first, step), 0, count);
  const int64_t end = std::clamp<int64_t>(divide_up(size - first, step), begin, count);
  return {begin, end - begin};
}

// Copies `some` of the channels. The call for the first ones also writes the padding.
template <class T>
void copy_row(const Patch& patch, const Matrix<const T>& pixels, Interval some, T* target) {
  const PatchAxis& width = patch.width;
  const int64_t channels = patch.channels;
  if (width.is_sparse) {
    if (some.first == 0) std::fill_n(target, width.size * channels, T{0});
    for (int64_t tap = 0; tap < width.axis.taps; ++tap) {
      const int64_t first = width.input_at(tap);
      const Interval used = inside(first, width.axis.stride, width.outputs.count, pixels.rows);
      if (used.count == 0) continue;
      Matrix<const T> source =
          pixels.block({first + used.first * width.axis.stride, used.count}, some);
      source.row_stride *= width.axis.stride;
      copy_to_rows(source, target + (used.first * width.output_step + tap) * channels + some.first,
                   width.output_step * channels);
    }
    return;
  }
  const int64_t first = width.input_at(0);
  const Interval used = inside(first, 1, width.size, pixels.rows);
  if (some.first == 0) {
    std::fill_n(target, used.first * channels, T{0});
    std::fill(target + used.end() * channels, target + width.size * channels, T{0});
  }
  if (used.count == 0) return;
  Matrix<const T> source = pixels.block({first + used.first, used.count}, some);
  if (some.count == channels && source.row_stride == channels && source.has_contiguous_rows()) {
    source = {source.data, 1, used.count * channels};
  }
  copy_to_rows(source, target + used.first * channels + some.first, channels);
}

template <class T>
void copy_channels(const Patch& patch, const Images<const T>& image, Interval some, T* target) {
  const int64_t row_size = patch.row_size();
  for (int64_t plane = 0; plane < patch.depth.size; ++plane) {
    const int64_t z = patch.depth.input_at(plane);
    const bool is_padding = z < 0 || z >= patch.depth.axis.input;
    for (int64_t row = 0; row < patch.height.size; ++row, target += row_size) {
      const int64_t y = patch.height.input_at(row);
      if (!is_padding && y >= 0 && y < patch.height.axis.input) {
        copy_row<T>(patch,
                    {image.plane(z).at(0, y, 0), patch.width.axis.input, patch.channels,
                     image.pixel_stride, image.channel_stride},
                    some, target);
      } else if (some.first == 0) {
        std::fill_n(target, row_size, T{0});
      }
    }
  }
}

}  // namespace

PatchAxis::PatchAxis(const ConvolutionAxis& axis, Interval outputs)
    : axis(axis),
      outputs(outputs),
      is_sparse(outputs.count * axis.taps < axis.span(outputs.count)),
      size(is_sparse ? outputs.count * axis.taps : axis.span(outputs.count)),
      output_step(is_sparse ? axis.taps : axis.stride),
      tap_step(is_sparse ? 1 : axis.dilation) {}

template <class T>
void copy_patch(const Patch& patch, const Images<const T>& image, T* target) {
  // Each channel of a large plane is a stream from memory, and a core follows only so many.
  constexpr int64_t kStreams = 16;
  constexpr int64_t kLeastStreamLength = 128;
  const int64_t count = image.channel_stride >= kLeastStreamLength ? kStreams : patch.channels;
  for (int64_t first = 0; first < patch.channels; first += count)
    copy_channels(patch, image, {first, std::min(count, patch.channels - first)}, target);
}

template void copy_patch(const Patch&, const Images<const float>&, float*);
template void copy_patch(const Patch&, const Images<const double>&, double*);

}  // namespace rush::cpu
