#include <limits>

#include "core/dim_set.h"
#include "ops/distance/arguments.h"

namespace rush::rules {

TensorSpec linalg_vector_norm(const TensorBase& self, const Scalar& ord, OptionalIntArrayRef dim,
                              bool keepdim, std::optional<ScalarType> dtype) {
  const ScalarType result = toRealValueType(measured_dtype(self, dtype));
  const double order = real_order(ord);
  const DimSet dims = DimSet::reduced(dim, self.dim());
  const bool needs_elements = order < 0 || order == std::numeric_limits<double>::infinity();
  check(!needs_elements || dims.count_in(self.sizes()) > 0,
        "a norm of order {} needs elements, and the reduced dimensions of sizes {} have none", ord,
        self.sizes());
  DimVector sizes;
  for (int64_t each = 0; each < self.dim(); ++each) {
    if (keepdim || !dims.contains(each)) sizes.push_back(dims.contains(each) ? 1 : self.size(each));
  }
  return TensorSpec::contiguous(sizes, result);
}

TensorSpec _pdist_forward(const TensorBase& self, double p) {
  check_rank("the input", self, 2);
  check_points(self, self, p);
  const int64_t rows = self.size(0);
  return TensorSpec::contiguous((checked_numel({rows, rows}) - rows) / 2, self.dtype());
}

TensorSpec _distances(const TensorBase& x1, const TensorBase& x2, double p) {
  return TensorSpec::contiguous(check_distances(x1, x2, p), x1.dtype());
}

TensorSpec _cdist_backward(const TensorBase& grad_output, const TensorBase& x1,
                           const TensorBase& x2, double p, const TensorBase& cdist) {
  check_distances(x1, x2, p, {&grad_output, &cdist});
  return TensorSpec::contiguous(x1.sizes(), x1.dtype());
}

}  // namespace rush::rules
