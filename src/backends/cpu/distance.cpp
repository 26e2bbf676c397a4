// Distances between all pairs of rows, and their gradient.

#include <algorithm>
#include <cmath>
#include <limits>

#include <rushlight/parallel.h>

#include "backends/cpu/staged.h"
#include "core/visit_dtype.h"
#include "kernels/_cdist_backward.h"
#include "kernels/_distances.h"
#include "kernels/_pdist_forward.h"

namespace rush::cpu {
namespace {

// The distances from one point to `count` others, which lie one after another.
template <class T>
struct Fan {
  const T* point;
  const T* others;
  int64_t count;
  int64_t length;
  T* out;
};

// `fold` takes a total and a difference's magnitude, and `merge` two totals. Several totals are
// kept so that the compiler may hold them in vectors.
template <class T, class Fold, class Merge>
void fold_differences(const Fan<T>& fan, Fold fold, Merge merge) {
  constexpr int64_t kLanes = 64 / sizeof(T);
  const int64_t whole = fan.length / kLanes * kLanes;
  for (int64_t j = 0; j < fan.count; ++j) {
    const T* other = fan.others + j * fan.length;
    T total = 0;
    if (whole > 0) {
      T totals[kLanes] = {};
      for (int64_t k = 0; k < whole; k += kLanes) {
        for (int64_t lane = 0; lane < kLanes; ++lane)
          totals[lane] = fold(totals[lane], std::abs(fan.point[k + lane] - other[k + lane]));
      }
      for (const T part : totals) total = merge(total, part);
    }
    for (int64_t k = whole; k < fan.length; ++k)
      total = fold(total, std::abs(fan.point[k] - other[k]));
    fan.out[j] = total;
  }
}

template <class T>
void measure(const Fan<T>& fan, double order) {
  const auto add = [](T a, T b) { return a + b; };
  const auto larger = [](T a, T b) { return b > a || std::isnan(b) ? b : a; };
  if (order == 0) {
    fold_differences(fan, [](T sum, T x) { return sum + (x > 0 ? T(1) : x); }, add);
  } else if (order == 1) {
    fold_differences(fan, add, add);
  } else if (order == std::numeric_limits<double>::infinity()) {
    fold_differences(fan, larger, larger);
  } else if (order == 2) {
    fold_differences(fan, [](T sum, T x) { return sum + x * x; }, add);
    for (int64_t j = 0; j < fan.count; ++j) fan.out[j] = std::sqrt(fan.out[j]);
  } else {
    const auto power = static_cast<T>(order);
    fold_differences(fan, [&](T sum, T x) { return sum + std::pow(x, power); }, add);
    for (int64_t j = 0; j < fan.count; ++j) fan.out[j] = std::pow(fan.out[j], 1 / power);
  }
}

template <class Body>
void visit_computed(ScalarType dtype, const Body& body) {
  dtype == kDouble ? body.template operator()<double>() : body.template operator()<float>();
}

void distances(const TensorBase& x1, const TensorBase& x2, double order, const TensorBase& out) {
  if (out.numel() == 0) return;
  const ScalarType dtype = compute_dtype(out.dtype());
  const StagedInput points(x1, dtype);
  const StagedInput others(x2, dtype);
  const StagedOutput results(out, dtype);
  const int64_t rows = out.size(-2);
  const int64_t count = out.size(-1);
  const int64_t length = x1.size(-1);
  parallel_for(0, out.numel() / count, grain_for(count * length), [&](int64_t first, int64_t last) {
    visit_computed(dtype, [&]<class T>() {
      for (int64_t i = first; i < last; ++i) {
        measure<T>({points.data<T>() + i * length, others.data<T>() + i / rows * count * length,
                    count, length, results.data<T>() + i * count},
                   order);
      }
    });
  });
  results.commit();
}

void distances_within(const TensorBase& input, double order, const TensorBase& out) {
  if (out.numel() == 0) return;
  const ScalarType dtype = compute_dtype(out.dtype());
  const StagedInput points(input, dtype);
  const StagedOutput results(out, dtype);
  const int64_t rows = input.size(0);
  const int64_t length = input.size(1);
  parallel_for(0, rows - 1, grain_for(rows * length / 2), [&](int64_t first, int64_t last) {
    visit_computed(dtype, [&]<class T>() {
      for (int64_t i = first; i < last; ++i) {
        const T* point = points.data<T>() + i * length;
        T* row = results.data<T>() + i * (2 * rows - i - 1) / 2;
        measure<T>({point, point + length, rows - i - 1, length, row}, order);
      }
    });
  });
  results.commit();
}

// Sets `fan.out` to the gradient of the fan's point. `slope` takes a difference and its distance.
template <class T, class Slope>
void add_slopes(const Fan<T>& fan, const T* grads, const T* distances, Slope slope) {
  std::fill_n(fan.out, fan.length, T(0));
  for (int64_t j = 0; j < fan.count; ++j) {
    const T* other = fan.others + j * fan.length;
    const T grad = grads[j], distance = distances[j];
    if (distance == 0) continue;
    for (int64_t k = 0; k < fan.length; ++k)
      fan.out[k] += grad * slope(fan.point[k] - other[k], distance);
  }
}

template <class T>
void differentiate(const Fan<T>& fan, const T* grads, const T* distances, double order) {
  const auto with = [&](auto slope) { add_slopes(fan, grads, distances, slope); };
  const auto sign = [](T x) { return (x > 0 ? T(1) : T(0)) - (x < 0 ? T(1) : T(0)); };
  if (order == 1) return with([&](T x, T /*distance*/) { return sign(x); });
  if (order == 2) return with([](T x, T distance) { return x * (1 / distance); });
  if (std::isinf(order))
    return with([&](T x, T distance) { return std::abs(x) == distance ? sign(x) : 0; });
  const auto power = static_cast<T>(order - 1);
  with([&](T x, T distance) {
    return x == 0 ? 0 : sign(x) * std::pow(std::abs(x) / distance, power);
  });
}

// The largest difference of half types equals its distance only once it is rounded.
bool accepts_backward(const TensorBase& /*grad*/, const TensorBase& x1, const TensorBase& /*x2*/,
                      double order, const TensorBase& /*distances*/) {
  return order != 0 && !(std::isinf(order) && isReducedFloatingType(x1.dtype()));
}

void distances_backward(const TensorBase& grad, const TensorBase& x1, const TensorBase& x2,
                        double order, const TensorBase& distances, const TensorBase& out) {
  if (out.numel() == 0) return;
  const ScalarType dtype = compute_dtype(out.dtype());
  const StagedInput points(x1, dtype), others(x2, dtype);
  const StagedInput grads(grad, dtype), lengths(distances, dtype);
  const StagedOutput results(out, dtype);
  const int64_t rows = x1.size(-2);
  const int64_t count = x2.size(-2);
  const int64_t length = x1.size(-1);
  parallel_for(
      0, out.numel() / length, grain_for(count * length), [&](int64_t first, int64_t last) {
        visit_computed(dtype, [&]<class T>() {
          for (int64_t i = first; i < last; ++i) {
            differentiate<T>(
                {points.data<T>() + i * length, others.data<T>() + i / rows * count * length, count,
                 length, results.data<T>() + i * length},
                grads.data<T>() + i * count, lengths.data<T>() + i * count, order);
          }
        });
      });
  results.commit();
}

}  // namespace

void register_distance_kernels() {
  kernels::_distances.set(kCPU, distances);
  kernels::_cdist_backward.set(kCPU, distances_backward, accepts_backward);
  kernels::_pdist_forward.set(kCPU, distances_within);
}

}  // namespace rush::cpu
