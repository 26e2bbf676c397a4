#include "backends/cpu/special/polynomials.h"

#include <cmath>
#include <utility>

#include "core/check.h"

namespace rush::cpu::special {
namespace {

// One element takes a tenth of a second at this degree.
constexpr double kHighestDegree = 1 << 24;
// Above this degree, an arccosine and a cosine are quicker than the recurrence.
constexpr double kHighestChebyshevRecurrence = 32;

// As in PyTorch, a degree that no int64 holds counts as negative.
bool is_degree(double degree) { return degree > -1 && degree < 0x1p63; }

// `next(k, current, previous)` gives the polynomial of degree k + 1. That of degree 0 is 1.
template <class T, class Next>
T by_recurrence(double degree, T first, Next next) {
  if (!is_degree(degree)) return 0;
  if (degree < 1) return 1;
  T previous = 1, current = first;
  for (double k = 1; k + 1 <= degree && !std::isnan(current); ++k) {
    check(degree <= kHighestDegree, "the degree may be at most {}, but got {}", kHighestDegree,
          degree);
    previous = std::exchange(current, next(k, current, previous));
  }
  return current;
}

// For x from -1 to 1.
double chebyshev_by_angle(Chebyshev kind, double x, double n) {
  if (x < 0) {
    // Mirroring swaps the third kind and the fourth.
    constexpr Chebyshev kMirrored[] = {Chebyshev::T, Chebyshev::U, Chebyshev::W, Chebyshev::V};
    return std::pow(-1.0, n) * chebyshev_by_angle(kMirrored[static_cast<int>(kind)], -x, n);
  }
  const double angle = std::acos(x);
  if (kind == Chebyshev::T) return std::cos(n * angle);
  if (kind == Chebyshev::V) return std::cos((n + 0.5) * angle) / std::cos(angle / 2);
  if (kind == Chebyshev::U) return x == 1 ? n + 1 : std::sin((n + 1) * angle) / std::sin(angle);
  return x == 1 ? 2 * n + 1 : std::sin((n + 0.5) * angle) / std::sin(angle / 2);
}

}  // namespace

double chebyshev(Chebyshev kind, double x, double degree) {
  if (is_degree(degree) && degree > kHighestChebyshevRecurrence && std::abs(x) <= 1) {
    return chebyshev_by_angle(kind, x, std::trunc(degree));
  }
  const double firsts[] = {x, 2 * x, 2 * x - 1, 2 * x + 1};
  return by_recurrence(degree, firsts[static_cast<int>(kind)],
                       [x](double, double p, double previous) { return 2 * x * p - previous; });
}

template <class T>
T hermite(T factor, T x, T degree) {
  return by_recurrence(degree, factor * x, [=](double k, T p, T previous) {
    return factor * std::fma(x, p, -static_cast<T>(k) * previous);
  });
}

template float hermite(float, float, float);
template double hermite(double, double, double);

double laguerre(double x, double degree) {
  return by_recurrence(degree, 1 - x, [x](double k, double p, double previous) {
    return ((2 * k + 1 - x) * p - k * previous) / (k + 1);
  });
}

double legendre(double x, double degree) {
  return by_recurrence(degree, x, [x](double k, double p, double previous) {
    return ((2 * k + 1) * x * p - k * previous) / (k + 1);
  });
}

}  // namespace rush::cpu::special
