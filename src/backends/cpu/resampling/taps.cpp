#include "backends/cpu/resampling/taps.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/shape.h"
#include "ops/resampling/axis_filter.h"

namespace rush::cpu {
namespace {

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
    : count_(longest_of(readers)),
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
    : count_(AxisFilter<T>(axis).count()),
      outputs_(axis.output_size),
      sources_(checked_numel({count_, outputs_})),
      weights_(sources_.size()) {
  const AxisFilter<T> filter(axis);
  for (int64_t output = 0; output < outputs_; ++output) {
    filter.for_each_tap(
        output, [&](int64_t tap, int64_t source, T weight) { set(output, tap, source, weight); });
  }
  if (axis.weights_for == kByte) shorten_weights();
}

template <class T>
void ResamplingTaps<T>::set(int64_t output, int64_t tap, int64_t source, T weight) {
  sources_[tap * outputs_ + output] = source;
  weights_[tap * outputs_ + output] = weight;
}

// Repeats of a source are joined first.
template <class T>
void ResamplingTaps<T>::shorten_weights() {
  for (int64_t i = count_ * outputs_ - 1; i >= outputs_; --i) {
    if (sources_[i] == sources_[i - outputs_])
      weights_[i - outputs_] += std::exchange(weights_[i], 0);
  }
  const T one = AxisFilter<T>::fixed_point_one(*std::max_element(weights_.begin(), weights_.end()));
  for (T& weight : weights_) weight = std::round(weight * one) / one;
}

template class ResamplingTaps<float>;
template class ResamplingTaps<double>;

}  // namespace rush::cpu
