#pragma once

// A distance of order p, a difference at a time, for the kernels of every back end.

#include <cmath>
#include <cstdint>

#include "core/host_device.h"

namespace rush {

/// The orders that need no powers.
enum class DistanceKind : uint8_t { Count, Manhattan, Euclidean, Largest, General };

inline DistanceKind distance_kind(double order) {
  if (order == 0) return DistanceKind::Count;
  if (order == 1) return DistanceKind::Manhattan;
  if (order == 2) return DistanceKind::Euclidean;
  return std::isinf(order) ? DistanceKind::Largest : DistanceKind::General;
}

/// The largest difference of half types equals its distance only once it is rounded.
inline bool has_distance_slopes(double order, bool is_half_type) {
  return order != 0 && !(std::isinf(order) && is_half_type);
}

template <class T>
struct Minkowski {
  DistanceKind kind;
  T order;

  /// What a difference adds to a total, which starts at 0.
  RUSH_HOST_DEVICE T term(T difference) const {
    const T x = std::abs(difference);
    if (kind == DistanceKind::Count) return x > 0 ? T(1) : x;
    if (kind == DistanceKind::Euclidean) return x * x;
    return kind == DistanceKind::General ? std::pow(x, order) : x;
  }

  /// Of terms or totals.
  RUSH_HOST_DEVICE T merge(T a, T b) const {
    if (kind != DistanceKind::Largest) return a + b;
    return b > a || std::isnan(b) ? b : a;
  }

  RUSH_HOST_DEVICE T finish(T total) const {
    if (kind == DistanceKind::Euclidean) return std::sqrt(total);
    return kind == DistanceKind::General ? std::pow(total, 1 / order) : total;
  }

  /// Of a distance that is not 0, by one of its differences.
  RUSH_HOST_DEVICE T slope(T x, T distance) const {
    if (kind == DistanceKind::Euclidean) return x * (1 / distance);
    const T sign = (x > 0 ? T(1) : T(0)) - (x < 0 ? T(1) : T(0));
    if (kind == DistanceKind::Manhattan) return sign;
    if (kind == DistanceKind::Largest) return std::abs(x) == distance ? sign : 0;
    return x == 0 ? 0 : sign * std::pow(std::abs(x) / distance, order - 1);
  }
};

}  // namespace rush
