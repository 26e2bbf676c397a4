#include <algorithm>
#include <optional>

#include "backends/cpu/reduction/reducers.h"
#include "dispatch/kernel_freedoms.h"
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

namespace rush::cpu {
namespace {

// The output already has the dtype that these arguments ask for, and shows whether dimensions stay.
using OptionalDtype = std::optional<ScalarType>;

void sum(const TensorBase& self, OptionalIntArrayRef dim, bool /*keepdim*/, OptionalDtype,
         const TensorBase& out) {
  run_reduction(sum_reducer(out.dtype()),
                {self, DimSet::reduced(dim, self.dim()), {&out}, out.dtype()});
}

void mean(const TensorBase& self, OptionalIntArrayRef dim, bool /*keepdim*/, OptionalDtype,
          const TensorBase& out) {
  const DimSet dims = DimSet::reduced(dim, self.dim());
  // A mean in a half type rounds only its result.
  run_reduction(
      sum_reducer(out.dtype()),
      {.input = self, .dims = dims, .outputs = {&out}, .divisor = dims.count_in(self.sizes())});
}

void prod(const TensorBase& self, int64_t dim, bool /*keepdim*/, OptionalDtype,
          const TensorBase& out) {
  run_reduction(product_reducer(out.dtype()),
                {self, DimSet::exactly(dim, self.dim()), {&out}, out.dtype()});
}

template <Extreme kWhich>
void extreme(const TensorBase& self, IntArrayRef dim, bool /*keepdim*/, const TensorBase& out) {
  run_reduction(extreme_reducer(kWhich, self.dtype()),
                {self, DimSet::reduced(dim, self.dim()), {&out}});
}

template <Extreme kWhich>
void indexed_extreme(const TensorBase& self, int64_t dim, bool /*keepdim*/,
                     const TensorBase& values, const TensorBase& indices) {
  run_reduction(indexed_extreme_reducer(kWhich, self.dtype()),
                {self, DimSet::exactly(dim, self.dim()), {&indices, &values}});
}

template <Extreme kWhich>
void extreme_truth(const TensorBase& self, OptionalIntArrayRef dim, bool /*keepdim*/,
                   const TensorBase& out) {
  const DimSet dims = dim ? DimSet::exactly(*dim, self.dim()) : DimSet::all();
  run_reduction(extreme_reducer(kWhich, kBool), {self, dims, {&out}});
}

void hash(const TensorBase& self, IntArrayRef dim, bool /*keepdim*/, int64_t /*mode*/,
          const TensorBase& out) {
  run_reduction(parity_reducer(self.dtype()), {self, DimSet::reduced(dim, self.dim()), {&out}});
}

// The variance or its root, and perhaps the mean.
template <bool kRoot, class... Outputs>
void spread(const TensorBase& self, OptionalIntArrayRef dim,
            const std::optional<Scalar>& correction, bool /*keepdim*/, const Outputs&... outputs) {
  const DimSet dims = DimSet::reduced(dim, self.dim());
  const double freedom = dims.count_in(self.sizes()) - correction.value_or(1).toDouble();
  run_reduction(
      variance_reducer(kRoot),
      {.input = self, .dims = dims, .outputs = {&outputs...}, .divisor = std::max(freedom, 0.0)});
}

bool is_euclidean(const TensorBase& self, const Scalar& ord, OptionalIntArrayRef, bool,
                  OptionalDtype) {
  return ord.equal(2) && !self.is_complex();
}

void euclidean_norm(const TensorBase& self, const Scalar& /*ord*/, OptionalIntArrayRef dim,
                    bool /*keepdim*/, OptionalDtype, const TensorBase& out) {
  run_reduction(euclidean_norm_reducer(out.dtype()),
                {self, DimSet::reduced(dim, self.dim()), {&out}});
}

}  // namespace

void register_reduction_kernels() {
  kernels::sum_dim_IntList.set(kCPU, sum);
  kernels::mean_dim.set(kCPU, mean);
  kernels::prod_dim_int.set(kCPU, prod);
  kernels::amax.set(kCPU, extreme<Extreme::Largest>);
  kernels::amin.set(kCPU, extreme<Extreme::Smallest>);
  kernels::max_dim.set(kCPU, indexed_extreme<Extreme::Largest>);
  kernels::min_dim.set(kCPU, indexed_extreme<Extreme::Smallest>);
  kernels::any_dims.set(kCPU, extreme_truth<Extreme::Largest>);
  kernels::all_dims.set(kCPU, extreme_truth<Extreme::Smallest>);
  kernels::hash_tensor.set(kCPU, hash);
  kernels::var_correction.set(kCPU, spread<false>);
  kernels::std_correction.set(kCPU, spread<true>);
  kernels::var_mean_correction.set(kCPU, spread<false>);
  kernels::std_mean_correction.set(kCPU, spread<true>);
  kernels::linalg_vector_norm.set(kCPU, euclidean_norm, is_euclidean);
  for (const AnyKernelSlot* slot : std::initializer_list<const AnyKernelSlot*>{
           &kernels::sum_dim_IntList, &kernels::mean_dim, &kernels::amax, &kernels::amin}) {
    declare_freedoms(*slot, kCPU, {.takes_strides = any_strides});
  }
}

}  // namespace rush::cpu
