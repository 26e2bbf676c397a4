// Distances between all pairs of rows, and their gradient.

#include <algorithm>

#include <rushlight/parallel.h>

#include "backends/cpu/staged.h"
#include "core/visit_dtype.h"
#include "kernels/_cdist_backward.h"
#include "kernels/_distances.h"
#include "kernels/_pdist_forward.h"
#include "ops/distance/minkowski.h"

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

// Calls `body` with the kind of `order` as a constant, so that its loops have no branch on that.
template <class Body>
void visit_kind(double order, const Body& body) {
  switch (distance_kind(order)) {
    case DistanceKind::Count:
      return body.template operator()<DistanceKind::Count>();
    case DistanceKind::Manhattan:
      return body.template operator()<DistanceKind::Manhattan>();
    case DistanceKind::Euclidean:
      return body.template operator()<DistanceKind::Euclidean>();
    case DistanceKind::Largest:
      return body.template operator()<DistanceKind::Largest>();
    case DistanceKind::General:
      return body.template operator()<DistanceKind::General>();
  }
}

// Several totals are kept so that the compiler may hold them in vectors.
template <DistanceKind kKind, class T>
[[gnu::flatten]] void fold_differences(const Fan<T>& fan, T order) {
  const Minkowski<T> metric{kKind, order};
  constexpr int64_t kLanes = 64 / sizeof(T);
  const int64_t whole = fan.length / kLanes * kLanes;
  for (int64_t j = 0; j < fan.count; ++j) {
    const T* other = fan.others + j * fan.length;
    T total = 0;
    if (whole > 0) {
      T totals[kLanes] = {};
      for (int64_t k = 0; k < whole; k += kLanes) {
        for (int64_t lane = 0; lane < kLanes; ++lane)
          totals[lane] =
              metric.merge(totals[lane], metric.term(fan.point[k + lane] - other[k + lane]));
      }
      for (const T part : totals) total = metric.merge(total, part);
    }
    for (int64_t k = whole; k < fan.length; ++k)
      total = metric.merge(total, metric.term(fan.point[k] - other[k]));
    fan.out[j] = total;
  }
  for (int64_t j = 0; j < fan.count; ++j) fan.out[j] = metric.finish(fan.out[j]);
}

template <class T>
void measure(const Fan<T>& fan, double order) {
  visit_kind(order,
             [&]<DistanceKind kKind>() { fold_differences<kKind>(fan, static_cast<T>(order)); });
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

// Sets `fan.out` to the gradient of the fan's point.
template <DistanceKind kKind, class T>
[[gnu::flatten]] void add_slopes(const Fan<T>& fan, const T* grads, const T* distances, T order) {
  const Minkowski<T> metric{kKind, order};
  std::fill_n(fan.out, fan.length, T(0));
  for (int64_t j = 0; j < fan.count; ++j) {
    const T* other = fan.others + j * fan.length;
    const T grad = grads[j], distance = distances[j];
    if (distance == 0) continue;
    for (int64_t k = 0; k < fan.length; ++k)
      fan.out[k] += grad * metric.slope(fan.point[k] - other[k], distance);
  }
}

template <class T>
void differentiate(const Fan<T>& fan, const T* grads, const T* distances, double order) {
  visit_kind(order, [&]<DistanceKind kKind>() {
    add_slopes<kKind>(fan, grads, distances, static_cast<T>(order));
  });
}

bool accepts_backward(const TensorBase& /*grad*/, const TensorBase& x1, const TensorBase& /*x2*/,
                      double order, const TensorBase& /*distances*/) {
  return has_distance_slopes(order, isReducedFloatingType(x1.dtype()));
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
