// A packed weight has the sizes (in, out), as the rules ask, but holds each output's weights side
// by side. Tensor cores read that order best, and it makes an embedding's rows dense.

#include "backends/cuda/copy/copy.h"
#include "backends/cuda/products/even_rows.h"
#include "backends/cuda/products/looked_up_rows.h"
#include "core/check.h"
#include "core/make_tensor.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_pack_linear_weight.h"
#include "kernels/_packed_embedding.h"
#include "kernels/_packed_linear.h"

namespace rush::cuda_backend {
namespace {

TensorBase pack_weight(const TensorBase& weight) {
  const int64_t inputs = weight.size(1);
  TensorBase packed =
      allocate_tensor(TensorSpec::contiguous({inputs, weight.size(0)}, kFloat), weight.device());
  copy_elements(weight, {packed.data_ptr(), kFloat, weight.sizes(), {inputs, 1}});
  return packed;
}

void check_packed(const TensorBase& packed, int64_t outputs) {
  check(packed.dtype() == kFloat && packed.size(1) == outputs,
        "packed does not hold a weight with {} output features", outputs);
}

bool accepts(const TensorBase& input, const TensorBase& /*packed*/, int64_t out_features,
             const TensorBase& bias, const TensorBase& residual, int64_t /*activation*/,
             double /*alpha*/, double /*beta*/) {
  const int64_t last = input.dim() - 1;
  DimVector sizes = input.sizes();
  sizes[last] = out_features;
  return even_rows_of(input, last) &&
         (!bias.defined() || (bias.sizes().equals(out_features) && bias.is_contiguous())) &&
         (!residual.defined() ||
          (residual.sizes() == IntArrayRef(sizes) && even_rows_of(residual, last)));
}

bool takes_strides(const Launch& launch) {
  const TensorBase& bias = argument_of(launch, "bias").to_tensor();
  const int64_t last = launch.outputs[0].dim() - 1;
  return has_plain_rows(argument_of(launch, "input").to_tensor(), last) &&
         has_plain_rows(argument_of(launch, "residual").to_tensor(), last) &&
         has_plain_rows(launch.outputs[0], last) && (!bias.defined() || bias.is_contiguous());
}

void packed_linear(const TensorBase& input, const TensorBase& packed, int64_t out_features,
                   const TensorBase& bias, const TensorBase& residual, int64_t activation,
                   double alpha, double beta, const TensorBase& out) {
  check_packed(packed, out_features);
  if (out.numel() == 0) return;
  const int64_t last = input.dim() - 1;
  const int64_t depth = input.size(last);
  multiply({.dtype = kFloat,
            .shape = {.rows = out.numel() / out_features, .columns = out_features, .depth = depth},
            .left = as_matrix(input, last),
            .right = {packed.data_ptr(), 1, depth},
            .out = out.data_ptr(),
            .out_stride = as_matrix(out, last).row_stride,
            .beta = residual.defined() ? 1 : 0,
            .addend = residual.defined() ? as_matrix(residual, last) : Matrices(),
            .bias = bias.defined() ? bias.data_ptr() : nullptr,
            .activator = Activator::of(activation, alpha, beta)});
}

void packed_embedding(const TensorBase& packed, int64_t rows, const TensorBase& indices,
                      const TensorBase& out) {
  check_packed(packed, rows);
  look_up_rows({.data = packed.data_ptr(), .rows = rows, .pitch = packed.size(0)}, indices, out);
}

}  // namespace

void register_packed_linear_kernels() {
  kernels::_pack_linear_weight.set(kCUDA, pack_weight);
  kernels::_packed_linear.set(kCUDA, packed_linear, accepts);
  declare_freedoms(kernels::_packed_linear, kCUDA,
                   {.takes_strides = takes_strides, .may_overwrite = "residual"});
  kernels::_packed_embedding.set(kCUDA, packed_embedding);
}

}  // namespace rush::cuda_backend
