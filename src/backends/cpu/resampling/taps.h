#pragma once

#include <cstdint>

#include <rushlight/array_ref.h>
#include <rushlight/scalar_type.h>

#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/scratch.h"
#include "ops/resampling/filter.h"

namespace rush::cpu {

/// The resampling of one dimension.
struct ResampledAxis {
  ResamplingFilter filter;
  int64_t input_size;
  int64_t output_size;
  double scale;  ///< Outputs per input. If it is not positive, the sizes decide.
  bool align_corners;
  /// As in PyTorch, weights are rounded to a half type, or for uint8 to 16-bit fixed point.
  ScalarType weights_for = kDouble;
  /// Whether this is the transpose of the resampling from `output_size` to `input_size`.
  bool transposed = false;

  ResampledAxis transpose() const {
    return {filter, output_size, input_size, scale, align_corners, weights_for, !transposed};
  }
};

/// Each output is a weighted sum of `count` inputs, which are neighbours or repeats. Positions are
/// worked out in T, as PyTorch does: for float32, their rounding shows in the result.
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
  void set_interpolated(const ResampledAxis& axis, int64_t output);
  void set_antialiased(const ResampledAxis& axis, int64_t output);
  void shorten_weights();

  T step_;  // Inputs per output.
  int64_t last_source_;
  int64_t count_;
  int64_t outputs_;
  Scratch<int64_t> sources_;
  Scratch<T> weights_;
};

}  // namespace rush::cpu
