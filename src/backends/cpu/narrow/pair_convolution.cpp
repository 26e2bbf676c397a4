// The loops around the kernels of pairs.h. A matrix product is a convolution of one tap.
//
// A band of the input is rounded into a patch that stays in L2. Each panel passes it in blocks
// along the depth that stay in L1, while the next block is fetched from memory.

#include <algorithm>

#include "backends/cpu/convolution/patch.h"
#include "backends/cpu/gemm/partition.h"
#include "backends/cpu/narrow/pairs.h"
#include "backends/cpu/scratch.h"
#include "core/os/cache_size.h"
#include "core/shape.h"

namespace rush::cpu {
namespace {

// 24 KB of weights: half of the L1 of a core with AMX.
constexpr int64_t kMostGroups = 12;
constexpr int64_t kLeastBandPixels = 64;
constexpr int64_t kMostBandPixels = 512;
constexpr int64_t kBlockRows = 2 * kStripRows;
// An element of the input has twice a weight's bytes, lies in the cache of the core that made it,
// and is rounded by each thread that needs it.
constexpr double kRoundingCost = 6;
constexpr int64_t kStripSums = kStripRows * kPairPanelWidth;

// Some rows of one plane of the output, or a piece of one row.
class Band {
 public:
  Band(const NarrowConvolution& convolution, const PairKernels& kernels, int64_t plane,
       Interval rows, Interval pixels)
      : convolution_(convolution),
        shape_(convolution.shape),
        kernels_(kernels),
        plane_(plane),
        patch_{{shape_.depth, {plane % shape_.depth.output, 1}},
               {shape_.height, rows},
               {shape_.width, pixels},
               kWeightGroup},
        channel_groups_(divide_up(shape_.inputs, kWeightGroup)),
        // The stride of a single output may be anything.
        row_stride_((pixels.count > 1 ? patch_.width.output_step : 1) * kWeightGroup),
        strips_per_row_(divide_up(pixels.count, kernels.strip_rows())),
        strip_count_(rows.count * strips_per_row_),
        // An odd number of cache lines keeps a pixel's groups in different sets of the cache.
        group_stride_(patch_.size() | kWeightGroup),
        left_(checked_numel({channel_groups_, group_stride_}) + kStripRows * row_stride_),
        offsets_(convolution.weight.groups()),
        strips_(strip_count_) {
    round_patch();
    list_offsets();
    list_strips();
  }

  void multiply(Interval columns) const {
    const NarrowMatrix& weight = convolution_.weight;
    const int64_t groups = weight.groups();
    const int64_t most_groups = even_block(groups, kMostGroups);
    const bool converts = weight.format != &pair_format();
    const Scratch<uint8_t> converted(converts ? most_groups * kPairGroupBytes : 0);
    const Scratch<float> sums(round_up(strip_count_, 2) * kStripSums);
    for (int64_t column = columns.first; column < columns.end(); column += kPairPanelWidth) {
      const uint8_t* const panel = weight.panel_of(column);
      for (int64_t first = 0; first < groups; first += most_groups) {
        const Interval some{first, std::min(most_groups, groups - first)};
        if (converts) convert(panel, some, converted.data());
        multiply_strips(converts ? converted.data() : panel + first * kPairGroupBytes, some, column,
                        sums.data());
      }
    }
  }

 private:
  struct PlacedStrip {
    Strip strip;
    int64_t first_pixel;  // Among all of the output.
  };

  static bool is_inside(int64_t place, const ConvolutionAxis& axis) {
    return place >= 0 && place < axis.input;
  }

