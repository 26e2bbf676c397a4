#include "backends/cpu/convolution/direct.h"

#include <algorithm>

#include <rushlight/parallel.h>

#include "backends/cpu/convolution/dilation_phases.h"
#include "backends/cpu/convolution/patch.h"
#include "backends/cpu/convolution/sliding.h"
#include "backends/cpu/convolution/thin_product.h"
#include "backends/cpu/gemm/blocked_product.h"
#include "backends/cpu/gemm/gemm.h"
#include "backends/cpu/gemm/micro_kernels.h"
#include "backends/cpu/gemm/packing.h"
#include "backends/cpu/gemm/partition.h"
#include "backends/cpu/scratch.h"
#include "core/os/cache_size.h"
#include "core/shape.h"

namespace rush::cpu {
namespace {

// The weights stream past once for each band, and this many pixels hide that.
constexpr int64_t kLeastBandPixels = 128;
constexpr int64_t kMostBandPixels = 1024;
constexpr int64_t kCopiesPerThread = 1 << 15;
// With no more channels than this, an image's planes are copied as they lie, and not transposed.
constexpr int64_t kFewPlanes = 4;

template <class T>
bool is_matrix_product(const Convolution<T>& convolution) {
  const ConvolutionShape& shape = convolution.shape;
  return shape.groups == 1 && shape.is_pointwise() &&
         has_evenly_spaced_pixels(convolution.input, shape) &&
         has_evenly_spaced_pixels(convolution.out, shape);
}

template <class T>
void run_as_matrix_product(const Convolution<T>& convolution, const T* packed) {
  auto [shape, input, out, addend, finish] = convolution;
  const int64_t pixels = shape.output_pixels();
  if (pixels == 1) {
    input.pixel_stride = input.image_stride;
    out.pixel_stride = out.image_stride;
  }
  const bool is_one_matrix = input.image_stride == pixels * input.pixel_stride &&
                             out.image_stride == pixels * out.pixel_stride;
  const int64_t rows = is_one_matrix ? shape.batch * pixels : pixels;
  if constexpr (std::is_same_v<T, float>) {
    if (is_one_matrix && input.channel_stride == 1 && is_thin(rows, shape.inputs, shape.outputs))
      return multiply_thin_in_parallel(
          pointwise_product({shape, input, out, addend, finish}, packed));
  }
  Gemm<T> gemm;
  gemm.count = is_one_matrix ? 1 : shape.batch;
  gemm.left = {{input.data, rows, shape.inputs, input.pixel_stride, input.channel_stride},
               input.image_stride};
  gemm.right = {{packed, shape.inputs, shape.outputs}};
  gemm.right_is_packed = true;
  gemm.out = {{out.data, rows, shape.outputs, out.pixel_stride}, out.image_stride};
  gemm.addend = {{addend, rows, shape.outputs, out.pixel_stride}, out.image_stride};
  gemm.finish = finish;
  run_gemm(gemm);
}

// Where each image gives one output pixel, as when a batch of patches is embedded, the windows are
// copied into the rows of one matrix. Bands would read all the weights for each of them.
template <class T>
void run_on_gathered_windows(const Convolution<T>& convolution, const T* packed) {
  const ConvolutionShape& shape = convolution.shape;
  const Patch window{
      {shape.depth, {0, 1}}, {shape.height, {0, 1}}, {shape.width, {0, 1}}, shape.inputs};
  const int64_t size = window.size();
  const Scratch<T> windows(checked_numel({shape.batch, size}));
  parallel_for(0, shape.batch, divide_up(kCopiesPerThread, size), [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      Images<const T> image = convolution.input;
      image.data = image.at(index, 0, 0);
      copy_patch(window, image, &windows[index * size]);
    }
  });
  Convolution<T> product = convolution;
  product.shape = {.batch = shape.batch, .inputs = size, .outputs = shape.outputs};
  product.input = {.data = windows.data(), .image_stride = size, .pixel_stride = size};
  run_as_matrix_product(product, packed);
}

// Where the windows of some output pixels lie, in the image or in a patch.
template <class T>
struct Windows {
  const T* data = nullptr;  ///< The first window.
  int64_t row_step = 0;
  int64_t pixel_step = 0;
  int64_t tap_row_step = 0;
  int64_t tap_step = 0;
  int64_t tap_plane_step = 0;
  int64_t image_step = 0;
  int64_t channel_step = 1;
};

// Works through the output in bands whose input fits in L2: whole images, whole rows of one plane,
// or pieces of one row.
template <class T>
class BandedConvolution {
 public:
  BandedConvolution(const Convolution<T>& convolution, const T* packed)
      : convolution_(convolution),
        shape_(convolution.shape),
        packed_(packed),
        terms_(shape_.taps() * shape_.inputs),
        reads_in_place_(terms_ == 0 ||
                        (!shape_.is_depthwise() && convolution.input.channel_stride == 1 &&
                         shape_.depth.stays_inside() && shape_.height.stays_inside() &&
                         shape_.width.stays_inside())) {
    const int64_t pixel_bytes = shape_.groups * shape_.inputs * sizeof(T) * shape_.depth.taps *
                                std::min(shape_.height.stride, shape_.height.taps) *
                                std::min(shape_.width.stride, shape_.width.taps);
    const int64_t pixels = std::clamp(os::l2_cache_bytes() / 4 / std::max<int64_t>(pixel_bytes, 1),
                                      kLeastBandPixels, kMostBandPixels);
    band_width_ = even_block(shape_.width.output, pixels);
    band_height_ =
        even_block(shape_.height.output, std::max<int64_t>(pixels / shape_.width.output, 1));
    bands_across_ = divide_up(shape_.width.output, band_width_);
    bands_down_ = divide_up(shape_.height.output, band_height_);
    const int64_t images = shape_.depth.output == 1 ? pixels / shape_.output_pixels() : 1;
    band_images_ = even_block(shape_.batch, std::max<int64_t>(images, 1));

    Product<T> typical;
    typical.rows = band_images_ * band_height_ * band_width_;
    typical.columns = shape_.outputs;
    typical.segments.length = terms_;
    typical.right_is_packed = true;
    blocking_ = choose_blocking(typical);
    blocking_.prefetches_left &= reads_in_place_;
    if (!std::is_same_v<T, float> || shape_.is_depthwise()) return;
    keeps_planes_ = shape_.groups == 1 && shape_.inputs <= kFewPlanes &&
                    convolution.input.channel_stride != 1 &&
                    has_few_weights(terms_, shape_.outputs);
    is_thin_ = keeps_planes_ || is_thin(typical.rows, terms_, shape_.outputs);
  }

