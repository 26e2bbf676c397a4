#pragma once

#include <cmath>

namespace rush::cpu {

/// The mean and spread of some numbers, in a form that stays accurate when the mean is large.
struct Moments {
  double count = 0;
  double mean = 0;
  double squared_deviations = 0;

  /// From the sums of x - pivot and of its square. The pivot should be close to the mean.
  static Moments around(double pivot, double count, double sum, double sum_of_squares) {
    const double offset = sum * (1 / count);
    const double squared_deviations = sum_of_squares - sum * offset;
    // An infinite pivot makes the deviations NaN, but is still the mean.
    return {count, std::isinf(pivot) ? pivot : pivot + offset,
            squared_deviations < 0 ? 0 : squared_deviations};
  }

  void merge(const Moments& other) {
    if (count == 0) {
      *this = other;
      return;
    }
    const double gap = other.mean - mean;
    const double share = other.count / (count + other.count);
    squared_deviations += other.squared_deviations + gap * gap * count * share;
    mean += gap * share;
    count += other.count;
  }

  double variance() const { return squared_deviations * (1 / count); }
  double inverse_deviation(double eps) const { return 1 / std::sqrt(variance() + eps); }
};

}  // namespace rush::cpu
