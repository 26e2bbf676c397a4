// The weight's gradient as a matrix product whose depth runs over the pixels. Its left operand is
// the input or a patch of it, with no window copied out, and its right one the result's gradient.

#include <algorithm>

#include "backends/cpu/convolution/patch.h"
#include "backends/cpu/convolution/weight_sums.h"
#include "backends/cpu/gemm/blocked_product.h"
#include "backends/cpu/gemm/micro_kernels.h"
#include "backends/cpu/gemm/packing.h"
#include "core/os/cache_size.h"
#include "core/shape.h"

namespace rush::cpu {
namespace {

// Each slab reads and writes all the sums, and this many pixels hide that.
constexpr int64_t kLeastSlabPixels = 128;
constexpr int64_t kMostSlabPixels = 1024;
// Longer sums would round worse.
constexpr int64_t kStepsAtOnce = 256;
// The input comes from L2, whose latency this many steps, or elements, cover.
constexpr int64_t kStepsAhead = 8;
constexpr int64_t kLeastLookahead = 32;
constexpr int64_t kBlockRows = 288;
constexpr int64_t kMostBlockInputs = 64;
constexpr int64_t kCopiesPerThread = 1 << 15;
// Planes of this many pixels are long enough runs to be read where they are.
constexpr int64_t kLeastPlanePixels = 128;

// How the windows lie, in the input or in the patches. Channels are adjacent within a layer.
struct WindowSteps {
  int64_t row;
  int64_t pixel;
  int64_t tap_plane;
  int64_t tap_row;
  int64_t tap;
  int64_t layer;
};

// A slab is some bands. A band is whole rows of one plane of the result, or a piece of one row.
template <class T>
class DirectWeightGradient {
 public:
  explicit DirectWeightGradient(const WeightGradient<T>& problem)
      : problem_(problem),
        shape_(with_live_taps(problem.shape)),
        is_depthwise_(shape_.is_depthwise()),
        groups_(is_depthwise_ ? 1 : shape_.groups),
        outputs_(is_depthwise_ ? shape_.groups : shape_.outputs),
        block_outputs_(is_depthwise_ ? micro_kernels<T>().panel_width
                                     : kMaxPanelBytes / int64_t{sizeof(T)}) {
    block_inputs_ = std::min(
        {round_up(divide_up(kBlockRows, shape_.taps()), 16), kMostBlockInputs, shape_.inputs});
    const bool has_long_planes = problem.input.channel_stride != 1 && !is_depthwise_ &&
                                 problem.input.pixel_stride == 1 &&
                                 shape_.height.input * shape_.width.input >= kLeastPlanePixels;
    reads_in_place_ = has_long_planes && shape_.depth.stays_inside() &&
                      shape_.height.stays_inside() && shape_.width.stays_inside();
    const int64_t channels = shape_.groups * shape_.inputs;
    layer_channels_ = channels;
    if (reads_in_place_ || (has_long_planes && channels < 8)) {
      layer_channels_ = 1;
    } else if (shape_.groups == 1 && channels % block_inputs_ == 0) {
      // A block reads faster from patches of its own, which spread over all of a cache's sets.
      layer_channels_ = block_inputs_;
    }
    layers_ = reads_in_place_ ? 0 : channels / layer_channels_;
    const int64_t pixels = slab_pixels();
    band_width_ = even_block(shape_.width.output, pixels);
    band_height_ = even_block(shape_.height.output, divide_up(pixels, shape_.width.output));
    across_ = divide_up(shape_.width.output, band_width_);
    down_ = divide_up(shape_.height.output, band_height_);
    bands_ = shape_.batch * shape_.depth.output * down_ * across_;
    slab_bands_ = even_block(bands_, std::max<int64_t>(pixels / (band_height_ * band_width_), 1));
  }

  void run() const {
    const WeightSums<T> sums(problem_, {.slabs = divide_up(bands_, slab_bands_),
                                        .inputs = block_inputs_,
                                        .outputs = block_outputs_,
                                        .keeps_outputs = false});
    sums.run([&](int64_t slab, typename WeightSums<T>::ForEachBlock for_each_block) {
      const int64_t first = slab * slab_bands_;
      add_slab({first, std::min(slab_bands_, bands_ - first)}, for_each_block);
    });
  }

 private:
  struct Band {
    int64_t image;
    int64_t plane;
    Interval rows;
    Interval columns;
    int64_t first_pixel;  // In its slab.
  };

  struct Slab {
    int64_t pixels;
    WindowSteps steps;
    const T* input;
    T* patches;        // For each layer of channels, one for each band.
    int64_t* windows;  // Where each pixel's starts, from `input`.
    T* gradient;       // For each group and block of outputs, a row for each pixel.
  };

