// Pooling boxes of a feature map to a fixed size.

#include <cfloat>

#include "backends/cuda/device/atomics.cuh"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/images/atomic_sums.h"
#include "backends/cuda/images/channels.cuh"
#include "backends/cuda/runtime/faults.cuh"
#include "backends/cuda/runtime/launch.h"
#include "kernels/_roi_align_backward.h"
#include "kernels/torchvision_roi_align.h"
#include "kernels/torchvision_roi_pool.h"
#include "ops/vision/box_geometry.h"

namespace rush::cuda_backend {
namespace {

struct Regions {
  Regions(const TensorBase& map, const TensorBase& rois, double scale, const TensorBase& pooled)
      : map(map, 2),
        rois(rois, 0),
        pooled(pooled, 2),
        scale(scale),
        no_such_image(fault_sink(FaultKind::Error, "box {} is on image {}, but the batch has {}")),
        too_far(
            fault_sink(FaultKind::Error,
                       "box {} has an edge that is no number, or beyond the limit of {} pixels")) {}

  ImageView map;
  ImageView rois;
  // Its images are the boxes.
  ImageView pooled;
  double scale;
  FaultSink no_such_image;
  FaultSink too_far;
};

// A box in pixels of the map, and where a site's channels of its image start.
template <class T>
struct Region {
  bool is_valid;
  int64_t plane;
  Box<T> box;
};

template <class T>
__device__ Region<T> region_of(const Regions& regions, const Site& site) {
  const auto field = [&](int i) {
    return read_one<T>(regions.rois,
                       site.image * regions.rois.image_stride + i * regions.rois.channel_stride);
  };
  const T image = field(0);
  if (!(image > -1 && image < static_cast<T>(regions.map.batch))) {
    report_fault(regions.no_such_image, site.image, truncate<int64_t>(image), regions.map.batch);
    return {};
  }
  T edges[4];
  bool is_near = true;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    edges[i] = field(i + 1) * static_cast<T>(regions.scale);
    is_near &= fabs(edges[i]) <= static_cast<T>(kFurthestBoxEdge);
  }
  if (!is_near) report_fault(regions.too_far, site.image, kFurthestBoxEdge);
  return {is_near,
          static_cast<int64_t>(image) * regions.map.image_stride +
              site.channel * regions.map.channel_stride,
          {edges[0], edges[1], edges[2], edges[3]}};
}

struct Alignment {
  int sampling_ratio;
  bool aligned;
};

// One side of one bin. Samples between the same two pixels are joined, and those outside the map
// are skipped by a search, so that the map's size bounds the work on a large box.
template <class T>
class BinSide {
 public:
  __device__ BinSide(const AlignedBins<T>& bins, int bin, int extent)
      : bins_(bins), bin_(bin), extent_(extent) {
    const auto count = static_cast<int>(extent > 0 ? bins.samples() : 0);
    const auto is_past = [&](int sample, bool far_edge) {
      const T position = bins.position(bin, sample);
      if (bins.is_reversed()) return far_edge ? position < -1 : position <= static_cast<T>(extent);
      return far_edge ? position > static_cast<T>(extent) : position >= -1;
    };
    first_ = first_where(0, count, [&](int sample) { return is_past(sample, false); });
    end_ = first_where(first_, count, [&](int sample) { return is_past(sample, true); });
  }

  // Calls `body(pixel, weight)` for the pixels that count, up to twice for each.
  template <class Body>
  __device__ __forceinline__ void for_each(const Body& body) const {
#pragma unroll 1
    for (int sample = first_; sample < end_;) {
      auto shares = shares_of(sample);
#pragma unroll 1
      while (++sample < end_) {
        const auto next = shares_of(sample);
        if (next.below != shares.below) break;
        shares.of_below += next.of_below;
        shares.of_above += next.of_above;
      }
#pragma unroll 1
      for (int side = 0; side < 2; ++side) {
        const T weight = side == 0 ? shares.of_below : shares.of_above;
        if (weight != 0) body(static_cast<int>(side == 0 ? shares.below : shares.above), weight);
      }
    }
  }

 private:
  __device__ typename AlignedBins<T>::Shares shares_of(int sample) const {
    return bins_.shares_at(bins_.position(bin_, sample), extent_);
  }

