#include "backends/cpu/convolution/eager.h"

#include <algorithm>

#include "backends/cpu/convolution/direct.h"
#include "backends/cpu/convolution/live_taps.h"
#include "backends/cpu/convolution/winograd.h"
#include "backends/cpu/gemm/gemm.h"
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

template <class T>
bool multiplies_planes(const Convolution<T>& convolution) {
  const auto& [shape, input, out, addend, finish] = convolution;
  return shape.groups == 1 && shape.is_pointwise() && shape.output_pixels() >= kLeastPiecePixels &&
         out.channel_stride != 1 && input.pixel_stride == 1 &&
         has_evenly_spaced_pixels(input, shape);
}

// With the channels first, the weights times an image is the result, and nothing is transposed.
template <class T>
void multiply_planes(const Convolution<T>& convolution, const Filter<T>& filter) {
  const auto& [shape, input, out, addend, finish] = convolution;
  const int64_t pixels = shape.output_pixels();
  const Scratch<T> weights(shape.outputs * shape.inputs);
  copy_to_rows<T>(
      {filter.data, shape.outputs, shape.inputs, filter.output_stride, filter.input_stride},
      weights.data(), shape.inputs);
  Gemm<T> gemm;
  gemm.count = shape.batch;
  gemm.left = {{weights.data(), shape.outputs, shape.inputs, shape.inputs}};
  gemm.right = {{input.data, shape.inputs, pixels, input.channel_stride}, input.image_stride};
  gemm.out = {{out.data, shape.outputs, pixels, out.channel_stride}, out.image_stride};
  if (finish.bias != nullptr) gemm.addend = {{finish.bias, shape.outputs, pixels, 1, 0}};
  run_gemm(gemm);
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
  // The weights are padded with zeros already, and whole vectors are stored far more quickly.
  if (shape.groups == 1) part.shape.outputs = packed_size<T>(1, channels);
  const int64_t pitch = shape.groups * shape.outputs;
  const Scratch<T> bias(pitch);
  if (part.finish.bias != nullptr) {
    std::fill(std::copy_n(part.finish.bias, channels, bias.data()), bias.end(), T{0});
    part.finish.bias = bias.data();
  }
  const int64_t row_size = shape.width.output * pitch;
  const Scratch<T> sums(shape.batch * pixels * pitch);
  part.out = {sums.data(), pixels * pitch, row_size, pitch, 1, shape.height.output * row_size};
  convolve_direct(part, packed);
  parallel_for(0, shape.batch, divide_up(1 << 15, pixels * channels),
               [&](int64_t first, int64_t end) {
                 for (int64_t image = first; image < end; ++image) {
                   copy_to_rows<T>({part.out.at(image, 0, 0), channels, pixels, 1, pitch},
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
  if (multiplies_planes(convolution)) return multiply_planes(convolution, filter);
  if constexpr (std::is_same_v<T, float>) {
    const int side = choose_accurate_winograd_tile(convolution.shape);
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
