// The way back from pooled elements to the pixels that they came from.

#include "backends/cuda/device/atomics.cuh"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/device/visit.h"
#include "backends/cuda/images/channels.cuh"
#include "backends/cuda/pooling/pool.h"
#include "backends/cuda/runtime/faults.cuh"
#include "backends/cuda/runtime/launch.h"

namespace rush::cuda_backend {
namespace {

template <class Channels>
__global__ void gather_from_maxima(const __grid_constant__ PoolProblem problem, SiteMap sites) {
  const auto& [images, pooled, indices, axes, count_padding, divisor] = problem;
  for (const int64_t item : ThreadItems(sites.count())) {
    const Site site = sites(item);
    const int pixel = site.pixel[1] * images.extents[2] + site.pixel[2];
    const PoolAxis::Range rows = axes[1].places_over(site.pixel[1]);
    const PoolAxis::Range columns = axes[2].places_over(site.pixel[2]);
    typename Channels::Values sums{};
#pragma unroll 1
    for (int y = rows.first; y < rows.end; ++y) {
#pragma unroll 1
      for (int x = columns.first; x < columns.end; ++x) {
        const auto winners = Channels::template read_as<int>(
            indices, indices.plane_offset(site) + indices.pixel_offset(0, y, x),
            site.channel_count);
        const auto terms = Channels::read(
            pooled, pooled.plane_offset(site) + pooled.pixel_offset(0, y, x), site.channel_count);
#pragma unroll
        for (int i = 0; i < Channels::kCount; ++i) {
          if (winners[i] == pixel) sums[i] += terms[i];
        }
      }
    }
    Channels::write(images, images.offset(site), site.channel_count, sums);
  }
}

template <class Channels>
__global__ void gather_from_averages(const __grid_constant__ PoolProblem problem, SiteMap sites) {
  using Value = typename Channels::Value;
  const auto& [images, pooled, indices, axes, count_padding, divisor] = problem;
  for (const int64_t item : ThreadItems(sites.count())) {
    const Site site = sites(item);
    const PoolAxis::Range planes = axes[0].places_over(site.pixel[0]);
    const PoolAxis::Range rows = axes[1].places_over(site.pixel[1]);
    const PoolAxis::Range columns = axes[2].places_over(site.pixel[2]);
    typename Channels::Values sums{};
#pragma unroll 1
    for (int z = planes.first; z < planes.end; ++z) {
      const auto depth = static_cast<Value>(axes[0].span(z, count_padding).divisor);
#pragma unroll 1
      for (int y = rows.first; y < rows.end; ++y) {
        const Value height = depth * static_cast<Value>(axes[1].span(y, count_padding).divisor);
#pragma unroll 1
        for (int x = columns.first; x < columns.end; ++x) {
          const Value volume = height * static_cast<Value>(axes[2].span(x, count_padding).divisor);
          const int64_t offset = pooled.plane_offset(site) + pooled.pixel_offset(z, y, x);
          add_scaled(sums, 1 / (divisor != 0 ? static_cast<Value>(divisor) : volume),
                     Channels::read(pooled, offset, site.channel_count));
        }
      }
    }
    Channels::write(images, images.offset(site), site.channel_count, sums);
  }
}

// The pixels of a channel of `images` are `pixel_stride` apart.
template <class T>
__global__ void place_values(const __grid_constant__ PoolProblem problem, SiteMap sites,
                             int64_t pixel_stride, bool adds, FaultSink outside) {
  const auto& [images, pooled, indices, axes, count_padding, divisor] = problem;
  for (const int64_t item : ThreadItems(sites.count())) {
    const Site site = sites(item);
    const int64_t index = static_cast<const int64_t*>(indices.data)[indices.offset(site)];
    if (index < 0 || index >= images.pixels()) {
      report_fault(outside, index, images.pixels());
      continue;
    }
    const T value = static_cast<const T*>(pooled.data)[pooled.offset(site)];
    T* const target =
        static_cast<T*>(images.data) + images.plane_offset(site) + index * pixel_stride;
    if (adds) {
      atomic_add(target, value);
    } else {
      *target = value;
    }
  }
}

}  // namespace

void route_to_maxima(const PoolProblem& problem) {
  visit_channels({&problem.images, &problem.pooled, &problem.indices}, [&]<class Channels>() {
    const SiteMap sites(problem.images, Channels::kCount);
    launch(gather_from_maxima<Channels>, grid_stride_geometry(sites.count()), problem, sites);
  });
}

void spread_averages(const PoolProblem& problem) {
  visit_channels({&problem.images, &problem.pooled}, [&]<class Channels>() {
    const SiteMap sites(problem.images, Channels::kCount);
    launch(gather_from_averages<Channels>, grid_stride_geometry(sites.count()), problem, sites);
  });
}

void place_at_indices(const PoolProblem& problem, bool adds) {
  const ImageView& images = problem.images;
  const SiteMap sites(problem.pooled, 1);
  const FaultSink outside =
      fault_sink(FaultKind::Error, "the index {} is outside the {} pixels of a channel");
  visit_float_types(images.dtype, [&]<class T>() {
    launch(place_values<T>, grid_stride_geometry(sites.count()), problem, sites,
           images.channel_stride == 1 ? images.channels : 1, adds, outside);
  });
}

}  // namespace rush::cuda_backend
