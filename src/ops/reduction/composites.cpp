#include <rushlight/ops/imag.h>
#include <rushlight/ops/logcumsumexp.h>
#include <rushlight/ops/real.h>
#include <rushlight/ops/std_mean.h>
#include <rushlight/ops/var_mean.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/shape.h"
#include "core/type_promotion.h"
#include "ops/pointwise/pointwise_spec.h"

namespace rush::composite {
namespace {

using TensorPair = std::tuple<Tensor, Tensor>;
using OptionalDtype = std::optional<ScalarType>;
using IndexedExtreme = TensorPair (Tensor::*)(int64_t, bool) const;

constexpr std::nullopt_t kAllDims = std::nullopt;

Tensor index_of(IndexedExtreme extreme, const Tensor& self, std::optional<int64_t> dim,
                bool keepdim) {
  require_numeric(self.dtype());
  if (dim.has_value()) return std::get<1>((self.*extreme)(*dim, keepdim));
  const Tensor index = std::get<1>((self.reshape(-1).*extreme)(0, false));
  return keepdim ? index.view(DimVector(self.dim(), 1)) : index;
}

// The older overloads of var and std have a flag in place of the correction.
std::optional<Scalar> correction_for(bool unbiased) { return unbiased ? 1 : 0; }

ScalarType in_place_dtype(const Tensor& self, OptionalDtype dtype) {
  check(dtype.value_or(self.dtype()) == self.dtype(),
        "in place, dtype must be the tensor's own, {}, but got {}", self.dtype(),
        dtype.value_or(self.dtype()));
  return self.dtype();
}

}  // namespace

Tensor sum(const Tensor& self, OptionalDtype dtype) { return self.sum(kAllDims, false, dtype); }
Tensor mean(const Tensor& self, OptionalDtype dtype) { return self.mean(kAllDims, false, dtype); }
Tensor prod(const Tensor& self, OptionalDtype dtype) {
  return self.reshape(-1).prod(0, false, dtype);
}

Tensor nansum(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, OptionalDtype dtype) {
  return self.masked_fill(self.isnan(), 0).sum(dim, keepdim, dtype);
}

Tensor nanmean(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, OptionalDtype dtype) {
  require_floating(self.dtype());
  if (dtype) require_floating_or_complex(*dtype);
  return self.nansum(dim, keepdim, dtype) / self.eq(self).sum(dim, keepdim);
}

Tensor sum_to_size(const Tensor& self, IntArrayRef size) {
  check(broadcasts_to(size, self.sizes()), "sizes {} do not expand to {}", size, self.sizes());
  const int64_t added = self.dim() - std::ssize(size);
  DimVector dims;
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (dim < added || size[dim - added] != self.size(dim)) dims.push_back(dim);
  }
  if (size.empty()) return self.sum();
  return dims.empty() ? self : self.sum(dims, /*keepdim=*/true).view(size);
}

Tensor count_nonzero(const Tensor& self, IntArrayRef dim) { return (self != false).sum(dim); }
Tensor count_nonzero(const Tensor& self, std::optional<int64_t> dim) {
  return self.count_nonzero(dim.has_value() ? IntArrayRef(*dim) : IntArrayRef());
}

Tensor logsumexp(const Tensor& self, IntArrayRef dim, bool keepdim) {
  const ScalarType dtype = floating_dtype(self.dtype());
  const Tensor x = self.to(dtype);  // As in PyTorch, a half type is rounded at each step.
  if (x.numel() == 0) return x.sum(dim, keepdim).log();
  // The largest element is taken out, so that no exponential overflows, unless it is infinite.
  const Tensor shift = real(x).amax(dim, /*keepdim=*/true).nan_to_num(0, 0, 0);
  const Tensor total = (x - shift).exp().sum(dim, keepdim);
  return total.log() + shift.view(total.sizes());
}

Tensor max(const Tensor& self) { return self.amax(); }
Tensor min(const Tensor& self) { return self.amin(); }

TensorPair aminmax(const Tensor& self, std::optional<int64_t> dim, bool keepdim) {
  const IntArrayRef dims = dim.has_value() ? IntArrayRef(*dim) : IntArrayRef();
  return {self.amin(dims, keepdim), self.amax(dims, keepdim)};
}

