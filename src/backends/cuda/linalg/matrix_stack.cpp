#include "backends/cuda/linalg/matrix_stack.h"

#include <algorithm>

#include "core/check.h"
#include "ops/linalg/matrices.h"

namespace rush::cuda_backend {

MatrixStack MatrixStack::of(const DeviceView& view) {
  const size_t rank = view.sizes.size();
  const int64_t rows = view.sizes[rank - 2];
  const int64_t columns = view.sizes[rank - 1];
  const int64_t count = checked_numel(view.sizes.slice(0, rank - 2));
  check(rows * columns <= INT32_MAX && count <= INT32_MAX,
        "sizes {} are too large for cuSOLVER, which counts matrices and their elements up to {}",
        view.sizes, INT32_MAX);
  return {view.data, view.dtype, count, static_cast<int>(rows), static_cast<int>(columns)};
}

MatrixStack copied_into(const TensorBase& source, const TensorBase& result) {
  const MatrixStack stack = MatrixStack::of(result);
  copy_elements(source, result);
  return stack;
}

DenseArray column_major_copy(const TensorBase& matrices) {
  return DenseArray::copy_of(matrices, column_major_strides(matrices.sizes()));
}

DenseArray as_column_major(const TensorBase& matrices) {
  return DenseArray::to_read(matrices, column_major_strides(matrices.sizes()),
                             matrices.element_size());
}

DenseArray as_vectors(const TensorBase& vectors) {
  return DenseArray::to_read(vectors, contiguous_strides(vectors.sizes()), vectors.element_size());
}

void set_to_identities(const DeviceView& matrices) {
  if (checked_numel(matrices.sizes) == 0) return;
  const MatrixStack stack = MatrixStack::of(matrices);
  fill_elements(matrices, 0);
  fill_elements({stack.data,
                 stack.dtype,
                 {stack.count, std::min(stack.rows, stack.columns)},
                 {stack.size(), int64_t{stack.rows} + 1}},
                1);
}

}  // namespace rush::cuda_backend
