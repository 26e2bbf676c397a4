#pragma once

// Outputs of a transposed convolution that are a stride apart all use the same taps. Each such
// phase is an ordinary convolution of stride 1, so no time goes to multiplying by inserted zeros.

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "backends/cpu/convolution/problem.h"
#include "backends/cpu/gemm/matrix.h"

namespace rush::cpu {

/// The taps of one axis fall into sets: set s has taps s, s + period, s + 2 period and so on.
class TapSets {
 public:
  explicit TapSets(const ConvolutionAxis& transposed)
      : axis_(transposed), period_(axis_.stride / std::gcd(axis_.stride, axis_.dilation)) {}

  int64_t period() const { return period_; }
  int64_t count() const { return std::min(period_, axis_.taps); }
  int64_t taps_in(int64_t set) const {
    return set < count() ? divide_up(axis_.taps - set, period_) : 0;
  }
  int64_t last_tap_in(int64_t set) const { return set + (taps_in(set) - 1) * period_; }
  int64_t taps_before(int64_t set) const {
    return set * (axis_.taps / period_) + std::min(set, axis_.taps % period_);
  }

  /// The set that reaches `output`, or `count()` if no tap does.
  int64_t set_for(int64_t output) const {
    int64_t set = 0;
    while (set < count() && (output + axis_.padding - set * axis_.dilation) % axis_.stride != 0)
      ++set;
    return set;
  }

  /// The convolution that gives every stride-th output from `first`. Its taps run backwards.
  ConvolutionAxis phase_from(int64_t first) const {
    const int64_t set = set_for(first);
    return {.input = axis_.input,
            .output = divide_up(axis_.output - first, axis_.stride),
            .taps = taps_in(set),
            .dilation = axis_.dilation * period_ / axis_.stride,
            .padding = (last_tap_in(set) * axis_.dilation - first - axis_.padding) / axis_.stride};
  }

 private:
  ConvolutionAxis axis_;
  int64_t period_;
};

}  // namespace rush::cpu
