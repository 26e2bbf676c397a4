// Pooling boxes of a feature map to a fixed size. The map is read channels-last, so that the
// innermost loops run along channels.

#include <algorithm>
#include <cmath>
#include <limits>

#include <rushlight/parallel.h>

#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/staged.h"
#include "core/check.h"
#include "kernels/_roi_align_backward.h"
#include "kernels/torchvision_roi_align.h"
#include "kernels/torchvision_roi_pool.h"
#include "ops/vision/box_geometry.h"

namespace rush::cpu {
namespace {

// A box in pixels of the feature map, and where the image that it lies on starts.
template <class T>
struct Region {
  int64_t image;
  T left;
  T top;
  T right;
  T bottom;
};

template <class T>
class Regions {
 public:
  Regions(const TensorBase& input, const TensorBase& rois, double scale)
      : batch_(input.size(0)),
        image_size_(checked_numel(input.sizes().slice(1))),
        scale_(static_cast<T>(scale)),
        rows_(rois, dtype_of<T>()) {}

  Region<T> operator[](int64_t index) const {
    const T* const row = rows_.data<T>() + 5 * index;
    check(row[0] > -1 && row[0] < static_cast<double>(batch_),
          "box {} is on image {}, but the batch has {}", index, row[0], batch_);
    for (int i = 1; i < 5; ++i) {
      check(std::abs(row[i] * scale_) <= kFurthestBoxEdge,
            "box {} has an edge at {} pixels, but the limit is {}", index, row[i] * scale_,
            kFurthestBoxEdge);
    }
    return {static_cast<int64_t>(row[0]) * image_size_, row[1] * scale_, row[2] * scale_,
            row[3] * scale_, row[4] * scale_};
  }

 private:
  int64_t batch_;
  int64_t image_size_;
  T scale_;
  StagedInput rows_;
};

// The weights along one side of a box. Each pixel is read once, and not for each sample beside it.
template <class T>
class BinWeights {
 public:
  BinWeights(int64_t bins, int64_t extent, int64_t sampling_ratio, bool aligned)
      : extent_(extent),
        sampling_ratio_(sampling_ratio),
        aligned_(aligned),
        weights_(checked_numel({bins, extent})),
        used_(bins) {}

  void cover(T low, T high) {
    const AlignedBins<T> bins(low, high, std::ssize(used_), sampling_ratio_, aligned_);
    std::fill(weights_.begin(), weights_.end(), 0);
    for (size_t bin = 0; bin < used_.size(); ++bin) {
      T* const weights = &weights_[bin * extent_];
      int64_t first = extent_;
      int64_t end = 0;
      for (int64_t i = 0; i < bins.samples() && extent_ > 0; ++i) {
        const T position = bins.position(static_cast<int64_t>(bin), i);
        if (position < -1 || position > static_cast<T>(extent_)) continue;
        const auto shares = bins.shares_at(position, extent_);
        weights[shares.below] += shares.of_below;
        weights[shares.above] += shares.of_above;
        first = std::min(first, shares.below);
        end = std::max(end, shares.above + 1);
      }
      used_[bin] = {first, end - first};
    }
  }

  // Calls `body(pixel, weight)` for the pixels that count in `bin`.
  template <class Body>
  void for_each(int64_t bin, const Body& body) const {
    for (int64_t pixel = used_[bin].first; pixel < used_[bin].end(); ++pixel) {
      if (const T weight = weights_[bin * extent_ + pixel]; weight != 0) body(pixel, weight);
    }
  }

