#pragma once

#include <rapidcheck.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "backends/cpu/gemm/tile.h"

namespace rush::cpu::testing {

/// Written around and between results. No test computes it.
inline constexpr float kGuard = -12345.0f;

/// A number from `low` to `high`, both included, whatever RapidCheck's current size.
inline int64_t draw(int64_t low, int64_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}
inline bool draw_flag() { return draw(0, 1) == 1; }

/// From -1 to 1. The vector has no spare capacity, so a sanitizer sees a read past its end.
template <class T>
std::vector<T> noise(int64_t count, uint64_t seed) {
  std::vector<T> values(count);
  for (T& value : values) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    value = static_cast<T>(static_cast<double>(seed >> 11) * 0x1p-52 - 1);
  }
  return values;
}

/// float64 has only the simple activations.
template <class T>
Finish<T> draw_activation() {
  const Activation last = std::is_same_v<T, float> ? Activation::Hardswish : Activation::Clamp;
  const int64_t index = draw_flag() ? 0 : draw(0, static_cast<int64_t>(last));
  return {.activation = static_cast<Activation>(index), .alpha = -0.25, .beta = 0.75};
}

template <class T>
double activate(double x, const Finish<T>& finish) {
  switch (finish.activation) {
    case Activation::None:
      return x;
    case Activation::Relu:
      return std::max(x, 0.0);
    case Activation::Clamp:
      return std::clamp<double>(x, finish.alpha, finish.beta);
    case Activation::LeakyRelu:
      return x > 0 ? x : x * finish.alpha;
    case Activation::Gelu:
      return x / 2 * std::erfc(-x / std::sqrt(2.0));
    case Activation::GeluTanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    case Activation::Silu:
      return x / (1 + std::exp(-x));
    case Activation::Sigmoid:
      return 1 / (1 + std::exp(-x));
    case Activation::Tanh:
      return std::tanh(x);
    case Activation::Hardswish:
      return x * std::clamp(x + 3, 0.0, 6.0) / 6;
  }
  return x;
}

/// A sum of `depth` terms below 1 has partial sums of about sqrt(depth), and its roundings add up
/// as a random walk: the error is about depth * epsilon / 10. The rest is the activation's.
template <class T>
double tolerance(int64_t depth) {
  return static_cast<double>(2 * depth + 16) * std::numeric_limits<T>::epsilon();
}

/// The index of the first element that differs, or -1. NaN equals NaN.
template <class T>
int64_t first_difference(const std::vector<T>& actual, const std::vector<double>& expected,
                         double limit) {
  for (size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]))) continue;
    if (!(std::abs(actual[i] - expected[i]) <= limit)) return static_cast<int64_t>(i);
  }
  return -1;
}

}  // namespace rush::cpu::testing
