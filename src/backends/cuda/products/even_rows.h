#pragma once

#include <optional>

#include <rushlight/tensor_base.h>

#include "backends/cuda/products/product.h"

namespace rush::cuda_backend {

/// The strides of `tensor` as one matrix, if its rows are evenly spaced. The dimension `channels`
/// gives the columns, and all others the rows. The tensor may have no memory.
inline std::optional<Matrices> even_rows_of(const TensorBase& tensor, int64_t channels) {
  const int64_t columns = tensor.size(channels);
  Matrices matrix{.row_stride = columns,
                  .column_stride = columns > 1 ? tensor.stride(channels) : 1};
  if (tensor.numel() == 0) return Matrices{.row_stride = columns};
  int64_t rows = 1;
  for (int64_t dim = tensor.dim() - 1; dim >= 0; --dim) {
    if (dim == channels || tensor.size(dim) == 1) continue;
    if (rows == 1) matrix.row_stride = tensor.stride(dim);
    if (tensor.stride(dim) != rows * matrix.row_stride) return std::nullopt;
    rows *= tensor.size(dim);
  }
  return matrix;
}

/// Whether each of those rows is dense too. An undefined tensor passes.
inline bool has_plain_rows(const TensorBase& tensor, int64_t channels) {
  if (!tensor.defined()) return true;
  const std::optional<Matrices> matrix = even_rows_of(tensor, channels);
  return matrix && matrix->column_stride == 1 && matrix->row_stride >= tensor.size(channels);
}

/// For a tensor that has even rows, and memory.
inline Matrices as_matrix(const TensorBase& tensor, int64_t channels) {
  Matrices matrix = even_rows_of(tensor, channels).value();
  matrix.data = tensor.data_ptr();
  return matrix;
}

}  // namespace rush::cuda_backend