 private:
  int64_t extent_;
  int64_t sampling_ratio_;
  bool aligned_;
  Scratch<T> weights_;
  Scratch<Interval> used_;
};

struct Alignment {
  const TensorBase& rois;
  double spatial_scale;
  int64_t sampling_ratio;
  bool aligned;
};

// Calls `body(bin, pixel, weight)` for each pixel that counts in a bin of some boxes, with the
// offsets of both in `pooled` and `map`, which are channels-last.
template <class T, class Body>
void for_each_sample(const Alignment& alignment, const Regions<T>& regions, Interval boxes,
                     const TensorBase& map, const TensorBase& pooled, const Body& body) {
  const int64_t channels = map.size(1);
  const int64_t row_size = map.size(3) * channels;
  const int64_t height = pooled.size(2);
  const int64_t width = pooled.size(3);
  BinWeights<T> rows(height, map.size(2), alignment.sampling_ratio, alignment.aligned);
  BinWeights<T> columns(width, map.size(3), alignment.sampling_ratio, alignment.aligned);
  for (int64_t box = boxes.first; box < boxes.end(); ++box) {
    const Region<T> region = regions[box];
    rows.cover(region.top, region.bottom);
    columns.cover(region.left, region.right);
    for (int64_t bin = 0; bin < height * width; ++bin) {
      const int64_t start = (box * height * width + bin) * channels;
      rows.for_each(bin / width, [&](int64_t y, T row_weight) {
        columns.for_each(bin % width, [&](int64_t x, T column_weight) {
          body(start, region.image + y * row_size + x * channels, row_weight * column_weight);
        });
      });
    }
  }
}

template <class T>
void add_scaled(const T* source, T weight, T* __restrict target, int64_t count) {
  for (int64_t i = 0; i < count; ++i) target[i] += weight * source[i];
}

template <class T>
void align_regions(const TensorBase& input, const Alignment& alignment, const TensorBase& result) {
  const Regions<T> regions(input, alignment.rois, alignment.spatial_scale);
  const StagedInput images(input, dtype_of<T>(), MemoryFormat::ChannelsLast);
  const StagedOutput output(result, dtype_of<T>(), MemoryFormat::ChannelsLast);
  const int64_t channels = input.size(1);
  const int64_t size = result.numel() / result.size(0);
  parallel_for(0, result.size(0), grain_for(4 * size), [&](int64_t first, int64_t end) {
    for (int64_t box = first; box < end; ++box) {
      std::fill_n(output.data<T>() + box * size, size, 0);
      for_each_sample(
          alignment, regions, {box, 1}, input, result, [&](int64_t bin, int64_t pixel, T weight) {
            add_scaled(images.data<T>() + pixel, weight, output.data<T>() + bin, channels);
          });
    }
  });
  output.commit();
}

// Boxes overlap, so each thread takes some channels of all of them.
template <class T>
void spread_regions(const TensorBase& values, const Alignment& alignment,
                    const TensorBase& result) {
  constexpr int64_t kChannelsTogether = 64;
  const Regions<T> regions(result, alignment.rois, alignment.spatial_scale);
  const StagedInput bins(values, dtype_of<T>(), MemoryFormat::ChannelsLast);
  const StagedOutput images(result, dtype_of<T>(), MemoryFormat::ChannelsLast);
  std::fill_n(images.data<T>(), result.numel(), 0);
  if (values.numel() > 0) {
    parallel_for(0, result.size(1), kChannelsTogether, [&](int64_t first, int64_t end) {
      for_each_sample(alignment, regions, {0, values.size(0)}, result, values,
                      [&](int64_t bin, int64_t pixel, T weight) {
                        add_scaled(bins.data<T>() + bin + first, weight,
                                   images.data<T>() + pixel + first, end - first);
                      });
    });
  }
  images.commit();
}

void roi_align(const TensorBase& input, const TensorBase& rois, double spatial_scale,
               int64_t /*pooled_height*/, int64_t /*pooled_width*/, int64_t sampling_ratio,
               bool aligned, const TensorBase& result) {
  if (result.numel() == 0) return;
  const auto align = input.dtype() == kDouble ? align_regions<double> : align_regions<float>;
  align(input, {rois, spatial_scale, sampling_ratio, aligned}, result);
}

void roi_align_backward(const TensorBase& values, const TensorBase& rois,
                        IntArrayRef /*input_sizes*/, double spatial_scale, int64_t sampling_ratio,
                        bool aligned, const TensorBase& result) {
  if (result.numel() == 0) return;
  const auto spread = values.dtype() == kDouble ? spread_regions<double> : spread_regions<float>;
  spread(values, {rois, spatial_scale, sampling_ratio, aligned}, result);
}

template <class T>
void pool_regions(const TensorBase& input, const TensorBase& rois, double spatial_scale,
                  const TensorBase& result, const TensorBase& indices) {
  const Regions<T> regions(input, rois, spatial_scale);
  const StagedInput images(input, dtype_of<T>(), MemoryFormat::ChannelsLast);
  const StagedOutput output(result, dtype_of<T>(), MemoryFormat::ChannelsLast);
  const StagedOutput places(indices, kInt, MemoryFormat::ChannelsLast);
  const int64_t channels = input.size(1);
  const int64_t height = result.size(2);
  const int64_t width = result.size(3);
  parallel_for(
      0, rois.size(0) * height * width, grain_for(4 * channels), [&](int64_t first, int64_t end) {
        for (int64_t bin = first; bin < end; ++bin) {
          const Region<T> region = regions[bin / width / height];
          const BinPixels rows =
              pixels_of_bin(region.top, region.bottom, bin / width % height, height, input.size(2));
          const BinPixels columns =
              pixels_of_bin(region.left, region.right, bin % width, width, input.size(3));
          T* const largest = output.data<T>() + bin * channels;
          int32_t* const place = places.data<int32_t>() + bin * channels;
          std::fill_n(largest, channels,
                      rows.first < rows.end && columns.first < columns.end
                          ? std::numeric_limits<float>::lowest()
                          : 0);
          std::fill_n(place, channels, -1);
          for (int64_t y = rows.first; y < rows.end; ++y) {
            for (int64_t x = columns.first; x < columns.end; ++x) {
              const auto pixel = static_cast<int32_t>(y * input.size(3) + x);
              const T* const values = images.data<T>() + region.image + pixel * channels;
              for (int64_t c = 0; c < channels; ++c) {
                place[c] = values[c] > largest[c] ? pixel : place[c];
                largest[c] = std::max(largest[c], values[c]);
              }
            }
          }
        }
      });
  output.commit();
  places.commit();
}

void roi_pool(const TensorBase& input, const TensorBase& rois, double spatial_scale,
              int64_t /*pooled_height*/, int64_t /*pooled_width*/, const TensorBase& result,
              const TensorBase& indices) {
  if (result.numel() == 0) return;
  const auto pool = input.dtype() == kDouble ? pool_regions<double> : pool_regions<float>;
  pool(input, rois, spatial_scale, result, indices);
}

}  // namespace

void register_region_kernels() {
  kernels::torchvision_roi_align.set(kCPU, roi_align);
  kernels::_roi_align_backward.set(kCPU, roi_align_backward);
  kernels::torchvision_roi_pool.set(kCPU, roi_pool);
}

}  // namespace rush::cpu
