#include <array>
#include <optional>

#include "core/check.h"
#include "core/dim_set.h"
#include "core/tensor_spec.h"
#include "ops/check_like.h"
#include "ops/pointwise/pointwise_spec.h"

namespace rush::rules {
namespace {

using SpecPair = std::array<TensorSpec, 2>;

TensorSpec reduced_spec(const TensorBase& self, DimSet dims, bool keepdim, ScalarType dtype) {
  DimVector sizes;
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (!dims.contains(dim)) {
      sizes.push_back(self.size(dim));
    } else if (keepdim) {
      sizes.push_back(1);
    }
  }
  return TensorSpec::contiguous(sizes, dtype);
}

// Sums and products of integers and bools are int64, unless the caller says otherwise.
ScalarType accumulated_dtype(const TensorBase& self, std::optional<ScalarType> dtype) {
  return dtype.value_or(isIntegralType(self.dtype(), true) ? kLong : self.dtype());
}

// For a reduction that has no result for zero elements.
DimSet nonempty_dims(const TensorBase& self, OptionalIntArrayRef dim) {
  const DimSet dims = DimSet::reduced(dim, self.dim());
  if (dims.count_in(self.sizes()) > 0) return dims;
  check(dim.has_value() && !dim->empty(),
        "a tensor of sizes {} has no elements to reduce. Name a dimension that is not empty.",
        self.sizes());
  fail<IndexError>("cannot reduce dimensions {} of sizes {}, as one of them is empty", *dim,
                   self.sizes());
}

}  // namespace

TensorSpec sum(const TensorBase& self, OptionalIntArrayRef dim, bool keepdim,
               std::optional<ScalarType> dtype) {
  return reduced_spec(self, DimSet::reduced(dim, self.dim()), keepdim,
                      accumulated_dtype(self, dtype));
}

TensorSpec mean(const TensorBase& self, OptionalIntArrayRef dim, bool keepdim,
                std::optional<ScalarType> dtype) {
  const ScalarType result = dtype.value_or(self.dtype());
  check(!isIntegralType(result, true), "a mean cannot be {}. Pass a floating-point dtype.", result);
  return sum(self, dim, keepdim, result);
}

TensorSpec prod(const TensorBase& self, int64_t dim, bool keepdim,
                std::optional<ScalarType> dtype) {
  return sum(self, dim, keepdim, dtype);
}

TensorSpec extreme(const TensorBase& self, IntArrayRef dim, bool keepdim) {
  return reduced_spec(self, nonempty_dims(self, dim), keepdim, self.dtype());
}

SpecPair indexed_extreme(const TensorBase& self, int64_t dim, bool keepdim) {
  const TensorSpec values = extreme(self, dim, keepdim);
  return {values, {values.sizes, values.strides, kLong}};
}

TensorSpec truth(const TensorBase& self, OptionalIntArrayRef dim, bool keepdim) {
  const DimSet dims = dim ? DimSet::exactly(*dim, self.dim()) : DimSet::all();
  return reduced_spec(self, dims, keepdim, self.dtype() == kByte ? kByte : kBool);
}

TensorSpec hash_tensor(const TensorBase& self, IntArrayRef dim, bool keepdim, int64_t mode) {
  check(mode == 0, "the only mode is 0, an exclusive or, but got {}", mode);
  return reduced_spec(self, nonempty_dims(self, dim), keepdim, kUInt64);
}

TensorSpec spread(const TensorBase& self, OptionalIntArrayRef dim,
                  const std::optional<Scalar>& correction, bool keepdim) {
  const DimSet dims = DimSet::reduced(dim, self.dim());
  const double count = dims.count_in(self.sizes());
  if (count <= correction.value_or(1).toDouble()) {
    warn(format_message("the variance of {} elements with a correction of {} is not finite", count,
                        correction.value_or(1)));
  }
  return reduced_spec(self, dims, keepdim, require_floating(self.dtype()));
}

SpecPair spread_and_mean(const TensorBase& self, OptionalIntArrayRef dim,
                         const std::optional<Scalar>& correction, bool keepdim) {
  const TensorSpec spec = spread(self, dim, correction, keepdim);
  return {spec, spec};
}

TensorSpec scan(const TensorBase& self, int64_t dim, std::optional<ScalarType> dtype) {
  wrap_dim(dim, self.dim());
  return TensorSpec::contiguous(self.sizes(), require_numeric(accumulated_dtype(self, dtype)));
}

TensorSpec logcumsumexp(const TensorBase& self, int64_t dim) {
  return scan(self, dim, self.is_complex() ? self.dtype() : require_floating(self.dtype()));
}

TensorSpec _recurrence(const TensorBase& terms, const TensorBase& factors, bool /*reverse*/) {
  check(terms.dim() > 0, "expected lines of terms, but got a 0-d tensor");
  DimVector sizes(terms.sizes());
  --sizes.back();
  require_floating_or_complex(terms.dtype());
  check_like("factors", factors, sizes, terms.dtype());
  return TensorSpec::contiguous(terms.sizes(), terms.dtype());
}

SpecPair running_extreme(const TensorBase& self, int64_t dim) {
  wrap_dim(dim, self.dim());
  return {TensorSpec::contiguous(self.sizes(), self.dtype()),
          TensorSpec::contiguous(self.sizes(), kLong)};
}

SpecPair kthvalue(const TensorBase& self, int64_t k, int64_t dim, bool keepdim) {
  SpecPair specs = indexed_extreme(self, dim, keepdim);
  const int64_t available = self.dim() > 0 ? self.size(dim) : 1;
  check(k >= 1 && k <= available, "k must be from 1 to {}, the size of dimension {}, but got {}",
        available, dim, k);
  return specs;
}

SpecPair sort(const TensorBase& self, std::optional<bool> /*stable*/, int64_t dim,
              bool /*descending*/) {
  wrap_dim(dim, self.dim());
  return {TensorSpec::like(self), TensorSpec::like(self, kLong)};
}

SpecPair topk(const TensorBase& self, int64_t k, int64_t dim, bool /*largest*/, bool /*sorted*/) {
  dim = wrap_dim(dim, self.dim());
  DimVector sizes(self.sizes());
  const int64_t available = sizes.empty() ? 1 : std::exchange(sizes[dim], k);
  check(k >= 0 && k <= available, "k must be from 0 to {}, the size of dimension {}, but got {}",
        available, dim, k);
  return {TensorSpec::contiguous(sizes, require_numeric(self.dtype())),
          TensorSpec::contiguous(sizes, kLong)};
}

}  // namespace rush::rules