  // One patch for each group of channels.
  void round_patch() {
    const int64_t image = plane_ / shape_.depth.output;
    BFloat16* target = left_.data();
    for (int64_t i = 0; i < patch_.depth.size; ++i) {
      const int64_t z = patch_.depth.input_at(i);
      for (int64_t j = 0; j < patch_.height.size; ++j, target += patch_.row_size()) {
        const int64_t y = patch_.height.input_at(j);
        const bool has_row = is_inside(z, shape_.depth) && is_inside(y, shape_.height);
        const int64_t row = (image * shape_.depth.input + z) * shape_.height.input + y;
        round_row(has_row ? convolution_.input + row * shape_.width.input * shape_.inputs : nullptr,
                  target);
      }
    }
    // Tiles read rows past a strip's last.
    for (int64_t group = 0; group < channel_groups_; ++group) {
      std::fill(left_.begin() + group * group_stride_ + patch_.size(),
                left_.begin() + (group + 1) * group_stride_, BFloat16{});
    }
    std::fill(left_.begin() + channel_groups_ * group_stride_, left_.end(), BFloat16{});
  }

  // `pixels` is null in the padding.
  void round_row(const float* pixels, BFloat16* target) const {
    const PatchAxis& width = patch_.width;
    for (int64_t k = 0, count = 1; k < width.size; k += count, target += count * kWeightGroup) {
      const int64_t x = width.input_at(k);
      const bool is_padding = pixels == nullptr || !is_inside(x, shape_.width);
      count = is_padding || width.is_sparse ? 1 : std::min(width.size - k, shape_.width.input - x);
      if (!is_padding) {
        kernels_.round({pixels + x * shape_.inputs, count, shape_.inputs, shape_.inputs}, target,
                       group_stride_);
      }
      for (int64_t group = 0; is_padding && group < channel_groups_; ++group) {
        std::fill_n(target + group * group_stride_, kWeightGroup, BFloat16{});
      }
    }
  }

  void list_offsets() {
    int64_t* offset = offsets_.data();
    for (int64_t z = 0; z < shape_.depth.taps; ++z) {
      for (int64_t y = 0; y < shape_.height.taps; ++y) {
        for (int64_t x = 0; x < shape_.width.taps; ++x) {
          const int64_t tap = z * patch_.depth.tap_step * patch_.plane_size() +
                              y * patch_.height.tap_step * patch_.row_size() +
                              x * patch_.width.tap_step * kWeightGroup;
          for (int64_t group = 0; group < channel_groups_; ++group) {
            *offset++ = tap + group * group_stride_;
          }
        }
      }
    }
  }

  void list_strips() {
    const Interval rows = patch_.height.outputs;
    const Interval pixels = patch_.width.outputs;
    PlacedStrip* next = strips_.data();
    for (int64_t y = 0; y < rows.count; ++y) {
      const BFloat16* const left = &left_[y * patch_.height.output_step * patch_.row_size()];
      const int64_t row = plane_ * shape_.height.output + rows.first + y;
      for (int64_t index = 0; index < strips_per_row_; ++index) {
        const Interval some = share_of(pixels.count, strips_per_row_, index);
        *next++ = {{left + some.first * row_stride_, some.count},
                   row * shape_.width.output + pixels.first + some.first};
      }
    }
  }

  void convert(const uint8_t* panel, Interval groups, uint8_t* pairs) const {
    alignas(kCacheLineBytes) float wide[kWeightGroup * kPairPanelWidth];
    for (int64_t i = 0; i < groups.count; ++i) {
      convolution_.weight.format->widen(panel, {groups.first + i, 1}, wide, kPairPanelWidth);
      pair_format().pack(wide, 1, pairs + i * kPairGroupBytes);
    }
  }

