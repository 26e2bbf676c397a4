#include "backends/cuda/pooling/pool.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "backends/cuda/device/items.cuh"
#include "backends/cuda/device/visit.h"
#include "backends/cuda/device/warp.cuh"
#include "backends/cuda/images/channels.cuh"
#include "backends/cuda/runtime/launch.h"

namespace rush::cuda_backend {
namespace {

struct Window {
  WindowSpan<int> spans[kImageAxes];
};

// The threads that share a window: one, or a warp as a tile `columns` wide.
struct Team {
  int size = 1;
  int columns = 1;
};

template <class T>
__device__ bool is_nan(T value) {
  if constexpr (std::is_integral_v<T>) {
    return false;
  } else {
    return isnan(value);
  }
}

// As in PyTorch, the first of equal maxima wins, and so does the last NaN. Pixels are counted row
// by row.
template <class Channels>
class Maxima {
 public:
  using Value = typename Channels::Value;

  __device__ Maxima(Value lowest, int first_pixel) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      values_[i] = lowest;
      pixels_[i] = first_pixel;
    }
  }

  __device__ void take(const typename Channels::Values& offered, int pixel) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      keep_if(offered[i] > values_[i] || is_nan(offered[i]), i, offered[i], pixel);
    }
  }

  __device__ void merge_with_lane(int mask) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const Value value = shuffle_xor(values_[i], mask);
      const int pixel = shuffle_xor(pixels_[i], mask);
      keep_if(is_nan(value) ? !is_nan(values_[i]) || pixel > pixels_[i]
                            : value > values_[i] || (value == values_[i] && pixel < pixels_[i]),
              i, value, pixel);
    }
  }

  __device__ void finish(const PoolProblem& problem, const Site& site, const Window&) const {
    if (problem.pooled.data != nullptr) {
      Channels::write(problem.pooled, problem.pooled.offset(site), site.channel_count, values_);
    }
    const ImageView& indices = problem.indices;
    if (indices.data == nullptr) return;
    if (indices.dtype == kInt) {
      return Channels::write_as(indices, indices.offset(site), site.channel_count, pixels_);
    }
    Pack<int64_t, kCount> wide;
#pragma unroll
    for (int i = 0; i < kCount; ++i) wide[i] = pixels_[i];
    Channels::write_as(indices, indices.offset(site), site.channel_count, wide);
  }

 private:
  static constexpr int kCount = Channels::kCount;

  __device__ void keep_if(bool wins, int i, Value value, int pixel) {
    values_[i] = wins ? value : values_[i];
    pixels_[i] = wins ? pixel : pixels_[i];
  }

  typename Channels::Values values_;
  Pack<int, kCount> pixels_;
};

// A sum of integers wraps, and its quotient is rounded towards zero.
template <class Channels>
class Averages {
 public:
  using Value = typename Channels::Value;

  __device__ Averages(Value /*lowest*/, int /*first_pixel*/) {}

  __device__ void take(const typename Channels::Values& offered, int /*pixel*/) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) sums_[i] += static_cast<Sum>(offered[i]);
  }

  __device__ void merge_with_lane(int mask) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) sums_[i] += shuffle_xor(sums_[i], mask);
  }

  __device__ void finish(const PoolProblem& problem, const Site& site, const Window& window) const {
    const auto& [depth, rows, columns] = window.spans;
    const int64_t divisor = problem.divisor != 0
                                ? problem.divisor
                                : int64_t{depth.divisor} * rows.divisor * columns.divisor;
    typename Channels::Values averages;
    if constexpr (std::is_integral_v<Value>) {
      averages[0] =
          divisor == -1 ? static_cast<Value>(0 - sums_[0]) : static_cast<Value>(sums_[0]) / divisor;
    } else {
#pragma unroll
      for (int i = 0; i < kCount; ++i) averages[i] = sums_[i] / static_cast<Value>(divisor);
    }
    Channels::write(problem.pooled, problem.pooled.offset(site), site.channel_count, averages);
  }

 private:
  static constexpr int kCount = Channels::kCount;
  using Sum = std::conditional_t<std::is_integral_v<Value>, uint64_t, Value>;

  Sum sums_[kCount] = {};
};

// It wraps in an image too large to have indices.
__device__ __forceinline__ int pixel_number(const ImageView& images, unsigned z, unsigned y,
                                            unsigned x) {
  return static_cast<int>((z * images.extents[1] + y) * images.extents[2] + x);
}

template <class Channels, class Reducer>
__device__ __forceinline__ void pool_window(const PoolProblem& problem, const Site& site,
                                            const Window& window, Team team,
                                            typename Channels::Value lowest) {
  const ImageView& images = problem.images;
  const auto& [depth, rows, columns] = window.spans;
  const int member = static_cast<int>(threadIdx.x) & (team.size - 1);
  const int row_shift = __popc(team.columns - 1);
  const int64_t plane = images.plane_offset(site);
  Reducer reducer(lowest, pixel_number(images, depth.first, rows.first, columns.first));
#pragma unroll 1
  for (int i = 0; i < depth.count; ++i) {
    const int z = depth.first + i * problem.axes[0].dilation;
#pragma unroll 1
    for (int j = member >> row_shift; j < rows.count; j += team.size >> row_shift) {
      const int y = rows.first + j * problem.axes[1].dilation;
      const int64_t row = plane + images.pixel_offset(z, y, 0);
#pragma unroll 1
      for (int k = member & (team.columns - 1); k < columns.count; k += team.columns) {
        const int x = columns.first + k * problem.axes[2].dilation;
        reducer.take(Channels::read(images, row + x * images.strides[2], site.channel_count),
                     pixel_number(images, z, y, x));
      }
    }
  }
#pragma unroll 1
  for (int mask = team.size / 2; mask > 0; mask /= 2) reducer.merge_with_lane(mask);
  if (member == 0) reducer.finish(problem, site, window);
}

