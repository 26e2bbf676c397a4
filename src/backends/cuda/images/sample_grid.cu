// Sampling at the points of a grid, its transpose, and its gradient for the grid.

#include <algorithm>

#include "backends/cuda/device/atomics.cuh"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/images/atomic_sums.h"
#include "backends/cuda/images/channels.cuh"
#include "backends/cuda/images/grid_axis.cuh"
#include "backends/cuda/runtime/launch.h"
#include "kernels/_grid_gradient.h"
#include "kernels/_sample_grid.h"
#include "kernels/_spread_over_grid.h"
#include "kernels/grid_sampler_2d.h"
#include "kernels/grid_sampler_3d.h"

namespace rush::cuda_backend {
namespace {

struct Sampling {
  ImageView pixels;
  ImageView samples;
  // Its channels are the coordinates, the width's first.
  ImageView grid;
  GridModes modes;
  // How often the weights along each axis are differentiated.
  int orders[kImageAxes];
};

struct GridTap {
  int of[kImageAxes];
};

template <class T>
class Point {
 public:
  __device__ Point(const Sampling& sampling, const Site& site) : sampling_(sampling) {
    const ImageView& grid = sampling.grid;
    const int64_t start = site.image * grid.image_stride +
                          grid.pixel_offset(site.pixel[0], site.pixel[1], site.pixel[2]);
#pragma unroll
    for (int axis = 0; axis < kImageAxes; ++axis) {
      const int coordinate = kImageAxes - 1 - axis;
      if (coordinate >= grid.channels) continue;
      axes_[axis] = GridAxis<T>(sampling.modes, sampling.pixels.extents[axis],
                                read_one<T>(grid, start + coordinate * grid.channel_stride));
    }
  }

  // Calls `body(tap, offset, is_inside)`, with the tap's offset within a channel.
  template <class Body>
  __device__ __forceinline__ void for_each_tap(const Body& body) const {
#pragma unroll 1
    for (int i = 0; i < axes_[0].count(); ++i) {
      const int z = axes_[0].pixel(i);
#pragma unroll 1
      for (int j = 0; j < axes_[1].count(); ++j) {
        const int y = axes_[1].pixel(j);
#pragma unroll 1
        for (int k = 0; k < axes_[2].count(); ++k) {
          const int x = axes_[2].pixel(k);
          body(GridTap{{i, j, k}}, sampling_.pixels.pixel_offset(z, y, x), (z | y | x) >= 0);
        }
      }
    }
  }

  // Differentiated once more along `further`, if that is an axis.
  __device__ T weight(const GridTap& tap, int further = -1) const {
    T product = 1;
#pragma unroll
    for (int axis = 0; axis < kImageAxes; ++axis) {
      product *= axes_[axis].weight(tap.of[axis], sampling_.orders[axis] + (axis == further));
    }
    return product;
  }

 private:
  const Sampling& sampling_;
  GridAxis<T> axes_[kImageAxes];
};

// A tap outside still counts, as 0: a coordinate that is no number must give none.
template <class Channels>
__global__ void sample_points(const __grid_constant__ Sampling sampling, SiteMap sites) {
  const ImageView& pixels = sampling.pixels;
  for (const int64_t item : ThreadItems(sites.count())) {
    const Site site = sites(item);
    const Point<typename Channels::Value> point(sampling, site);
    typename Channels::Values sums{};
    point.for_each_tap([&](const GridTap& tap, int64_t offset, bool is_inside) {
      add_scaled(sums, point.weight(tap),
                 Channels::read(pixels, pixels.plane_offset(site) + offset,
                                is_inside ? site.channel_count : 0));
    });
    Channels::write(sampling.samples, sampling.samples.offset(site), site.channel_count, sums);
  }
}

template <class Channels>
__global__ void spread_points(const __grid_constant__ Sampling sampling, SiteMap sites) {
  using T = typename Channels::Value;
  const ImageView& pixels = sampling.pixels;
  for (const int64_t item : ThreadItems(sites.count())) {
    const Site site = sites(item);
    const Point<T> point(sampling, site);
    const auto values =
        Channels::read(sampling.samples, sampling.samples.offset(site), site.channel_count);
    point.for_each_tap([&](const GridTap& tap, int64_t offset, bool is_inside) {
      if (!is_inside) return;
      const T weight = point.weight(tap);
      T* const target = static_cast<T*>(pixels.data) + pixels.plane_offset(site) + offset;
#pragma unroll
      for (int i = 0; i < Channels::kCount; ++i) {
        if (i < site.channel_count)
          atomic_add(target + i * pixels.channel_stride, weight * values[i]);
      }
    });
  }
}

// A site is a point with all its coordinates. The samples are the factors of a sum.
template <class T>
__global__ void differentiate_points(const __grid_constant__ Sampling sampling, SiteMap sites,
                                     ImageView result) {
  const ImageView& pixels = sampling.pixels;
  const ImageView& factors = sampling.samples;
  for (const int64_t item : ThreadItems(sites.count())) {
    const Site site = sites(item);
    const Point<T> point(sampling, site);
    T slopes[kImageAxes] = {};
    point.for_each_tap([&](const GridTap& tap, int64_t offset, bool is_inside) {
      T sum = 0;
#pragma unroll 2
      for (int64_t channel = 0; channel < pixels.channels; ++channel) {
        const int64_t at = pixels.plane_offset(site) + channel * pixels.channel_stride + offset;
        sum += (is_inside ? read_one<T>(pixels, at) : 0) *
               read_one<T>(factors, factors.offset(site) + channel * factors.channel_stride);
      }
#pragma unroll
      for (int axis = 0; axis < kImageAxes; ++axis) slopes[axis] += point.weight(tap, axis) * sum;
    });
#pragma unroll
    for (int coordinate = 0; coordinate < kImageAxes; ++coordinate) {
      if (coordinate >= result.channels) continue;
      write_one(result, result.offset(site) + coordinate * result.channel_stride,
                slopes[kImageAxes - 1 - coordinate]);
    }
  }
}

ImageView view_of_grid(const TensorBase& grid) {
  DimVector sizes{grid.size(0), grid.size(-1)};
  DimVector strides{grid.stride(0), grid.stride(-1)};
  sizes.append(grid.sizes().slice(1, grid.dim() - 2));
  strides.append(grid.strides().slice(1, grid.dim() - 2));
  return {make_view(grid, {sizes, strides, grid.storage_offset(), grid.dtype()}), grid.dim() - 2};
}

struct GridArguments {
  const TensorBase& grid;
  int64_t interpolation;
  int64_t padding;
  int64_t units;
  IntArrayRef by;

