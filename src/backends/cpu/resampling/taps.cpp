#include "backends/cpu/resampling/taps.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/shape.h"

namespace rush::cpu {
namespace {

using Filter = ResamplingFilter;

template <class T>
T step_of(const ResampledAxis& axis) {
  if (axis.align_corners) {
    if (axis.output_size == 1) return 0;
    return static_cast<T>(axis.input_size - 1) / static_cast<T>(axis.output_size - 1);
  }
  // The limit keeps positions finite, whatever scale is asked for.
  if (axis.scale > 0) return static_cast<T>(std::min(1 / axis.scale, 0x1p62));
  return static_cast<T>(axis.input_size) / static_cast<T>(axis.output_size);
}

// Half the width of an antialiasing filter, in inputs.
template <class T>
T support_of(Filter filter, T step) {
  const int lobes = filter == Filter::Lanczos ? 3 : filter == Filter::AntialiasedCubic ? 2 : 1;
  return lobes * std::max<T>(step, 1);
}

// Rounds down, to between 0 and `limit`.
int64_t bounded_floor(double position, int64_t limit) {
  return static_cast<int64_t>(std::clamp(position, 0.0, static_cast<double>(limit)));
}

template <class T>
int64_t count_of(const ResampledAxis& axis, T step) {
  switch (axis.filter) {
    case Filter::Nearest:
    case Filter::NearestExact:
      return 1;
    case Filter::Linear:
      return 2;
    case Filter::Cubic:
      return 4;
    default:
      return bounded_floor(std::ceil(2 * support_of(axis.filter, step)) + 1, axis.input_size);
  }
}

// Keys's cubic convolution kernel, whose slope at a distance of 1 is `slope`.
template <class T>
T cubic_weight(T distance, T slope) {
  const T x = std::abs(distance);
  if (x <= 1) return ((slope + 2) * x - (slope + 3)) * x * x + 1;
  return x < 2 ? slope * (x - 1) * (x - 2) * (x - 2) : 0;
}

double sinc(double x) {
  return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

template <class T>
T antialiasing_weight(Filter filter, T distance) {
  if (filter == Filter::AntialiasedLinear) return std::max<T>(1 - std::abs(distance), 0);
  if (filter == Filter::AntialiasedCubic) return cubic_weight<T>(distance, -0.5);
  return std::abs(distance) < 3 ? static_cast<T>(sinc(distance) * sinc(distance / 3.0)) : 0;
}

int64_t longest_of(ArrayRef<Interval> intervals) {
  int64_t longest = 0;
  for (const Interval& interval : intervals) longest = std::max(longest, interval.count);
  return longest;
}

}  // namespace

template <class T>
ResamplingTaps<T> ResamplingTaps<T>::of(const ResampledAxis& axis) {
  if (!axis.transposed) return ResamplingTaps(axis);
  const ResamplingTaps forward(axis.transpose());
  const Scratch<Interval> readers(axis.output_size);
  std::fill(readers.begin(), readers.end(), Interval{0, 0});
  for (int64_t output = 0; output < forward.outputs(); ++output) {
    for (int64_t tap = 0; tap < forward.count(); ++tap) {
      Interval& range = readers[forward.sources(tap)[output]];
      if (range.count == 0) range.first = output;
      range.count = output + 1 - range.first;
    }
  }
  return ResamplingTaps(forward, {readers.data(), readers.size()});
}

// An input with fewer readers than the others repeats its last, with a weight of 0.
template <class T>
ResamplingTaps<T>::ResamplingTaps(const ResamplingTaps& forward, ArrayRef<Interval> readers)
    : step_(0),
      last_source_(forward.outputs() - 1),
      count_(longest_of(readers)),
      outputs_(std::ssize(readers)),
      sources_(checked_numel({count_, outputs_})),
      weights_(sources_.size()) {
  int64_t last = 0;
  for (int64_t input = 0; input < outputs_; ++input) {
    const Interval range = readers[input];
    if (range.count > 0) last = range.end() - 1;
    for (int64_t tap = 0; tap < count_; ++tap) {
      set(input, tap, tap < range.count ? range.first + tap : last, 0);
    }
  }
  for (int64_t tap = 0; tap < forward.count(); ++tap) {
    for (int64_t output = 0; output < forward.outputs(); ++output) {
      const int64_t input = forward.sources(tap)[output];
      weights_[(output - readers[input].first) * outputs_ + input] += forward.weights(tap)[output];
    }
  }
}

template <class T>
ResamplingTaps<T>::ResamplingTaps(const ResampledAxis& axis)
    : step_(step_of<T>(axis)),
      last_source_(axis.input_size - 1),
      count_(count_of(axis, step_)),
      outputs_(axis.output_size),
      sources_(checked_numel({count_, outputs_})),
      weights_(sources_.size()) {
  for (int64_t output = 0; output < outputs_; ++output) {
    if (axis.filter == Filter::Nearest || axis.filter == Filter::NearestExact) {
      const double place = static_cast<double>(output) + (axis.filter == Filter::Nearest ? 0 : 0.5);
      set(output, 0, bounded_floor(static_cast<float>(place * step_), last_source_), 1);
    } else if (axis.filter == Filter::Linear || axis.filter == Filter::Cubic) {
      set_interpolated(axis, output);
    } else {
      set_antialiased(axis, output);
    }
  }
  if (axis.weights_for == kByte) shorten_weights();
}

template <class T>
void ResamplingTaps<T>::set(int64_t output, int64_t tap, int64_t source, T weight) {
  sources_[tap * outputs_ + output] = std::clamp<int64_t>(source, 0, last_source_);
  weights_[tap * outputs_ + output] = weight;
}

template <class T>
void ResamplingTaps<T>::set_interpolated(const ResampledAxis& axis, int64_t output) {
  const double half = axis.align_corners ? 0 : 0.5;
  T position = static_cast<T>(step_ * (static_cast<double>(output) + half) - half);
  if (axis.filter == Filter::Linear) position = std::max<T>(position, 0);
  const int64_t below = position < 0 ? -1 : bounded_floor(position, last_source_);
  const T fraction = std::min<T>(position - static_cast<T>(below), 1);
  const auto rounded = [&](T weight) -> T {
    if (axis.weights_for == kHalf) return static_cast<float>(Half(static_cast<float>(weight)));
    if (axis.weights_for == kBFloat16)
      return static_cast<float>(BFloat16(static_cast<float>(weight)));
    return weight;
  };
  if (axis.filter == Filter::Linear) {
    set(output, 0, below, rounded(1 - rounded(fraction)));
    set(output, 1, below + 1, rounded(fraction));
    return;
  }
  for (int tap = 0; tap < 4; ++tap) {
    set(output, tap, below + tap - 1,
        rounded(cubic_weight<T>(fraction - static_cast<T>(tap - 1), -0.75)));
  }
}

// Taps past the edge are dropped, and the others scaled to sum to one.
template <class T>
void ResamplingTaps<T>::set_antialiased(const ResampledAxis& axis, int64_t output) {
  const T centre = static_cast<T>(step_ * (static_cast<double>(output) + 0.5));
  const T support = support_of(axis.filter, step_);
  const int64_t first = bounded_floor(centre - support + 0.5, axis.input_size);
  const int64_t end = bounded_floor(centre + support + 0.5, axis.input_size);
  T total = 0;
  for (int64_t tap = 0; tap < count_; ++tap) {
    const T distance = (static_cast<T>(first + tap) - centre + T{0.5}) / std::max<T>(step_, 1);
    const T weight = first + tap < end ? antialiasing_weight(axis.filter, distance) : 0;
    set(output, tap, std::min(first + tap, end - 1), weight);
    total += weight;
  }
  for (int64_t tap = 0; tap < count_ && total != 0; ++tap)
    weights_[tap * outputs_ + output] /= total;
}

// Repeats of a source are joined first. The binary point is as far left as the largest weight
// allows.
template <class T>
void ResamplingTaps<T>::shorten_weights() {
  for (int64_t i = count_ * outputs_ - 1; i >= outputs_; --i) {
    if (sources_[i] == sources_[i - outputs_])
      weights_[i - outputs_] += std::exchange(weights_[i], 0);
  }
  const T largest = *std::max_element(weights_.begin(), weights_.end());
  T one = 1;
  while (one < 0x1p22 && std::round(2 * one * largest) <= INT16_MAX) one *= 2;
  for (T& weight : weights_) weight = std::round(weight * one) / one;
}

template class ResamplingTaps<float>;
template class ResamplingTaps<double>;

}  // namespace rush::cpu
