#pragma once

// The small kernels that go before and after the libraries' routines.

#include "backends/cuda/linalg/matrix_stack.h"

namespace rush::cuda_backend {

/// Each includes the diagonal.
enum class Triangle : uint8_t { Lower, Upper, Both };

/// The address of each matrix, as the batched routines take them.
Scratch list_addresses(const MatrixStack& stack);

/// Zeroes what lies outside `kept`.
void keep_triangle(const MatrixStack& stack, Triangle kept);

/// Reports a `LinAlgError` if `part` holds an infinity or a NaN.
void report_non_finite(const MatrixStack& stack, Triangle part);

/// Exchanges rows as LU did, or undoes that. Each matrix has a pivot for each row.
void exchange_rows(const MatrixStack& stack, const int32_t* pivots, bool undoes);

/// For each of `count` lists of `length` pivots, where each of `rows` rows came from.
void order_rows(const int32_t* pivots, int64_t count, int64_t length, int64_t rows, int64_t* out);

/// Makes complex eigenvectors from those of real matrices, where a conjugate pair of `values` has
/// the real part of the first vector and then its imaginary part.
void unpack_eigenvectors(const MatrixStack& packed, const void* values, void* out);

}  // namespace rush::cuda_backend
