#pragma once

// What the operators on batches of matrices share: argument checks, and PyTorch's layout.

#include "core/tensor_spec.h"

namespace rush {

/// Each matrix is stored column by column, and the batch in the usual order.
DimVector column_major_strides(IntArrayRef sizes);

/// All but the last two sizes.
inline IntArrayRef batch_sizes(const TensorBase& matrices) {
  return matrices.sizes().slice(0, matrices.dim() - 2);
}

inline DimVector joined(IntArrayRef first, IntArrayRef second) {
  DimVector sizes = first;
  sizes.append(second);
  return sizes;
}

/// Real or complex, and not an integer or bool.
void check_inexact(ScalarType dtype);
/// That, in single or double precision.
void check_factorable(ScalarType dtype);

void check_rank(const char* name, const TensorBase& tensor, int64_t rank);
void check_matrices(const char* name, const TensorBase& tensor);
void check_square(const char* name, const TensorBase& tensor);
void check_same_dtype(const TensorBase& first, const TensorBase& second);

/// For A X = B, or X A = B unless `left`.
void check_system(const TensorBase& a, const TensorBase& b, bool left = true);

/// Whether the right side of a system is one vector, or one for each matrix, and not matrices.
bool is_vector_side(const TensorBase& a, const TensorBase& b);

}  // namespace rush
