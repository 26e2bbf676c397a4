#pragma once

// A packed right operand is cut into panels as wide as a tile. Each panel is stored whole, row
// after row, so a micro-kernel reads it as one stream. The last is padded with zeros to a whole
// number of vectors. `T` is float or double.

#include <cstdint>

#include "backends/cpu/gemm/matrix.h"

namespace rush::cpu {

/// The elements that `pack` writes for a matrix of this size.
template <class T>
int64_t packed_size(int64_t rows, int64_t columns);

/// Packs a matrix of any strides on the calling thread.
template <class T>
void pack(const Matrix<const T>& source, T* packed);

template <class T>
void pack_in_parallel(const Matrix<const T>& source, T* packed);

/// Reads one column of a packed matrix of this size back.
void unpack_column(const float* packed, int64_t rows, int64_t columns, int64_t column, float* out);

/// Copies a matrix of any strides into contiguous rows, on the calling thread.
template <class T>
void copy_to_rows(const Matrix<const T>& source, T* target, int64_t target_stride);

}  // namespace rush::cpu