  void run() const {
    const bool splits_groups = shape_.groups > 1 && !shape_.is_depthwise();
    const int64_t plane_pixels = band_height_ * band_width_;
    const int64_t unit_in_image = band_height_ > 1 ? band_width_ : kTileRows;
    const Workload work{
        .batch = divide_up(shape_.batch, band_images_) * shape_.depth.output * bands_down_ *
                 bands_across_,
        .rows = band_images_ * plane_pixels,
        .columns = shape_.groups * shape_.outputs,
        .depth = terms_,
        .row_unit = band_images_ > 1 ? plane_pixels : unit_in_image,
        .column_unit = splits_groups ? shape_.outputs : micro_kernels<T>().panel_width};
    for_each_share(work, [&](const Share& share) {
      Interval images{0, 1};
      Interval rows{0, band_height_};
      Interval pixels{0, band_width_};
      if (band_images_ > 1) {
        images = {share.rows.first / plane_pixels, share.rows.count / plane_pixels};
      } else if (band_height_ > 1) {
        rows = {share.rows.first / band_width_, share.rows.count / band_width_};
      } else {
        pixels = share.rows;
      }
      const int64_t plane = share.item / bands_across_ / bands_down_;
      images.first += plane / shape_.depth.output * band_images_;
      rows.first += share.item / bands_across_ % bands_down_ * band_height_;
      pixels.first += share.item % bands_across_ * band_width_;
      images.count = std::min(images.count, shape_.batch - images.first);
      rows.count = std::min(rows.count, shape_.height.output - rows.first);
      pixels.count = std::min(pixels.count, shape_.width.output - pixels.first);
      if (images.count <= 0 || rows.count <= 0 || pixels.count <= 0) return;
      run_block({images, plane % shape_.depth.output, rows, pixels, share.columns});
    });
  }

 private:
  // A box of the output.
  struct Block {
    Interval images;
    int64_t plane;
    Interval rows;
    Interval pixels;
    Interval channels;
  };

