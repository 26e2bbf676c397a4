#include <algorithm>

#include "core/check.h"
#include "core/tensor_spec.h"
#include "ops/spectral/normalization.h"

namespace rush::rules {
namespace {

// Returns the dimensions, wrapped.
DimVector check_transform(const TensorBase& self, IntArrayRef dims, int64_t normalization) {
  const ScalarType precision = toRealValueType(self.dtype());
  check<NotImplementedError>(
      precision == kFloat || precision == kDouble,
      "transforms are in float32 or float64, but got {}. Convert the tensor.", self.dtype());
  check(normalization >= kUnscaled && normalization <= kByPoints,
        "the normalization must be 0, 1 or 2, but got {}", normalization);
  for (const int64_t dim : dims) {
    check(self.size(dim) > 0, "dimension {} of sizes {} has no points to transform", dim,
          self.sizes());
  }
  return wrap_dims(dims, self.dim());
}

void check_kind(const TensorBase& self, bool is_complex) {
  check(self.is_complex() == is_complex, "expected a {} tensor, but got {}",
        is_complex ? "complex" : "real", self.dtype());
}

// As in PyTorch, the dimensions that are not transformed are outermost. Both groups keep the order
// that `strides` gives them, except that `innermost`, if it is a dimension, comes last.
DimVector result_strides(IntArrayRef sizes, IntArrayRef strides, IntArrayRef dims,
                         int64_t innermost = -1) {
  DimVector order;
  for (int64_t dim = 0; dim < static_cast<int64_t>(sizes.size()); ++dim) {
    if (std::find(dims.begin(), dims.end(), dim) == dims.end()) order.push_back(dim);
  }
  const size_t others = order.size();
  order.append(dims);
  const auto is_outside = [&](int64_t a, int64_t b) {
    return a != innermost && (b == innermost || strides[a] > strides[b]);
  };
  std::stable_sort(order.begin(), order.begin() + others, is_outside);
  std::stable_sort(order.begin() + others, order.end(), is_outside);
  return dense_strides(sizes, order);
}

}  // namespace

TensorSpec _fft_c2c(const TensorBase& self, IntArrayRef dim, int64_t normalization,
                    bool /*forward*/) {
  check_kind(self, /*is_complex=*/true);
  const DimVector dims = check_transform(self, dim, normalization);
  if (dims.empty()) return TensorSpec::like(self);
  return {self.sizes(), result_strides(self.sizes(), self.strides(), dims), self.dtype()};
}

TensorSpec _fft_r2c(const TensorBase& self, IntArrayRef dim, int64_t normalization, bool onesided) {
  check_kind(self, /*is_complex=*/false);
  const DimVector dims = check_transform(self, dim, normalization);
  check(!dims.empty(), "a real transform needs at least one dimension");
  DimVector sizes = self.sizes();
  if (onesided) sizes[dims.back()] = sizes[dims.back()] / 2 + 1;
  return {sizes, result_strides(sizes, self.strides(), dims, dims.back()),
          toComplexType(self.dtype())};
}

TensorSpec _fft_c2r(const TensorBase& self, IntArrayRef dim, int64_t normalization,
                    int64_t last_dim_size) {
  check_kind(self, /*is_complex=*/true);
  DimVector dims = check_transform(self, dim, normalization);
  check(!dims.empty(), "a real transform needs at least one dimension");
  const int64_t last = dims.back();
  check(last_dim_size > 0 && last_dim_size / 2 < self.size(last),
        "{} frequencies cannot give {} points", self.size(last), last_dim_size);
  dims.pop_back();
  // The other dimensions are transformed first, and that decides their order.
  DimVector strides = self.strides();
  if (!dims.empty()) strides = result_strides(self.sizes(), strides, dims);
  DimVector sizes = self.sizes();
  sizes[last] = last_dim_size;
  return {sizes, result_strides(sizes, strides, {last}), toRealValueType(self.dtype())};
}

}  // namespace rush::rules
