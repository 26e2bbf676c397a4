#include <algorithm>

#include "backends/vulkan/primitives/folds.h"
#include "backends/vulkan/primitives/moves.h"
#include "core/visit_dtype.h"
#include "kernels/_recurrence.h"
#include "kernels/all.h"
#include "kernels/amax.h"
#include "kernels/amin.h"
#include "kernels/any.h"
#include "kernels/cummax.h"
#include "kernels/cummin.h"
#include "kernels/cumprod.h"
#include "kernels/cumsum.h"
#include "kernels/hash_tensor.h"
#include "kernels/linalg_vector_norm.h"
#include "kernels/logcumsumexp.h"
#include "kernels/max.h"
#include "kernels/mean.h"
#include "kernels/min.h"
#include "kernels/prod.h"
#include "kernels/std.h"
#include "kernels/std_mean.h"
#include "kernels/sum.h"
#include "kernels/var.h"
#include "kernels/var_mean.h"

namespace rush::vulkan_backend {
namespace {

// The output already has the dtype that these arguments ask for, and shows whether dimensions stay.
using OptionalDtype = std::optional<ScalarType>;

// As if it were rounded to `dtype`.
View as_operand_of(const TensorBase& tensor, ScalarType dtype) {
  const bool wraps = isIntegralType(tensor.dtype(), true) && isIntegralType(dtype, false);
  return wraps || compute_dtype(tensor.dtype()) == dtype ? tensor : converted(tensor, dtype);
}

void sum(const TensorBase& self, OptionalIntArrayRef dim, bool /*keepdim*/, OptionalDtype /*dtype*/,
         const TensorBase& out) {
  reduce(as_operand_of(self, out.dtype()), DimSet::reduced(dim, self.dim()), out);
}

// A mean in a half type rounds only its result.
void mean(const TensorBase& self, OptionalIntArrayRef dim, bool /*keepdim*/,
          OptionalDtype /*dtype*/, const TensorBase& out) {
  const DimSet dims = DimSet::reduced(dim, self.dim());
  reduce(as_operand_of(self, compute_dtype(out.dtype())), dims, out,
         {.divisor = dims.count_in(self.sizes())});
}

void prod(const TensorBase& self, int64_t dim, bool /*keepdim*/, OptionalDtype /*dtype*/,
          const TensorBase& out) {
  reduce(as_operand_of(self, out.dtype()), DimSet::exactly(dim, self.dim()), out, {kProduct});
}

View precise_like(const TensorBase& out) {
  return View::temporary(out.sizes(), compute_dtype(out.dtype()));
}

bool is_euclidean(const TensorBase& self, const Scalar& ord, OptionalIntArrayRef /*dim*/,
                  bool /*keepdim*/, OptionalDtype /*dtype*/) {
  return ord.equal(2) && !self.is_complex();
}

void euclidean_norm(const TensorBase& self, const Scalar& /*ord*/, OptionalIntArrayRef dim,
                    bool /*keepdim*/, OptionalDtype /*dtype*/, const TensorBase& out) {
  const View squares = precise_like(out);
  reduce(self, DimSet::reduced(dim, self.dim()), squares, {.squares = true});
  assign(out, sqrt(squares));
}

// Any is the sum of bools, and all their product.
template <int kFold>
void truth(const TensorBase& self, OptionalIntArrayRef dim, bool /*keepdim*/,
           const TensorBase& out) {
  reduce(converted(self, kBool), dim ? DimSet::exactly(*dim, self.dim()) : DimSet::all(),
         View(out).as(kBool), {kFold});
}

// Of the bits of int64 or float64 elements.
void hash(const TensorBase& self, IntArrayRef dim, bool /*keepdim*/, int64_t /*mode*/,
          const TensorBase& out) {
  const View bits = self.is_floating_point() ? converted(self, kDouble).as(kLong) : self;
  reduce(bits, DimSet::reduced(dim, self.dim()), View(out).as(kLong), {kParity});
}

template <int kFold>
void extreme(const TensorBase& self, IntArrayRef dim, bool /*keepdim*/, const TensorBase& out) {
  reduce(self, DimSet::reduced(dim, self.dim()), out, {kFold});
}

template <int kFold>
void indexed_extreme(const TensorBase& self, int64_t dim, bool /*keepdim*/,
                     const TensorBase& values, const TensorBase& indices) {
  reduce(self, DimSet::exactly(dim, self.dim()), values, {.fold = kFold, .positions = indices});
}

template <bool kRoot>
void spread_and_mean(const TensorBase& self, OptionalIntArrayRef dim,
                     const std::optional<Scalar>& correction, bool /*keepdim*/,
                     const TensorBase& out, const TensorBase& means) {
  const DimSet dims = DimSet::reduced(dim, self.dim());
  const double count = dims.count_in(self.sizes());
  const double freedom = count == 0 ? 0 : std::max(count - correction.value_or(1).toDouble(), 0.0);
  const View centre = precise_like(out);
  const View variance = precise_like(out);
  reduce(self, dims, centre, {.divisor = count});
  reduce(self, dims, variance, {.divisor = freedom, .squares = true, .centre = centre});
  assign({{means, centre}, {out, kRoot ? sqrt(variance) : variance}});
}

template <bool kRoot>
void spread(const TensorBase& self, OptionalIntArrayRef dim,
            const std::optional<Scalar>& correction, bool keepdim, const TensorBase& out) {
  spread_and_mean<kRoot>(self, dim, correction, keepdim, out, {});
}

template <int kFold>
void running_total(const TensorBase& self, int64_t dim, OptionalDtype /*dtype*/,
                   const TensorBase& out) {
  scan(kFold, as_operand_of(self, out.dtype()).lines_along(dim), View(out).lines_along(dim));
}

void logcumsumexp(const TensorBase& self, int64_t dim, const TensorBase& out) {
  running_total<kLogSum>(self, dim, {}, out);
}

template <int kFold>
void running_extreme(const TensorBase& self, int64_t dim, const TensorBase& values,
                     const TensorBase& indices) {
  scan(kFold, View(self).lines_along(dim), View(values).lines_along(dim),
       View(indices).lines_along(dim));
}

// An invocation takes each whole line: products of the factors could overflow where no result does.
void recurrence(const TensorBase& terms, const TensorBase& factors, bool reverse,
                const TensorBase& out) {
  constexpr int64_t kLongestPiece = 1 << 15;
  const auto in_order = [&](const View& view) { return reverse ? view.reversed(-1) : view; };
  for (int64_t first = 0; first < out.size(-1); first += kLongestPiece) {
    const int32_t bounds[] = {to_int(first), to_int(std::min(first + kLongestPiece, out.size(-1)))};
    Dispatch("recurrence", arithmetic_of(out.dtype()))
        .reads(in_order(terms), 1)
        .reads(in_order(factors), 1)
        .writes(in_order(out), 1)
        .with(bounds)
        .run();
  }
}

}  // namespace

void register_reduction_kernels() {
  kernels::sum_dim_IntList.set(kVulkan, sum);
  kernels::mean_dim.set(kVulkan, mean);
  kernels::prod_dim_int.set(kVulkan, prod);
  kernels::linalg_vector_norm.set(kVulkan, euclidean_norm, is_euclidean);
  kernels::any_dims.set(kVulkan, truth<kSum>);
  kernels::all_dims.set(kVulkan, truth<kProduct>);
  kernels::hash_tensor.set(kVulkan, hash);
  kernels::amax.set(kVulkan, extreme<kLargest>);
  kernels::amin.set(kVulkan, extreme<kSmallest>);
  kernels::max_dim.set(kVulkan, indexed_extreme<kLargest>);
  kernels::min_dim.set(kVulkan, indexed_extreme<kSmallest>);
  kernels::var_correction.set(kVulkan, spread<false>);
  kernels::std_correction.set(kVulkan, spread<true>);
  kernels::var_mean_correction.set(kVulkan, spread_and_mean<false>);
  kernels::std_mean_correction.set(kVulkan, spread_and_mean<true>);
  kernels::cumsum.set(kVulkan, running_total<kSum>);
  kernels::cumprod.set(kVulkan, running_total<kProduct>);
  kernels::logcumsumexp.set(kVulkan, logcumsumexp);
  kernels::cummax.set(kVulkan, running_extreme<kLargest>);
  kernels::cummin.set(kVulkan, running_extreme<kSmallest>);
  kernels::_recurrence.set(kVulkan, recurrence);
}

}  // namespace rush::vulkan_backend
