// Distances between all pairs of rows, and their gradient.

#include <algorithm>
#include <bit>

#include "backends/cuda/copy/copy.h"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/device/unravel.h"
#include "backends/cuda/device/warp.cuh"
#include "backends/cuda/runtime/launch.h"
#include "core/make_tensor.h"
#include "kernels/_cdist_backward.h"
#include "kernels/_distances.h"
#include "kernels/_pdist_forward.h"
#include "ops/distance/minkowski.h"

namespace rush::cuda_backend {
namespace {

// Each batch has `rows` points and `count` others, all contiguous and `length` long.
template <class T>
struct Clouds {
  const T* points;
  const T* others;
  int64_t rows;
  int64_t count;
  int64_t length;
  Minkowski<T> metric;
};

struct RowPair {
  int64_t point;
  int64_t other;
};

// All pairs of a point and another of its batch, or only those in which the other comes later.
struct Pairing {
  Unravel<3> all;
  bool takes_later_only;

  __device__ RowPair operator()(int64_t item, int64_t rows, int64_t others) const {
    if (!takes_later_only) {
      const auto at = all(item);
      return {at[0] * rows + at[1], at[0] * others + at[2]};
    }
    const auto pairs_before = [&](int64_t row) { return row * (2 * rows - row - 1) / 2; };
    const int64_t row =
        first_where<int64_t>(1, rows, [&](int64_t i) { return pairs_before(i) > item; }) - 1;
    return {row, row + 1 + item - pairs_before(row)};
  }
};

// `team` neighbouring lanes share a pair. A warp takes whole rounds, as all its lanes must shuffle.
template <class T>
__global__ void measure(Clouds<T> clouds, Pairing pairs, int64_t count, int team, T* distances) {
  const Minkowski<T> metric = clouds.metric;
  const int per_warp = kWarpSize / team;
  const int member = lane_index() % team;
  for (const int64_t round : ThreadItems((count + per_warp - 1) / per_warp, kWarpSize)) {
    const int64_t item = round * per_warp + lane_index() / team;
    T total = 0;
    if (item < count) {
      const RowPair pair = pairs(item, clouds.rows, clouds.count);
      const T* const point = clouds.points + pair.point * clouds.length;
      const T* const other = clouds.others + pair.other * clouds.length;
#pragma unroll 1
      for (int64_t k = member; k < clouds.length; k += team) {
        total = metric.merge(total, metric.term(point[k] - other[k]));
      }
    }
    total = warp_reduce(total, [&](T a, T b) { return metric.merge(a, b); }, team);
    if (item < count && member == 0) distances[item] = metric.finish(total);
  }
}

template <class T>
__global__ void differentiate(Clouds<T> clouds, Unravel<3> elements, const T* grads,
                              const T* distances, T* slopes) {
  for (const int64_t item : ThreadItems(elements.count())) {
    const auto at = elements(item);
    const int64_t first = (at[0] * clouds.rows + at[1]) * clouds.count;
    const T* const others = clouds.others + at[0] * clouds.count * clouds.length + at[2];
    const T own = clouds.points[item];
    T sum = 0;
#pragma unroll 1
    for (int64_t j = 0; j < clouds.count; ++j) {
      const T distance = distances[first + j];
      if (distance == 0) continue;
      sum += grads[first + j] * clouds.metric.slope(own - others[j * clouds.length], distance);
    }
    slopes[item] = sum;
  }
}

// Calls `body(clouds, results)` in float or double, and casts the results to `out` if need be.
template <class Body>
void with_clouds(const TensorBase& x1, const TensorBase& x2, double order, const TensorBase& out,
                 const Body& body) {
  if (out.numel() == 0) return;
  const ScalarType dtype = out.dtype() == kDouble ? kDouble : kFloat;
  const TensorBase points = contiguous_as(x1, dtype);
  const TensorBase others = &x2 == &x1 ? points : contiguous_as(x2, dtype);
  const TensorBase results =
      out.dtype() == dtype
          ? out
          : allocate_tensor(TensorSpec::contiguous(out.sizes(), dtype), out.device());
  const auto run = [&]<class T>() {
    body(Clouds<T>{points.data_ptr<T>(),
                   others.data_ptr<T>(),
                   x1.size(-2),
                   x2.size(-2),
                   x1.size(-1),
                   {distance_kind(order), static_cast<T>(order)}},
         results.data_ptr<T>());
  };
  dtype == kDouble ? run.template operator()<double>() : run.template operator()<float>();
  if (out.dtype() != dtype) copy_elements(results, out);
}

void measure_pairs(const TensorBase& x1, const TensorBase& x2, double order, const Pairing& pairs,
                   const TensorBase& out) {
  constexpr uint64_t kTermsPerLane = 4;
  const auto team = static_cast<int>(
      std::clamp<uint64_t>(std::bit_floor(x1.size(-1) / kTermsPerLane), 1, uint64_t{kWarpSize}));
  with_clouds(x1, x2, order, out, [&]<class T>(const Clouds<T>& clouds, T* results) {
    launch(measure<T>, grid_stride_geometry(out.numel() * team), clouds, pairs, out.numel(), team,
           results);
  });
}

void distances(const TensorBase& x1, const TensorBase& x2, double order, const TensorBase& out) {
  if (out.numel() == 0) return;
  const int64_t rows = out.size(-2);
  const int64_t others = out.size(-1);
  measure_pairs(x1, x2, order, {Unravel<3>({out.numel() / (rows * others), rows, others}), false},
                out);
}

void distances_within(const TensorBase& input, double order, const TensorBase& out) {
  measure_pairs(input, input, order, {.takes_later_only = true}, out);
}

bool accepts_backward(const TensorBase& /*grad*/, const TensorBase& x1, const TensorBase& /*x2*/,
                      double order, const TensorBase& /*distances*/) {
  return has_distance_slopes(order, isReducedFloatingType(x1.dtype()));
}

void distances_backward(const TensorBase& grad, const TensorBase& x1, const TensorBase& x2,
                        double order, const TensorBase& distances, const TensorBase& out) {
  with_clouds(x1, x2, order, out, [&]<class T>(const Clouds<T>& clouds, T* results) {
    const TensorBase grads = contiguous_as(grad, dtype_of<T>());
    const TensorBase lengths = contiguous_as(distances, dtype_of<T>());
    const Unravel<3> elements(
        {out.numel() / (clouds.rows * clouds.length), clouds.rows, clouds.length});
    launch(differentiate<T>, grid_stride_geometry(out.numel()), clouds, elements,
           grads.data_ptr<T>(), lengths.data_ptr<T>(), results);
  });
}

}  // namespace

void register_distance_kernels() {
  kernels::_distances.set(kCUDA, distances);
  kernels::_cdist_backward.set(kCUDA, distances_backward, accepts_backward);
  kernels::_pdist_forward.set(kCUDA, distances_within);
}

}  // namespace rush::cuda_backend