  Interval groups_of(const Block& block) const {
    if (shape_.groups == 1) return {0, 1};
    return {block.channels.first / shape_.outputs, block.channels.count / shape_.outputs};
  }

  void run_block(const Block& block) const {
    const ConvolutionAxis& depth = shape_.depth;
    const ConvolutionAxis& height = shape_.height;
    const ConvolutionAxis& width = shape_.width;
    const Interval groups = groups_of(block);
    Images<const T> image = convolution_.input;
    image.data =
        image.at(block.images.first, 0, 0) + groups.first * shape_.inputs * image.channel_stride;
    if (terms_ == 0) return multiply(block, {image.data});
    if (reads_in_place_) {
      image = image.plane(block.plane * depth.stride - depth.padding);
      return multiply(block,
                      {image.at(0, block.rows.first * height.stride - height.padding,
                                block.pixels.first * width.stride - width.padding),
                       height.stride * image.row_stride, width.stride * image.pixel_stride,
                       height.dilation * image.row_stride, width.dilation * image.pixel_stride,
                       depth.dilation * image.plane_stride, image.image_stride});
    }
    const int64_t planes = keeps_planes_ ? shape_.inputs : 1;
    const Patch patch{{depth, {block.plane, 1}},
                      {height, block.rows},
                      {width, block.pixels},
                      groups.count * shape_.inputs / planes};
    // The depthwise kernel reads whole vectors.
    const int64_t slack = micro_kernels<T>().lanes;
    const Scratch<T> copy(checked_numel({block.images.count, planes, patch.size()}) + slack);
    for (int64_t i = 0; i < block.images.count * planes; ++i) {
      Images<const T> source = image;
      source.data = image.at(i / planes, 0, 0) + i % planes * image.channel_stride;
      copy_patch(patch, source, &copy[i * patch.size()]);
    }
    std::fill(copy.end() - slack, copy.end(), T{0});
    const int64_t row_size = patch.row_size();
    multiply(block,
             {copy.data(), patch.height.output_step * row_size,
              patch.width.output_step * patch.channels, patch.height.tap_step * row_size,
              patch.width.tap_step * patch.channels, patch.depth.tap_step * patch.plane_size(),
              planes * patch.size(), keeps_planes_ ? patch.size() : 1});
  }

  // Taps that touch in memory make one long segment.
  Segments segments_of(const Windows<T>& windows, int64_t* offsets) const {
    if (terms_ == 0) return {};
    const bool joins =
        windows.tap_step == shape_.inputs && !shape_.is_depthwise() && !keeps_planes_;
    const int64_t across = joins ? 1 : shape_.width.taps;
    const int64_t planes = keeps_planes_ ? shape_.inputs : 1;
    int64_t count = 0;
    for (int64_t z = 0; z < shape_.depth.taps; ++z) {
      for (int64_t y = 0; y < shape_.height.taps; ++y) {
        const int64_t row = z * windows.tap_plane_step + y * windows.tap_row_step;
        for (int64_t x = 0; x < across; ++x) {
          for (int64_t plane = 0; plane < planes; ++plane)
            offsets[count++] = row + x * windows.tap_step + plane * windows.channel_step;
        }
      }
    }
    return {shape_.inputs / planes * (joins ? shape_.width.taps : 1), count, offsets};
  }

  // The rows of the input that the next band reads first, if they have no gaps.
  Upcoming input_after(const Block& block) const {
    if constexpr (std::is_same_v<T, float>) {
      const Images<const T>& input = convolution_.input;
      const int64_t stride = shape_.height.stride;
      const int64_t y = block.rows.end() * stride;
      if (input.channel_stride == 1 && input.pixel_stride == shape_.inputs &&
          y < shape_.height.input && bands_across_ == 1 && shape_.depth.input == 1)
        return {input.at(block.images.first, y, 0), block.rows.count * stride * input.row_stride};
    }
    return {};
  }

