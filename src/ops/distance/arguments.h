#pragma once

#include <optional>

#include "core/check.h"
#include "ops/linalg/matrices.h"

namespace rush {

/// The dtype that a norm converts its input to.
inline ScalarType measured_dtype(const TensorBase& self, std::optional<ScalarType> dtype) {
  check_inexact(self.dtype());
  const ScalarType wanted = dtype.value_or(self.dtype());
  check(isComplexType(wanted) == self.is_complex() && promoteTypes(self.dtype(), wanted) == wanted,
        "dtype must be of the input's kind and hold every {} value, but is {}", self.dtype(),
        wanted);
  return wanted;
}

template <class Exception = Error>
double real_order(const Scalar& order) {
  check<Exception>(!order.isComplex(), "the order of a norm must be real, but is {}", order);
  return order.toDouble();
}

/// For the distances between the rows of `x1` and those of `x2`.
inline void check_points(const TensorBase& x1, const TensorBase& x2, double p) {
  check_matrices("x1", x1);
  check_matrices("x2", x2);
  check(x1.size(-1) == x2.size(-1), "the rows must be equally long, but the sizes are {} and {}",
        x1.sizes(), x2.sizes());
  check(x1.is_floating_point(), "expected floating-point rows, but got {}. Convert them with to()",
        x1.dtype());
  check_same_dtype(x1, x2);
  check(p >= 0, "p must not be negative, but is {}", p);
}

/// The same for equal batches. Returns the sizes of the distances, which all `like_result` have.
inline DimVector check_distances(const TensorBase& x1, const TensorBase& x2, double p,
                                 std::initializer_list<const TensorBase*> like_result = {}) {
  check_points(x1, x2, p);
  check(batch_sizes(x1) == batch_sizes(x2),
        "the batches must be equal, but the sizes are {} and {}", x1.sizes(), x2.sizes());
  DimVector sizes = joined(batch_sizes(x1), {x1.size(-2), x2.size(-2)});
  for (const TensorBase* tensor : like_result) {
    check_same_dtype(x1, *tensor);
    check(sizes == tensor->sizes(), "expected the sizes of the distances, {}, but got {}", sizes,
          tensor->sizes());
  }
  return sizes;
}

}  // namespace rush
