// mm, bmm, addmm, baddbmm and _grouped_mm.

#include <vector>

#include "backends/cuda/copy/copy.h"
#include "backends/cuda/device/pack.h"
#include "backends/cuda/device/strided_layout.h"
#include "backends/cuda/products/product.h"
#include "backends/cuda/runtime/transfer.h"
#include "kernels/_grouped_mm.h"
#include "kernels/addmm.h"
#include "kernels/baddbmm.h"
#include "kernels/bmm.h"
#include "kernels/mm.h"
#include "ops/matmul/groups.h"

namespace rush::cuda_backend {
namespace {

Matrices matrices_of(const TensorBase& tensor) {
  const DimVector strides = broadcast_strides(tensor.sizes(), tensor.strides(), 3);
  return {tensor.data_ptr(), strides[1], strides[2], strides[0]};
}

Product product_of(const TensorBase& left, const TensorBase& right, const TensorBase& out) {
  return {.dtype = out.dtype(),
          .shape = {out.dim() == 3 ? out.size(0) : 1, out.size(-2), out.size(-1), left.size(-1)},
          .left = matrices_of(left),
          .right = matrices_of(right),
          .out = out.data_ptr(),
          .out_stride = out.size(-2) > 1 ? out.stride(-2) : out.size(-1)};
}

void product_kernel(const TensorBase& left, const TensorBase& right, const TensorBase& out) {
  multiply(product_of(left, right, out));
}

void sum_kernel(const TensorBase& addend, const TensorBase& left, const TensorBase& right,
                const Scalar& beta, const Scalar& alpha, const TensorBase& out) {
  Product product = product_of(left, right, out);
  product.alpha = alpha;
  const Matrices terms = matrices_of(addend);
  const bool is_one_row =
      terms.batch_stride == 0 && terms.row_stride == 0 && terms.column_stride == 1;
  if (is_one_row && out.is_floating_point() && beta.to<double>() == 1 && is_aligned(terms.data)) {
    product.bias = terms.data;
  } else {
    product.addend = terms;
    product.beta = beta;
  }
  multiply(product);
}

// The groups' sizes pick cuBLASLt's algorithms, so the host must read them.
void grouped_kernel(const TensorBase& left, const TensorBase& right, const TensorBase& offsets,
                    const TensorBase& /*bias*/, std::optional<ScalarType> /*out_dtype*/,
                    const TensorBase& out) {
  if (!offsets.defined()) return product_kernel(left, right, out);
  std::vector<int32_t> ends(offsets.numel());
  read_bytes(ends.data(), as_contiguous(offsets).data_ptr(), ends.size() * sizeof(int32_t));
  fill_elements(out, 0);
  for_each_group(left, right, ends, out, product_kernel);
}

}  // namespace

void register_matmul_kernels() {
  kernels::mm.set(kCUDA, product_kernel);
  kernels::bmm.set(kCUDA, product_kernel);
  kernels::addmm.set(kCUDA, sum_kernel);
  kernels::baddbmm.set(kCUDA, sum_kernel);
  kernels::_grouped_mm.set(kCUDA, grouped_kernel);
}

}  // namespace rush::cuda_backend
