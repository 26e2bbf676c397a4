#include "backends/cpu/convolution/eager.h"

#include <algorithm>

#include "backends/cpu/convolution/direct.h"
#include "backends/cpu/convolution/live_taps.h"
#include "backends/cpu/convolution/winograd.h"
#include "backends/cpu/gemm/packing.h"
#include "backends/cpu/pieces.h"
#include "backends/cpu/scratch.h"
#include "core/os/cache_size.h"

namespace rush::cpu {
namespace {

// The weights stream past once for each piece, and this many pixels in each phase hide that.
constexpr int64_t kLeastPiecePixels = 128;
constexpr int64_t kMostPiecePixels = 1024;

// Also turns a transposed convolution of stride 1 into an ordinary one, whose taps run backwards.
template <class T>
void simplify(ConvolutionShape& shape, Filter<T>& filter) {
  const bool flips = shape.transposed && shape.depth.stride == 1 && shape.height.stride == 1 &&
                     shape.width.stride == 1;
  const auto simplify_axis = [&](ConvolutionAxis& axis, int64_t& tap_stride) {
    filter.data += trim_taps(axis, shape.transposed) * tap_stride;
    if (!flips) return;
    filter.data += (axis.taps - 1) * tap_stride;
    tap_stride = -tap_stride;
    axis.padding = (axis.taps - 1) * axis.dilation - axis.padding;
  };
  simplify_axis(shape.depth, filter.plane_stride);
  simplify_axis(shape.height, filter.row_stride);
  simplify_axis(shape.width, filter.column_stride);
  if (flips) shape.transposed = false;
}

ConvolutionAxis& outermost_axis(ConvolutionShape& shape) {
  if (shape.depth.output > 1) return shape.depth;
  return shape.height.output > 1 ? shape.height : shape.width;
}

// `part` has the shape of some consecutive pixels of some images, and its result starts at theirs.
template <class T>
void convolve_and_transpose(Convolution<T> part, const T* packed) {
  const ConvolutionShape& shape = part.shape;
  const Images<T> out = part.out;
  const int64_t channels = shape.groups * shape.outputs;
  const int64_t pixels = shape.output_pixels();
  const int64_t row_size = shape.width.output * channels;
  const Scratch<T> sums(shape.batch * pixels * channels);
  part.out = {
      sums.data(), pixels * channels, row_size, channels, 1, shape.height.output * row_size};
  convolve_direct(part, packed);
  parallel_for(0, shape.batch, divide_up(1 << 15, pixels * channels),
               [&](int64_t first, int64_t end) {
                 for (int64_t image = first; image < end; ++image) {
                   copy_to_rows<T>({part.out.at(image, 0, 0), channels, pixels, 1, channels},
                                   out.at(image, 0, 0), out.channel_stride);
                 }
               });
}

// Each piece of the result is transposed while it is in L2. It is some whole images, or a range
// of one image's outermost axis.
template <class T>
void convolve_to_channels_first(const Convolution<T>& convolution, const T* packed) {
  ConvolutionShape shape = convolution.shape;
  const int64_t pixel_bytes = shape.groups * shape.outputs * sizeof(T);
  const bool has_phases = shape.transposed && shape.taps() > 1;
  const int64_t pixels = std::clamp(os::l2_cache_bytes() / 4 / pixel_bytes,
                                    kLeastPiecePixels * (has_phases ? 4 : 1), kMostPiecePixels);
  const int64_t extent = outermost_axis(shape).output;
  const int64_t inner = shape.output_pixels() / extent;
  const int64_t length = even_block(extent, divide_up(pixels, inner));
  const int64_t images = even_block(shape.batch, divide_up(pixels, shape.output_pixels()));
  const int64_t ranges = divide_up(extent, length);
  for_each_piece(divide_up(shape.batch, images) * ranges, [&](int64_t piece) {
    const int64_t image = piece / ranges * images;
    const int64_t first = piece % ranges * length;
    Convolution<T> part = convolution;
    part.shape.batch = std::min(images, shape.batch - image);
    ConvolutionAxis& axis = outermost_axis(part.shape);
    axis.output = std::min(length, extent - first);
    axis.padding += shape.transposed ? first : -first * axis.stride;
    part.input.data = part.input.at(image, 0, 0);
    part.out.data = part.out.at(image, 0, 0) + first * inner;
    convolve_and_transpose(part, packed);
  });
}

}  // namespace

template <class T>
void convolve_once(Convolution<T> convolution, Filter<T> filter) {
  simplify(convolution.shape, filter);
  if constexpr (std::is_same_v<T, float>) {
    const int side = choose_winograd_tile(convolution.shape, WeightUse::Once);
    if (side != 0 && try_winograd(convolution, side, filter)) return;
  }
  const Scratch<T> packed(direct_weight_size<T>(convolution.shape));
  pack_direct_weight(convolution.shape, filter, packed.data());
  if (convolution.out.channel_stride == 1) return convolve_direct<T>(convolution, packed.data());
  convolve_to_channels_first<T>(convolution, packed.data());
}

template void convolve_once(Convolution<float>, Filter<float>);
template void convolve_once(Convolution<double>, Filter<double>);

}  // namespace rush::cpu