Tensor argmax(const Tensor& self, std::optional<int64_t> dim, bool keepdim) {
  return index_of(&Tensor::max, self, dim, keepdim);
}
Tensor argmin(const Tensor& self, std::optional<int64_t> dim, bool keepdim) {
  return index_of(&Tensor::min, self, dim, keepdim);
}

Tensor any(const Tensor& self) { return self.any(kAllDims); }
Tensor all(const Tensor& self) { return self.all(kAllDims); }
Tensor any(const Tensor& self, int64_t dim, bool keepdim) {
  return self.any(IntArrayRef(dim), keepdim);
}
Tensor all(const Tensor& self, int64_t dim, bool keepdim) {
  return self.all(IntArrayRef(dim), keepdim);
}

Tensor _is_all_true(const Tensor& self) { return self.all(); }
Tensor _is_any_true(const Tensor& self) { return self.any(); }

// These four serve complex tensors, whose variance is the sum of their two parts' variances.
Tensor var(const Tensor& self, OptionalIntArrayRef dim, const std::optional<Scalar>& correction,
           bool keepdim) {
  return real(self).var(dim, correction, keepdim) + imag(self).var(dim, correction, keepdim);
}
Tensor std(const Tensor& self, OptionalIntArrayRef dim, const std::optional<Scalar>& correction,
           bool keepdim) {
  return self.var(dim, correction, keepdim).sqrt();
}
TensorPair var_mean(const Tensor& self, OptionalIntArrayRef dim,
                    const std::optional<Scalar>& correction, bool keepdim) {
  return {self.var(dim, correction, keepdim), self.mean(dim, keepdim)};
}
TensorPair std_mean(const Tensor& self, OptionalIntArrayRef dim,
                    const std::optional<Scalar>& correction, bool keepdim) {
  return {self.std(dim, correction, keepdim), self.mean(dim, keepdim)};
}

Tensor var(const Tensor& self, bool unbiased) { return self.var(kAllDims, unbiased); }
Tensor std(const Tensor& self, bool unbiased) { return self.std(kAllDims, unbiased); }
TensorPair var_mean(const Tensor& self, bool unbiased) {
  return rush::var_mean(self, kAllDims, unbiased);
}
TensorPair std_mean(const Tensor& self, bool unbiased) {
  return rush::std_mean(self, kAllDims, unbiased);
}

Tensor var(const Tensor& self, OptionalIntArrayRef dim, bool unbiased, bool keepdim) {
  return self.var(dim, correction_for(unbiased), keepdim);
}
Tensor std(const Tensor& self, OptionalIntArrayRef dim, bool unbiased, bool keepdim) {
  return self.std(dim, correction_for(unbiased), keepdim);
}
TensorPair var_mean(const Tensor& self, OptionalIntArrayRef dim, bool unbiased, bool keepdim) {
  return rush::var_mean(self, dim, correction_for(unbiased), keepdim);
}
TensorPair std_mean(const Tensor& self, OptionalIntArrayRef dim, bool unbiased, bool keepdim) {
  return rush::std_mean(self, dim, correction_for(unbiased), keepdim);
}

void cumsum_(const Tensor& self, int64_t dim, OptionalDtype dtype) {
  self.copy_(self.cumsum(dim, in_place_dtype(self, dtype)));
}
void cumprod_(const Tensor& self, int64_t dim, OptionalDtype dtype) {
  self.copy_(self.cumprod(dim, in_place_dtype(self, dtype)));
}

Tensor _logcumsumexp(const Tensor& self, int64_t dim) { return logcumsumexp(self, dim); }

TensorPair sort(const Tensor& self, int64_t dim, bool descending) {
  return self.sort(/*stable=*/false, dim, descending);
}
Tensor argsort(const Tensor& self, int64_t dim, bool descending) {
  return std::get<1>(self.sort(dim, descending));
}
Tensor argsort(const Tensor& self, bool stable, int64_t dim, bool descending) {
  return std::get<1>(self.sort(stable, dim, descending));
}

Tensor msort(const Tensor& self) { return std::get<0>(self.sort(0)); }

}  // namespace rush::composite