  AlignedBins<T> bins_;
  int bin_;
  int extent_;
  int first_;
  int end_;
};

// Calls `body(offset, weight)` for the pixels of the map that count in a site's bin.
template <class T, class Body>
__device__ __forceinline__ void for_each_pixel(const Regions& regions, Alignment alignment,
                                               const Site& site, const Body& body) {
  const Region<T> region = region_of<T>(regions, site);
  if (!region.is_valid) return;
  const auto side = [&](int axis, T low, T high) {
    const AlignedBins<T> bins(low, high, regions.pooled.extents[axis], alignment.sampling_ratio,
                              alignment.aligned);
    return BinSide<T>(bins, site.pixel[axis], regions.map.extents[axis]);
  };
  const BinSide<T> columns = side(2, region.box.left, region.box.right);
  side(1, region.box.top, region.box.bottom).for_each([&](int y, T row_weight) {
    columns.for_each([&](int x, T column_weight) {
      body(region.plane + regions.map.pixel_offset(0, y, x), row_weight * column_weight);
    });
  });
}

template <class Channels>
__global__ void align_regions(const __grid_constant__ Regions regions, Alignment alignment,
                              SiteMap sites) {
  using T = typename Channels::Value;
  for (const int64_t item : ThreadItems(sites.count())) {
    const Site site = sites(item);
    typename Channels::Values sums{};
    for_each_pixel<T>(regions, alignment, site, [&](int64_t offset, T weight) {
      add_scaled(sums, weight, Channels::read(regions.map, offset, site.channel_count));
    });
    Channels::write(regions.pooled, regions.pooled.offset(site), site.channel_count, sums);
  }
}

template <class Channels>
__global__ void spread_regions(const __grid_constant__ Regions regions, Alignment alignment,
                               SiteMap sites) {
  using T = typename Channels::Value;
  for (const int64_t item : ThreadItems(sites.count())) {
    const Site site = sites(item);
    const auto values =
        Channels::read(regions.pooled, regions.pooled.offset(site), site.channel_count);
    for_each_pixel<T>(regions, alignment, site, [&](int64_t offset, T weight) {
      T* const target = static_cast<T*>(regions.map.data) + offset;
#pragma unroll
      for (int i = 0; i < Channels::kCount; ++i) {
        if (i >= site.channel_count) continue;
        atomic_add(target + i * regions.map.channel_stride, weight * values[i]);
      }
    });
  }
}

template <class Channels>
__global__ void pool_regions(const __grid_constant__ Regions regions, SiteMap sites,
                             ImageView indices) {
  using T = typename Channels::Value;
  const auto& [map, rois, pooled, scale, no_such_image, too_far] = regions;
  for (const int64_t item : ThreadItems(sites.count())) {
    const Site site = sites(item);
    const Region<T> region = region_of<T>(regions, site);
    BinPixels rows{};
    BinPixels columns{};
    if (region.is_valid) {
      const Box<T>& box = region.box;
      rows = pixels_of_bin(box.top, box.bottom, site.pixel[1], pooled.extents[1], map.extents[1]);
      columns =
          pixels_of_bin(box.left, box.right, site.pixel[2], pooled.extents[2], map.extents[2]);
    }
    typename Channels::Values largest;
    Pack<int, Channels::kCount> places;
#pragma unroll
    for (int i = 0; i < Channels::kCount; ++i) {
      largest[i] = rows.first < rows.end && columns.first < columns.end ? -FLT_MAX : 0;
      places[i] = -1;
    }
#pragma unroll 1
    for (auto y = static_cast<int>(rows.first); y < rows.end; ++y) {
#pragma unroll 1
      for (auto x = static_cast<int>(columns.first); x < columns.end; ++x) {
        const auto values =
            Channels::read(map, region.plane + map.pixel_offset(0, y, x), site.channel_count);
#pragma unroll
        for (int i = 0; i < Channels::kCount; ++i) {
          if (!(values[i] > largest[i])) continue;
          largest[i] = values[i];
          places[i] = y * map.extents[2] + x;
        }
      }
    }
    Channels::write(pooled, pooled.offset(site), site.channel_count, largest);
    Channels::write_as(indices, indices.offset(site), site.channel_count, places);
  }
}

Alignment alignment_of(int64_t sampling_ratio, bool aligned) {
  return {sampling_ratio > 0 ? static_cast<int>(sampling_ratio) : 0, aligned};
}

void roi_align(const TensorBase& input, const TensorBase& rois, double spatial_scale,
               int64_t /*pooled_height*/, int64_t /*pooled_width*/, int64_t sampling_ratio,
               bool aligned, const TensorBase& result) {
  const Regions regions(input, rois, spatial_scale, result);
  visit_strided_channels(input.dtype(), [&]<class Channels>() {
    const SiteMap sites(regions.pooled, Channels::kCount);
    launch(align_regions<Channels>, grid_stride_geometry(sites.count()), regions,
           alignment_of(sampling_ratio, aligned), sites);
  });
}

void roi_align_backward(const TensorBase& values, const TensorBase& rois,
                        IntArrayRef /*input_sizes*/, double spatial_scale, int64_t sampling_ratio,
                        bool aligned, const TensorBase& result) {
  if (result.numel() == 0) return;
  visit_strided_channels(values.dtype(), [&]<class Channels>() {
    const AtomicSums sums(result, dtype_of<typename Channels::Value>());
    const Regions regions(sums.tensor(), rois, spatial_scale, values);
    const SiteMap sites(regions.pooled, Channels::kCount);
    launch(spread_regions<Channels>, grid_stride_geometry(sites.count()), regions,
           alignment_of(sampling_ratio, aligned), sites);
    sums.commit();
  });
}

void roi_pool(const TensorBase& input, const TensorBase& rois, double spatial_scale,
              int64_t /*pooled_height*/, int64_t /*pooled_width*/, const TensorBase& result,
              const TensorBase& indices) {
  const Regions regions(input, rois, spatial_scale, result);
  visit_strided_channels(input.dtype(), [&]<class Channels>() {
    const SiteMap sites(regions.pooled, Channels::kCount);
    launch(pool_regions<Channels>, grid_stride_geometry(sites.count()), regions, sites,
           ImageView(indices, 2));
  });
}

}  // namespace

void register_region_kernels() {
  kernels::torchvision_roi_align.set(kCUDA, roi_align);
  kernels::_roi_align_backward.set(kCUDA, roi_align_backward);
  kernels::torchvision_roi_pool.set(kCUDA, roi_pool);
}

}  // namespace rush::cuda_backend