  Sampling between(const TensorBase& pixels, const TensorBase& samples) const {
    const int64_t rank = grid.dim() - 2;
    Sampling sampling{ImageView(pixels, rank),
                      ImageView(samples, rank),
                      view_of_grid(grid),
                      {static_cast<GridInterpolation>(interpolation),
                       static_cast<GridPadding>(padding), static_cast<GridUnits>(units)}};
    for (const int64_t coordinate : by) ++sampling.orders[kImageAxes - 1 - coordinate];
    return sampling;
  }
};

// Beyond 2^24, float32 no longer tells neighbouring pixels apart.
template <class Body>
void visit_precision(const TensorBase& pixels, const Body& body) {
  const IntArrayRef extents = pixels.sizes().slice(2);
  const bool fits_float = *std::max_element(extents.begin(), extents.end()) <= 1 << 24;
  visit_strided_channels(fits_float ? pixels.dtype() : kDouble, body);
}

void sample(const TensorBase& input, const TensorBase& grid, int64_t interpolation, int64_t padding,
            int64_t units, IntArrayRef by, const TensorBase& result) {
  const Sampling sampling =
      GridArguments{grid, interpolation, padding, units, by}.between(input, result);
  visit_precision(input, [&]<class Channels>() {
    const SiteMap sites(sampling.samples, Channels::kCount);
    launch(sample_points<Channels>, grid_stride_geometry(sites.count()), sampling, sites);
  });
}

void grid_sampler(const TensorBase& input, const TensorBase& grid, int64_t interpolation_mode,
                  int64_t padding_mode, bool align_corners, const TensorBase& result) {
  sample(input, grid, interpolation_mode, padding_mode,
         static_cast<int64_t>(grid_units(align_corners)), {}, result);
}

void spread(const TensorBase& values, const TensorBase& grid, IntArrayRef /*extents*/,
            int64_t interpolation, int64_t padding, int64_t units, IntArrayRef by,
            const TensorBase& result) {
  if (result.numel() == 0) return;
  visit_precision(result, [&]<class Channels>() {
    const AtomicSums sums(result, dtype_of<typename Channels::Value>());
    const Sampling sampling =
        GridArguments{grid, interpolation, padding, units, by}.between(sums.tensor(), values);
    const SiteMap sites(sampling.samples, Channels::kCount);
    launch(spread_points<Channels>, grid_stride_geometry(sites.count()), sampling, sites);
    sums.commit();
  });
}

void grid_gradient(const TensorBase& values, const TensorBase& input, const TensorBase& grid,
                   int64_t interpolation, int64_t padding, int64_t units, IntArrayRef by,
                   const TensorBase& result) {
  const Sampling sampling =
      GridArguments{grid, interpolation, padding, units, by}.between(input, values);
  const ImageView slopes = view_of_grid(result);
  const SiteMap sites(slopes, kImageAxes);
  visit_precision(input, [&]<class Channels>() {
    launch(differentiate_points<typename Channels::Value>, grid_stride_geometry(sites.count()),
           sampling, sites, slopes);
  });
}

}  // namespace

void register_sampling_kernels() {
  kernels::grid_sampler_2d.set(kCUDA, grid_sampler);
  kernels::grid_sampler_3d.set(kCUDA, grid_sampler);
  kernels::_sample_grid.set(kCUDA, sample);
  kernels::_grid_gradient.set(kCUDA, grid_gradient);
  kernels::_spread_over_grid.set(kCUDA, spread);
}

}  // namespace rush::cuda_backend