  int64_t slab_pixels() const {
    const int64_t cache = os::l2_cache_bytes() / sizeof(T);
    if (shape_.groups * shape_.inputs * shape_.outputs * shape_.taps() > cache / 2)
      return kMostSlabPixels;
    const int64_t per_pixel = shape_.inputs * shape_.depth.taps *
                                  std::min(shape_.height.stride, shape_.height.taps) *
                                  std::min(shape_.width.stride, shape_.width.taps) +
                              shape_.outputs;
    return std::clamp(cache / 3 / (shape_.groups * per_pixel), kLeastSlabPixels, kMostSlabPixels);
  }

  Band band_at(int64_t index, int64_t first_pixel) const {
    const int64_t plane = index / across_ / down_;
    const int64_t y = index / across_ % down_ * band_height_;
    const int64_t x = index % across_ * band_width_;
    return {plane / shape_.depth.output,
            plane % shape_.depth.output,
            {y, std::min(band_height_, shape_.height.output - y)},
            {x, std::min(band_width_, shape_.width.output - x)},
            first_pixel};
  }

  // That of a whole band, even at an edge, so that the taps lie alike in all of them.
  Patch patch_of(const Band& band) const {
    return {{shape_.depth, {band.plane, 1}},
            {shape_.height, {band.rows.first, band_height_}},
            {shape_.width, {band.columns.first, band_width_}},
            layer_channels_};
  }

  WindowSteps steps_of(const Patch& patch, int64_t bands) const {
    const Images<const T>& input = problem_.input;
    if (reads_in_place_) {
      return {shape_.height.stride * input.row_stride,
              shape_.width.stride,
              shape_.depth.dilation * input.plane_stride,
              shape_.height.dilation * input.row_stride,
              shape_.width.dilation,
              input.channel_stride};
    }
    return {patch.height.output_step * patch.row_size(), patch.width.output_step * patch.channels,
            patch.depth.tap_step * patch.plane_size(),   patch.height.tap_step * patch.row_size(),
            patch.width.tap_step * patch.channels,       checked_numel({bands, patch.size()})};
  }

  int64_t first_window_in_place(const Band& band) const {
    const auto input_at = [](const ConvolutionAxis& axis, int64_t output) {
      return output * axis.stride - axis.padding;
    };
    const Images<const T> plane = problem_.input.plane(input_at(shape_.depth, band.plane));
    return plane.at(band.image, input_at(shape_.height, band.rows.first),
                    input_at(shape_.width, band.columns.first)) -
           problem_.input.data;
  }

  T* gradient_of(const Slab& slab, int64_t group, int64_t output) const {
    return slab.gradient + group * packed_size<T>(slab.pixels, outputs_) + output * slab.pixels;
  }

  void copy_input(const Band& band, const Slab& slab, int64_t patch_offset) const {
    const Patch patch = patch_of(band);
    Images<const T> image = problem_.input;
    image.data = image.at(band.image, 0, 0);
    for (int64_t layer = 0; layer < layers_; ++layer) {
      copy_patch(patch, image, slab.patches + layer * slab.steps.layer + patch_offset);
      image.data += patch.channels * image.channel_stride;
    }
    const int64_t first = reads_in_place_ ? first_window_in_place(band) : patch_offset;
    int64_t* window = slab.windows + band.first_pixel;
    for (int64_t y = 0; y < band.rows.count; ++y) {
      for (int64_t x = 0; x < band.columns.count; ++x)
        *window++ = first + y * slab.steps.row + x * slab.steps.pixel;
    }
  }

  void copy_gradient(const Band& band, const Slab& slab) const {
    const Images<const T> plane = problem_.gradient.plane(band.plane);
    const int64_t length = band.columns.count;
    const int64_t joined = plane.row_stride == length * plane.pixel_stride ? band.rows.count : 1;
    for (int64_t y = 0; y < band.rows.count; y += joined) {
      const Matrix<const T> pixels{plane.at(band.image, band.rows.first + y, band.columns.first),
                                   joined * length, groups_ * outputs_, plane.pixel_stride,
                                   plane.channel_stride};
      for (int64_t group = 0; group < groups_; ++group) {
        for (int64_t output = 0; output < outputs_; output += block_outputs_) {
          const int64_t count = std::min(block_outputs_, outputs_ - output);
          const int64_t width = packed_size<T>(1, count);
          copy_to_rows(pixels.block({0, pixels.rows}, {group * outputs_ + output, count}),
                       gradient_of(slab, group, output) + (band.first_pixel + y * length) * width,
                       width);
        }
      }
    }
  }

