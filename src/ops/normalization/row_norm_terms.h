#pragma once

// What the rules, composites and kernels of RMS norm and weight norm agree on.

#include <limits>
#include <optional>

#include <rushlight/tensor_base.h>

namespace rush {

/// What an RMS norm adds to its mean square.
inline double rms_epsilon(ScalarType dtype, std::optional<double> eps) {
  const bool is_double = dtype == kDouble || dtype == kComplexDouble;
  return eps.value_or(is_double ? std::numeric_limits<double>::epsilon()
                                : std::numeric_limits<float>::epsilon());
}

/// How many slices a weight norm along `dim` has.
inline int64_t weight_norm_slices(const TensorBase& v, int64_t dim) {
  return dim == -1 || v.dim() == 0 ? 1 : v.size(dim);
}

}  // namespace rush
