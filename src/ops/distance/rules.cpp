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
  check_points(x1, x2, p);
  check(batch_sizes(x1) == batch_sizes(x2),
        "the batches must be equal, but the sizes are {} and {}", x1.sizes(), x2.sizes());
  return TensorSpec::contiguous(joined(batch_sizes(x1), {x1.size(-2), x2.size(-2)}), x1.dtype());
}

}  // namespace rush::rules
