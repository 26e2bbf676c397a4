#pragma once

#include <cstdint>

#include <rushlight/array_ref.h>

#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/scratch.h"
#include "ops/resampling/resampled_axis.h"

namespace rush::cpu {

/// The taps of an `AxisFilter`, or of its transpose, as tables.
template <class T>
class ResamplingTaps {
 public:
  static ResamplingTaps of(const ResampledAxis& axis);

  int64_t count() const { return count_; }
  int64_t outputs() const { return outputs_; }
  /// An array with an entry for each output.
  const int64_t* sources(int64_t tap) const { return &sources_[tap * outputs_]; }
  const T* weights(int64_t tap) const { return &weights_[tap * outputs_]; }

 private:
  explicit ResamplingTaps(const ResampledAxis& axis);
  /// The transpose of `forward`. `readers` has the outputs that read each of its inputs.
  ResamplingTaps(const ResamplingTaps& forward, ArrayRef<Interval> readers);

  void set(int64_t output, int64_t tap, int64_t source, T weight);
  void shorten_weights();

  int64_t count_;
  int64_t outputs_;
  Scratch<int64_t> sources_;
  Scratch<T> weights_;
};

}  // namespace rush::cpu
