#include <algorithm>
#include <limits>

#include "backends/cpu/normalization/row_norm.h"
#include "backends/cpu/staged.h"
#include "core/visit_dtype.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/native_layer_norm.h"
#include "kernels/rms_norm.h"
#include "ops/normalization/row_norm_terms.h"

namespace rush::cpu {
namespace {

// With no `mean` and `inverse_deviation` to fill, this is an RMS norm.
void native_layer_norm(const TensorBase& input, IntArrayRef normalized_shape,
                       const TensorBase& weight, const TensorBase& bias, double eps,
                       const TensorBase& result, const TensorBase& mean,
                       const TensorBase& inverse_deviation) {
  const ScalarType dtype = compute_dtype(input.dtype());
  const int64_t width = checked_numel(normalized_shape);
  const int64_t rows = mean.defined() ? mean.numel() : input.numel() / std::max<int64_t>(width, 1);
  const StagedInput x(input, dtype), weights(weight, dtype), biases(bias, dtype);
  const StagedOutput y(result, dtype), means(mean, dtype), scales(inverse_deviation, dtype);
  normalize_rows({.dtype = dtype,
                  .rows = rows,
                  .width = width,
                  .eps = eps,
                  .input = x.data<void>(),
                  .weight = weights.data<void>(),
                  .bias = biases.data<void>(),
                  .output = y.data<void>(),
                  .means = means.data<void>(),
                  .inverse_deviations = scales.data<void>()});
  for (const StagedOutput* output : {&y, &means, &scales}) output->commit();
}

void rms_norm(const TensorBase& input, IntArrayRef normalized_shape, const TensorBase& weight,
              std::optional<double> eps, const TensorBase& result) {
  native_layer_norm(input, normalized_shape, weight, {}, rms_epsilon(input.dtype(), eps), result,
                    {}, {});
}

}  // namespace

void register_normalization_kernels() {
  kernels::native_layer_norm.set(kCPU, native_layer_norm);
  kernels::rms_norm.set(kCPU, rms_norm);
  declare_freedoms(kernels::native_layer_norm, kCPU, {.may_overwrite = "input"});
  declare_freedoms(kernels::rms_norm, kCPU, {.may_overwrite = "input"});
}

}  // namespace rush::cpu
