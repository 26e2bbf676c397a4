// Distances between all pairs of rows.

#include <algorithm>
#include <cmath>
#include <limits>

#include <rushlight/parallel.h>

#include "backends/cpu/staged.h"
#include "core/visit_dtype.h"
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

}  // namespace

void register_distance_kernels() {
  kernels::_distances.set(kCPU, distances);
  kernels::_pdist_forward.set(kCPU, distances_within);
}

}  // namespace rush::cpu
