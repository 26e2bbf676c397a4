#pragma once

// The classical orthogonal polynomials. A degree is rounded towards zero, and one that is negative
// gives 0.

#include <cmath>

#include "core/host_device.h"
#include "ops/special/constants.h"

namespace rush::formulas {

enum class Chebyshev { T, U, V, W };

/// One element takes a tenth of a second on a CPU at this degree.
inline constexpr double kHighestDegree = 1 << 24;
/// Above this degree, an arccosine and a cosine are quicker than the recurrence.
inline constexpr double kHighestChebyshevRecurrence = 32;

/// As in PyTorch, a degree that no int64 holds counts as negative.
RUSH_HOST_DEVICE inline bool is_degree(double degree) { return degree > -1 && degree < 0x1p63; }

RUSH_HOST_DEVICE inline bool recurs_too_long(double x, double degree) {
  return is_degree(degree) && degree > kHighestDegree && !std::isnan(x);
}

/// `next(k, current, previous)` gives the polynomial of degree k + 1. That of degree 0 is 1.
template <class T, class Next>
RUSH_HOST_DEVICE inline T by_recurrence(double degree, T first, Next next) {
  if (!is_degree(degree)) return 0;
  if (degree < 1) return 1;
  T previous = 1, current = first;
  for (double k = 1; k + 1 <= degree && !std::isnan(current); ++k) {
    const T following = next(k, current, previous);
    previous = current;
    current = following;
  }
  return current;
}

/// For x from 0 to 1.
RUSH_HOST_DEVICE inline double chebyshev_by_angle(Chebyshev kind, double x, double n) {
  const double angle = std::acos(x);
  if (kind == Chebyshev::T) return std::cos(n * angle);
  if (kind == Chebyshev::V) return std::cos((n + 0.5) * angle) / std::cos(angle / 2);
  if (kind == Chebyshev::U) return x == 1 ? n + 1 : std::sin((n + 1) * angle) / std::sin(angle);
  return x == 1 ? 2 * n + 1 : std::sin((n + 0.5) * angle) / std::sin(angle / 2);
}

[[gnu::noinline]] RUSH_HOST_DEVICE inline double chebyshev(Chebyshev kind, double x,
                                                           double degree) {
  if (is_degree(degree) && degree > kHighestChebyshevRecurrence && std::abs(x) <= 1) {
    const double n = std::trunc(degree);
    // Mirroring swaps the third kind and the fourth.
    const Chebyshev mirrored = kind == Chebyshev::V   ? Chebyshev::W
                               : kind == Chebyshev::W ? Chebyshev::V
                                                      : kind;
    const double sign = x < 0 && std::fmod(n, 2) == 1 ? -1 : 1;
    return sign * chebyshev_by_angle(x < 0 ? mirrored : kind, std::abs(x), n);
  }
  const double firsts[] = {x, 2 * x, 2 * x - 1, 2 * x + 1};
  return by_recurrence(degree, firsts[static_cast<int>(kind)],
                       [x](double, double p, double previous) { return 2 * x * p - previous; });
}

/// The physicists' H for a `factor` of 2, and the probabilists' He for 1. Their large terms cancel,
/// so only a fused recurrence in the tensor's own precision gives PyTorch's digits.
template <class T>
RUSH_HOST_DEVICE inline T hermite(T factor, T x, T degree) {
  return by_recurrence(degree, factor * x, [=](double k, T p, T previous) {
    return factor * std::fma(x, p, -static_cast<T>(k) * previous);
  });
}

RUSH_HOST_DEVICE inline double laguerre(double x, double degree) {
  return by_recurrence(degree, 1 - x, [x](double k, double p, double previous) {
    return ((2 * k + 1 - x) * p - k * previous) / (k + 1);
  });
}

RUSH_HOST_DEVICE inline double legendre(double x, double degree) {
  return by_recurrence(degree, x, [x](double k, double p, double previous) {
    return ((2 * k + 1) * x * p - k * previous) / (k + 1);
  });
}

}  // namespace rush::formulas
