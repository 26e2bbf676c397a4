#include <algorithm>
#include <optional>

#include "backends/cuda/primitives/staging.h"
#include "backends/cuda/reduction/reducers.h"
#include "core/visit_dtype.h"
#include "kernels/all.h"
#include "kernels/amax.h"
#include "kernels/amin.h"
#include "kernels/any.h"
#include "kernels/hash_tensor.h"
#include "kernels/linalg_vector_norm.h"
#include "kernels/max.h"
#include "kernels/mean.h"
#include "kernels/min.h"
#include "kernels/prod.h"
#include "kernels/std.h"
#include "kernels/std_mean.h"
#include "kernels/sum.h"
#include "kernels/var.h"
#include "kernels/var_mean.h"

namespace rush::cuda_backend {
namespace {

// The output already has the dtype that these arguments ask for, and shows whether dimensions stay.
using OptionalDtype = std::optional<ScalarType>;

LineLayout lines_of(const TensorBase& input, DimSet dims) {
  return {input.sizes(), input.strides(), dims};
}

// `self` is rounded to `dtype` first.
void fold(FoldKind kind, const TensorBase& self, DimSet dims, ScalarType dtype,
          const TensorBase& out, double divisor = 1) {
  const bool is_complex = isComplexType(dtype);
  const TensorBase rounded = as_operand_of(self, dtype);
  const TensorBase input = is_complex ? cast_to(rounded, kComplexDouble) : rounded;
  const StagedOutput result(out, is_complex ? kComplexDouble : out.dtype());
  fold_lines(lines_of(input, dims), {kind, elements_of(input), result.elements(), divisor});
  result.commit();
}

void sum(const TensorBase& self, OptionalIntArrayRef dim, bool /*keepdim*/, OptionalDtype,
         const TensorBase& out) {
  fold(FoldKind::Sum, self, DimSet::reduced(dim, self.dim()), out.dtype(), out);
}

// A mean in a half type rounds only its result.
void mean(const TensorBase& self, OptionalIntArrayRef dim, bool /*keepdim*/, OptionalDtype,
          const TensorBase& out) {
  const DimSet dims = DimSet::reduced(dim, self.dim());
  fold(FoldKind::Sum, self, dims, compute_dtype(out.dtype()), out, dims.count_in(self.sizes()));
}

void prod(const TensorBase& self, int64_t dim, bool /*keepdim*/, OptionalDtype,
          const TensorBase& out) {
  fold(FoldKind::Product, self, DimSet::exactly(dim, self.dim()), out.dtype(), out);
}

bool is_euclidean(const TensorBase& self, const Scalar& ord, OptionalIntArrayRef, bool,
                  OptionalDtype) {
  return ord.equal(2) && !self.is_complex();
}

void euclidean_norm(const TensorBase& self, const Scalar& /*ord*/, OptionalIntArrayRef dim,
                    bool /*keepdim*/, OptionalDtype, const TensorBase& out) {
  fold(FoldKind::EuclideanNorm, self, DimSet::reduced(dim, self.dim()), compute_dtype(out.dtype()),
       out);
}

// Any is the sum of bools, and all their product.
template <FoldKind kKind>
void truth(const TensorBase& self, OptionalIntArrayRef dim, bool /*keepdim*/,
           const TensorBase& out) {
  const TensorBase flags = cast_to(self, kBool);
  fold_lines(lines_of(flags, dim ? DimSet::exactly(*dim, self.dim()) : DimSet::all()),
             {kKind, elements_of(flags), {out.data_ptr(), kBool}});
}

// Of the bits of int64 or float64 elements.
void hash(const TensorBase& self, IntArrayRef dim, bool /*keepdim*/, int64_t /*mode*/,
          const TensorBase& out) {
  const TensorBase wide = cast_to(self, self.is_floating_point() ? kDouble : kLong);
  fold_lines(lines_of(wide, DimSet::reduced(dim, self.dim())),
             {FoldKind::Parity, {wide.data_ptr(), kLong}, {out.data_ptr(), kLong}});
}

template <bool kLargest>
void extreme(const TensorBase& self, IntArrayRef dim, bool /*keepdim*/, const TensorBase& out) {
  find_extremes(lines_of(self, DimSet::reduced(dim, self.dim())),
                {kLargest, elements_of(self), elements_of(out)});
}

template <bool kLargest>
void indexed_extreme(const TensorBase& self, int64_t dim, bool /*keepdim*/,
                     const TensorBase& values, const TensorBase& indices) {
  find_extremes(lines_of(self, DimSet::exactly(dim, self.dim())),
                {kLargest, elements_of(self), elements_of(values), indices.data_ptr<int64_t>()});
}

template <bool kRoot>
void spread_and_mean(const TensorBase& self, OptionalIntArrayRef dim,
                     const std::optional<Scalar>& correction, bool /*keepdim*/,
                     const TensorBase& out, const TensorBase& means) {
  const DimSet dims = DimSet::reduced(dim, self.dim());
  const double freedom = dims.count_in(self.sizes()) - correction.value_or(1).toDouble();
  measure_spread(lines_of(self, dims), {elements_of(self), elements_of(out), elements_of(means),
                                        std::max(freedom, 0.0), kRoot});
}

template <bool kRoot>
void spread(const TensorBase& self, OptionalIntArrayRef dim,
            const std::optional<Scalar>& correction, bool keepdim, const TensorBase& out) {
  spread_and_mean<kRoot>(self, dim, correction, keepdim, out, {});
}

}  // namespace

void register_reduction_kernels() {
  kernels::sum_dim_IntList.set(kCUDA, sum);
  kernels::mean_dim.set(kCUDA, mean);
  kernels::prod_dim_int.set(kCUDA, prod);
  kernels::linalg_vector_norm.set(kCUDA, euclidean_norm, is_euclidean);
  kernels::any_dims.set(kCUDA, truth<FoldKind::Sum>);
  kernels::all_dims.set(kCUDA, truth<FoldKind::Product>);
  kernels::hash_tensor.set(kCUDA, hash);
  kernels::amax.set(kCUDA, extreme<true>);
  kernels::amin.set(kCUDA, extreme<false>);
  kernels::max_dim.set(kCUDA, indexed_extreme<true>);
  kernels::min_dim.set(kCUDA, indexed_extreme<false>);
  kernels::var_correction.set(kCUDA, spread<false>);
  kernels::std_correction.set(kCUDA, spread<true>);
  kernels::var_mean_correction.set(kCUDA, spread_and_mean<false>);
  kernels::std_mean_correction.set(kCUDA, spread_and_mean<true>);
}

}  // namespace rush::cuda_backend