template <class Channels, class Reducer>
__global__ void pool_windows(const __grid_constant__ PoolProblem problem, SiteMap sites, Team team,
                             typename Channels::Value lowest) {
  for (const int64_t item : ThreadItems(sites.count(), team.size)) {
    const Site site = sites(item);
    Window window;
#pragma unroll
    for (int axis = 0; axis < kImageAxes; ++axis) {
      window.spans[axis] = problem.axes[axis].span(site.pixel[axis], problem.count_padding);
    }
    pool_window<Channels, Reducer>(problem, site, window, team, lowest);
  }
}

// One thread would take too long over a large window. Its neighbours would also read far apart,
// unless they have the neighbouring channels.
Team team_for(const PoolProblem& problem, int64_t sites) {
  constexpr int64_t kLargeWindow = 2 * kWarpSize;
  constexpr int64_t kEnoughThreads = 1 << 15;
  const auto size_of = [](const PoolAxis& axis) {
    return axis.is_adaptive ? (axis.extent + axis.places - 1) / axis.places : axis.size;
  };
  const int width = size_of(problem.axes[2]);
  const bool coalesces = problem.images.channel_stride == 1 && sites >= kEnoughThreads;
  if (int64_t{width} * size_of(problem.axes[1]) < kLargeWindow || coalesces) return {};
  return {kWarpSize,
          std::min(static_cast<int>(std::bit_ceil(static_cast<unsigned>(width))), int{kWarpSize})};
}

template <template <class> class Reducer, class Channels>
void launch_pooling(const PoolProblem& problem, typename Channels::Value lowest) {
  const SiteMap sites(problem.pooled.data != nullptr ? problem.pooled : problem.indices,
                      Channels::kCount);
  const Team team = team_for(problem, sites.count());
  launch(pool_windows<Channels, Reducer<Channels>>, grid_stride_geometry(sites.count() * team.size),
         problem, sites, team, lowest);
}

template <template <class> class Reducer>
void pool_with(const PoolProblem& problem) {
  if (!isFloatingType(problem.images.dtype)) {
    const int64_t lowest = visit_among<int64_t, int32_t, int16_t, int8_t, uint8_t>(
        problem.images.dtype, [&]<class T>() -> int64_t { return std::numeric_limits<T>::min(); });
    return launch_pooling<Reducer, StridedChannels<int64_t>>(problem, lowest);
  }
  visit_channels({&problem.images, &problem.pooled, &problem.indices}, [&]<class Channels>() {
    launch_pooling<Reducer, Channels>(problem,
                                      -std::numeric_limits<typename Channels::Value>::infinity());
  });
}

using OneChannel = StridedChannels<double>;

__device__ int64_t fractional_start_in(ScalarType dtype, const PoolAxis& axis, int place,
                                       double sample) {
  const int last = axis.extent - axis.size;
  if (dtype == kFloat) return fractional_start<float>(place, axis.places, last, sample);
  if (dtype == kDouble) return fractional_start<double>(place, axis.places, last, sample);
  if (dtype == kHalf) return fractional_start<Half>(place, axis.places, last, sample);
  return fractional_start<BFloat16>(place, axis.places, last, sample);
}

__global__ void pool_drawn_windows(const __grid_constant__ PoolProblem problem, SiteMap sites,
                                   ImageView samples, int rank) {
  for (const int64_t item : ThreadItems(sites.count())) {
    const Site site = sites(item);
    Window window{{{0, 1, 1}}};
#pragma unroll 1
    for (int axis = kImageAxes - rank; axis < kImageAxes; ++axis) {
      const int which = fractional_sample_of(axis - (kImageAxes - rank), rank);
      const double sample =
          read_one<double>(samples, samples.plane_offset(site) + which * samples.strides[2]);
      const int64_t start =
          fractional_start_in(samples.dtype, problem.axes[axis], site.pixel[axis], sample);
      window.spans[axis] = {static_cast<int>(start), problem.axes[axis].size, 1};
    }
    pool_window<OneChannel, Maxima<OneChannel>>(problem, site, window, Team(),
                                                -std::numeric_limits<double>::infinity());
  }
}

}  // namespace

void pool_maxima(const PoolProblem& problem) { pool_with<Maxima>(problem); }

void pool_averages(const PoolProblem& problem) { pool_with<Averages>(problem); }

void pool_fractionally(const PoolProblem& problem, const ImageView& samples, int rank) {
  const SiteMap sites(problem.pooled, OneChannel::kCount);
  launch(pool_drawn_windows, grid_stride_geometry(sites.count()), problem, sites, samples, rank);
}

}  // namespace rush::cuda_backend
