#pragma once

// Copies and casts for kernels to call. Source and target must not share memory.

#include <cstdint>

#include <rushlight/scalar.h>

#include "backends/cpu/strided_iterator.h"

namespace rush::cpu {

/// Any strides and dtypes, on all threads. `source` broadcasts to `target`. Either may be a
/// `TensorBase`, or `{pointer, dtype, sizes, strides}`.
void copy_elements(const StridedView& source, const StridedView& target);

/// Throws if `value` does not fit the target's dtype.
void fill_elements(const StridedView& target, const Scalar& value);

/// Any strides and dtypes, on the calling thread.
void copy_tile(const Tile& source, const Tile& target, TileSize size);

/// Converts consecutive elements, on the calling thread.
void convert_row(const void* source, ScalarType from, void* target, ScalarType to, int64_t count);

/// Reads a row of any dtype and stride as consecutive floats.
void gather_floats(const void* source, ScalarType dtype, int64_t stride, float* target,
                   int64_t count);
/// The reverse of `gather_floats`.
void scatter_floats(const float* source, void* target, ScalarType dtype, int64_t stride,
                    int64_t count);

}  // namespace rush::cpu