  void add_slab(Interval numbers, typename WeightSums<T>::ForEachBlock for_each_block) const {
    const Scratch<Band> bands(numbers.count);
    int64_t pixels = 0;
    for (int64_t i = 0; i < numbers.count; ++i) {
      bands[i] = band_at(numbers.first + i, pixels);
      pixels += bands[i].rows.count * bands[i].columns.count;
    }
    const Patch patch = patch_of(bands[0]);
    const WindowSteps steps = steps_of(patch, numbers.count);
    // The depthwise kernel reads whole vectors.
    const int64_t lanes = micro_kernels<T>().lanes;
    const Scratch<T> patches(checked_numel({layers_, steps.layer}) + lanes);
    std::fill(patches.end() - lanes, patches.end(), T{0});
    const Scratch<int64_t> windows(pixels);
    const Scratch<T> gradient(groups_ * packed_size<T>(pixels, outputs_));
    if (outputs_ % lanes != 0) std::fill(gradient.begin(), gradient.end(), T{0});
    const Slab slab{
        pixels,         steps,          reads_in_place_ ? problem_.input.data : patches.data(),
        patches.data(), windows.data(), gradient.data()};
    const auto copies = static_cast<int64_t>(patches.size() + gradient.size());
    parallel_for(0, numbers.count, divide_up(kCopiesPerThread * numbers.count, copies),
                 [&](int64_t first, int64_t end) {
                   for (int64_t i = first; i < end; ++i) {
                     copy_input(bands[i], slab, i * patch.size());
                     copy_gradient(bands[i], slab);
                   }
                 });
    for_each_block([&](const WeightBlock<T>& block) { multiply(slab, block); });
  }

  // Rows are computed tap by tap, so that those of one tile are neighbours in a patch.
  void list_rows(const WindowSteps& steps, const WeightBlock<T>& block, int64_t* left,
                 int64_t* out) const {
    const int64_t count = block.inputs.count;
    const int64_t first =
        is_depthwise_ ? block.outputs.first : block.group * shape_.inputs + block.inputs.first;
    for (int64_t i = 0; i < count; ++i)
      left[i] = (first + i) / layer_channels_ * steps.layer + (first + i) % layer_channels_;
    int64_t tap = 0;
    for (int64_t z = 0; z < shape_.depth.taps; ++z) {
      for (int64_t y = 0; y < shape_.height.taps; ++y) {
        for (int64_t x = 0; x < shape_.width.taps; ++x, ++tap) {
          const int64_t offset = z * steps.tap_plane + y * steps.tap_row + x * steps.tap;
          for (int64_t i = 0; i < count; ++i) {
            left[tap * count + i] = left[i] + offset;
            out[tap * count + i] = (i * shape_.taps() + tap) * block.width;
          }
        }
      }
    }
  }

  void multiply(const Slab& slab, const WeightBlock<T>& block) const {
    Product<T> product;
    product.rows = block.inputs.count * shape_.taps();
    product.columns = block.width;
    const Scratch<int64_t> offsets(2 * product.rows);
    list_rows(slab.steps, block, offsets.data(), &offsets[product.rows]);
    product.left = {slab.input, 0, offsets.data()};
    product.out = {block.sums, 0, &offsets[product.rows]};
    const T* const gradient = gradient_of(slab, block.group, block.outputs.first);
    const int64_t steps = even_block(slab.pixels, kStepsAtOnce);
    for (int64_t first = 0; first < slab.pixels; first += steps) {
      const int64_t count = std::min(steps, slab.pixels - first);
      product.segments = {1, count, slab.windows + first};
      product.right = {gradient + first * block.width, count, block.width, block.width};
      if (block.adds || first > 0) product.addend = {block.sums, 0, product.out.offsets};
      if (is_depthwise_) {
        multiply_columnwise(product);
      } else {
        multiply_scattered(product, std::max(kStepsAhead * slab.steps.pixel, kLeastLookahead));
      }
    }
  }

  const WeightGradient<T>& problem_;
  const ConvolutionShape shape_;
  const bool is_depthwise_;
  const int64_t groups_;  // These two count as `WeightSums` does.
  const int64_t outputs_;
  const int64_t block_outputs_;
  int64_t block_inputs_;
  bool reads_in_place_;
  int64_t layer_channels_;
  int64_t layers_;  // That are copied.
  int64_t band_height_;
  int64_t band_width_;
  int64_t across_;
  int64_t down_;
  int64_t bands_;
  int64_t slab_bands_;
};

}  // namespace

template <class T>
void sum_weight_gradient(const WeightGradient<T>& problem) {
  DirectWeightGradient<T>(problem).run();
}

template void sum_weight_gradient(const WeightGradient<float>&);
template void sum_weight_gradient(const WeightGradient<double>&);

}  // namespace rush::cpu