  void multiply(const Block& block, const Windows<T>& windows) const {
    const Images<T>& out = convolution_.out;
    const Images<T> plane = out.plane(block.plane);
    const int64_t count = block.images.count * block.rows.count * block.pixels.count;
    const Scratch<int64_t> offsets(2 * count + shape_.taps() * kFewPlanes);
    int64_t* const window_offsets = offsets.data();
    int64_t* const out_offsets = window_offsets + count;
    for (int64_t image = 0, i = 0; image < block.images.count; ++image) {
      for (int64_t y = 0; y < block.rows.count; ++y) {
        const int64_t window = image * windows.image_step + y * windows.row_step;
        const T* const row =
            plane.at(block.images.first + image, block.rows.first + y, block.pixels.first);
        for (int64_t x = 0; x < block.pixels.count; ++x, ++i) {
          window_offsets[i] = window + x * windows.pixel_step;
          out_offsets[i] = row - out.data + x * out.pixel_stride;
        }
      }
    }

    Product<T> all;
    all.left = {windows.data, 0, window_offsets};
    all.segments = segments_of(windows, out_offsets + count);
    all.right = {packed_, terms_, shape_.groups * shape_.outputs};
    all.right_is_packed = true;
    all.out = {out.data, 0, out_offsets};
    all.addend = {convolution_.addend, 0, out_offsets};
    all.finish = convolution_.finish;
    if (shape_.is_depthwise() && terms_ > 0)
      return multiply_columnwise(all.part({0, count}, block.channels));
    if (shape_.groups == 1)
      return multiply(all.part({0, count}, block.channels), input_after(block));

    const Interval groups = groups_of(block);
    for (int64_t group = groups.first; group < groups.end(); ++group) {
      Product<T> product = all.part({0, count}, {group * shape_.outputs, shape_.outputs});
      if (terms_ > 0) product.left.data += (group - groups.first) * shape_.inputs;
      product.right = {packed_ + group * packed_size<T>(terms_, shape_.outputs), terms_,
                       shape_.outputs};
      multiply(product);
    }
  }

  void multiply(const Product<T>& product, Upcoming upcoming = {}) const {
    if constexpr (std::is_same_v<T, float>) {
      if (is_thin_) return multiply_thin(product, {.upcoming = upcoming, .fetches_out = true});
    }
    multiply_blocks(product, blocking_);
  }

  const Convolution<T>& convolution_;
  const ConvolutionShape& shape_;
  const T* const packed_;
  const int64_t terms_;  // Of each output's sum.
  const bool reads_in_place_;
  int64_t band_images_;
  int64_t band_height_;
  int64_t band_width_;
  int64_t bands_down_;
  int64_t bands_across_;
  Blocking blocking_;
  bool keeps_planes_ = false;
  bool is_thin_ = false;
};

}  // namespace

template <class T>
void convolve_ordinary(const Convolution<T>& convolution, const T* packed) {
  if (is_matrix_product(convolution)) return run_as_matrix_product(convolution, packed);
  const ConvolutionShape& shape = convolution.shape;
  if constexpr (std::is_same_v<T, float>) {
    if (convolution.input.channel_stride == 1 && shape.is_depthwise()) {
      if (slides_quickly(shape)) return convolve_sliding(convolution, packed);
      if (slides_in_phases(shape)) return slide_in_phases(convolution, packed);
    }
  }
  if (shape.output_pixels() == 1 && shape.batch > 1 && shape.groups == 1 && shape.taps() > 0)
    return run_on_gathered_windows(convolution, packed);
  BandedConvolution<T>(convolution, packed).run();
}

template <class T>
void convolve_direct(const Convolution<T>& convolution, const T* packed) {
  if (convolution.shape.transposed) return convolve_transposed(convolution, packed);
  if constexpr (std::is_same_v<T, float>) {
    if (has_narrow_groups(convolution.shape)) return convolve_sliding(convolution, packed);
  }
  convolve_ordinary(convolution, packed);
}

template <class T>
void convolve_unpacked(const Convolution<T>& convolution, const Filter<T>& filter) {
  const Scratch<T> packed(direct_weight_size<T>(convolution.shape));
  pack_direct_weight(convolution.shape, filter, packed.data());
  convolve_direct<T>(convolution, packed.data());
}

template void convolve_ordinary(const Convolution<float>&, const float*);
template void convolve_ordinary(const Convolution<double>&, const double*);
template void convolve_direct(const Convolution<float>&, const float*);
template void convolve_direct(const Convolution<double>&, const double*);
template void convolve_unpacked(const Convolution<float>&, const Filter<float>&);
template void convolve_unpacked(const Convolution<double>&, const Filter<double>&);

}  // namespace rush::cpu
