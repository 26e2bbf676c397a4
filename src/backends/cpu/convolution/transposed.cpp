#include <algorithm>

#include "backends/cpu/convolution/direct.h"
#include "backends/cpu/convolution/phases.h"
#include "backends/cpu/pieces.h"
#include "core/os/cache_size.h"

namespace rush::cpu {
namespace {

// Of the input. With fewer, setting up each phase would cost more than the cache saves.
constexpr int64_t kLeastBandPixels = 128;

// The phases along height and width. Along the depth, `convolution` is an ordinary one already.
template <class T>
void convolve_plane_phases(const Convolution<T>& convolution, const T* packed, int64_t tap_size) {
  const ConvolutionShape& shape = convolution.shape;
  const TapSets rows(shape.height);
  const TapSets columns(shape.width);
  for (int64_t y = 0; y < std::min(shape.height.stride, shape.height.output); ++y) {
    for (int64_t x = 0; x < std::min(shape.width.stride, shape.width.output); ++x) {
      Convolution<T> phase = convolution;
      phase.shape.transposed = false;
      phase.shape.height = rows.phase_from(y);
      phase.shape.width = columns.phase_from(x);
      phase.out.data = convolution.out.at(0, y, x);
      phase.out.row_stride *= shape.height.stride;
      phase.out.pixel_stride *= shape.width.stride;
      if (phase.addend != nullptr) phase.addend += phase.out.data - convolution.out.data;
      const int64_t taps_before = rows.taps_before(rows.set_for(y)) * shape.width.taps +
                                  phase.shape.height.taps * columns.taps_before(columns.set_for(x));
      convolve_ordinary(phase, packed + shape.depth.taps * taps_before * tap_size);
    }
  }
}

template <class T>
void convolve_phases(const Convolution<T>& convolution, const T* packed) {
  const ConvolutionShape& shape = convolution.shape;
  const TapSets planes(shape.depth);
  const int64_t tap_size = direct_weight_size<T>(shape) / shape.taps();
  const int64_t plane_size = shape.height.taps * shape.width.taps * tap_size;
  for (int64_t z = 0; z < std::min(shape.depth.stride, shape.depth.output); ++z) {
    Convolution<T> phase = convolution;
    phase.shape.depth = planes.phase_from(z);
    phase.out = convolution.out.plane(z);
    phase.out.plane_stride *= shape.depth.stride;
    if (phase.addend != nullptr) phase.addend += phase.out.data - convolution.out.data;
    convolve_plane_phases(phase, packed + planes.taps_before(planes.set_for(z)) * plane_size,
                          tap_size);
  }
}

}  // namespace

// Every phase reads all of the input, and writes a little of each page of the result. If those are
// larger than the weights, the phases take turns at bands that stay in L2.
template <class T>
void convolve_transposed(const Convolution<T>& convolution, const T* packed) {
  const ConvolutionShape& shape = convolution.shape;
  const ConvolutionAxis& height = shape.height;
  const int64_t room = os::l2_cache_bytes() / 4 / int64_t{sizeof(T)};
  if (direct_weight_size<T>(shape) > room || shape.depth.output > 1)
    return convolve_phases(convolution, packed);
  const int64_t row_size = shape.groups * (shape.width.input * shape.inputs +
                                           height.stride * shape.width.output * shape.outputs);
  const int64_t least = divide_up(kLeastBandPixels, std::max<int64_t>(shape.width.input, 1));
  const int64_t rows = std::max(room / std::max<int64_t>(row_size, 1), least) * height.stride;
  if (rows >= height.output) return convolve_phases(convolution, packed);
  const int64_t bands = divide_up(height.output, rows);
  for_each_piece(shape.batch * bands, [&](int64_t piece) {
    const ThreadLimit limit(in_parallel_region() ? 1 : 0);
    const int64_t first = piece % bands * rows;
    Convolution<T> band = convolution;
    band.shape.batch = 1;
    band.shape.height.output = std::min(rows, height.output - first);
    band.shape.height.padding += first;
    band.input.data = band.input.at(piece / bands, 0, 0);
    band.out.data = band.out.at(piece / bands, first, 0);
    if (band.addend != nullptr) band.addend += band.out.data - convolution.out.data;
    convolve_phases(band, packed);
  });
}

template void convolve_transposed(const Convolution<float>&, const float*);
template void convolve_transposed(const Convolution<double>&, const double*);

}  // namespace rush::cpu