  // The blocks share the fetching of the next groups. After the last groups they store results.
  void multiply_strips(const uint8_t* right, Interval groups, int64_t column, float* sums) const {
    const NarrowMatrix& weight = convolution_.weight;
    const PanelFormat& format = *weight.format;
    PairBlock block{.row_stride = row_stride_,
                    .groups = groups.count,
                    .offsets = &offsets_[groups.first],
                    .right = right,
                    .sums = sums,
                    .accumulates = groups.first > 0,
                    .upcoming = weight.panel_of(column) + format.header_bytes +
                                groups.end() * format.group_bytes,
                    .lines_per_group = divide_up(format.group_bytes / kCacheLineBytes,
                                                 divide_up(strip_count_, 2))};
    const bool is_last = groups.end() == weight.groups();
    const int64_t used = std::min<int64_t>(kPairPanelWidth, weight.columns - column);
    const Results results = convolution_.results.from(0, column);
    const bool finishes_itself =
        is_last && !kernels_.uses_tiles && used == kPairPanelWidth && results.finish.is_simple();
    block.out_stride = results.stride;
    if (finishes_itself) block.finish = &results.finish;
    const auto strip_at = [&](int64_t index) {
      if (index == strip_count_) return Strip();
      auto [strip, first_pixel] = strips_[index];
      const Results own = results.from(first_pixel, 0);
      return is_last ? Strip{strip.left, strip.rows, own.out, own.addend} : strip;
    };
    for (int64_t first = 0; first < strip_count_; first += 2) {
      const int64_t count = std::min<int64_t>(2, strip_count_ - first);
      block.strips[0] = strip_at(first);
      block.strips[1] = strip_at(first + 1);
      kernels_.multiply(block);
      for (int64_t i = 0; i < count && is_last && !finishes_itself; ++i) {
        store_results({block.sums + i * kStripSums, block.strips[i].rows, used, kPairPanelWidth},
                      results.from(strips_[first + i].first_pixel, 0));
      }
      block.upcoming += groups.count * block.lines_per_group * kCacheLineBytes;
      // A single block along the depth needs no sums kept, so they stay in L1.
      if (block.accumulates || !is_last) block.sums += 2 * kStripSums;
    }
  }

  const NarrowConvolution& convolution_;
  const ConvolutionShape& shape_;
  const PairKernels& kernels_;
  const int64_t plane_;  // Among those of all images.
  const Patch patch_;
  const int64_t channel_groups_;
  const int64_t row_stride_;
  const int64_t strips_per_row_;
  const int64_t strip_count_;
  const int64_t group_stride_;
  const Scratch<BFloat16> left_;
  const Scratch<int64_t> offsets_;
  const Scratch<PlacedStrip> strips_;
};

}  // namespace

void convolve_in_pairs(const NarrowConvolution& convolution, const PairKernels& kernels) {
  const ConvolutionShape& shape = convolution.shape;
  const int64_t pixel_bytes = round_up(shape.inputs, kWeightGroup) * sizeof(BFloat16) *
                              shape.depth.taps * std::min(shape.height.stride, shape.height.taps) *
                              std::min(shape.width.stride, shape.width.taps);
  const int64_t most_pixels =
      std::clamp(os::l2_cache_bytes() / 2 / pixel_bytes, kLeastBandPixels, kMostBandPixels);
  const int64_t band_width = even_block(shape.width.output, most_pixels, kBlockRows);
  const int64_t band_height =
      even_block(shape.height.output, std::max<int64_t>(most_pixels / shape.width.output, 1));
  const int64_t across = divide_up(shape.width.output, band_width);
  const int64_t down = divide_up(shape.height.output, band_height);

  const Workload work{.batch = shape.batch * shape.depth.output * down * across,
                      .rows = band_height * band_width,
                      .columns = shape.outputs,
                      .depth = convolution.weight.depth,
                      .row_unit = band_height > 1 ? band_width : kBlockRows,
                      .column_unit = kPairPanelWidth,
                      .left_cost = kRoundingCost};
  for_each_share(work, [&](const Share& share) {
    Interval rows{0, 1};
    Interval pixels = share.rows;
    if (band_height > 1) {
      rows = {share.rows.first / band_width, share.rows.count / band_width};
      pixels = {0, band_width};
    }
    rows.first += share.item / across % down * band_height;
    pixels.first += share.item % across * band_width;
    rows.count = std::min(rows.count, shape.height.output - rows.first);
    pixels.count = std::min(pixels.count, shape.width.output - pixels.first);
    if (rows.count <= 0 || pixels.count <= 0) return;
    const Band band(convolution, kernels, share.item / across / down, rows, pixels);
    kernels.with_registers([&] { band.multiply(share.columns); });
  });
}

}  // namespace rush::cpu
