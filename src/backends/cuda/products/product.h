#pragma once

#include <compare>
#include <cstdint>

#include <rushlight/scalar.h>

#include "backends/cuda/products/epilogue.h"

namespace rush::cuda_backend {

/// Where a batch of matrices lies. A stride of 0 broadcasts.
struct Matrices {
  void* data = nullptr;
  int64_t row_stride = 0;
  int64_t column_stride = 1;
  int64_t batch_stride = 0;
};

/// `count` times (rows x depth) by (depth x columns).
struct ProductShape {
  int64_t count = 1;
  int64_t rows;
  int64_t columns;
  int64_t depth;

  auto operator<=>(const ProductShape&) const = default;
};

/// out = activation(alpha * left x right + beta * addend + bias).
struct Product {
  /// Of the factors.
  ScalarType dtype;
  ProductShape shape;
  Matrices left;
  Matrices right;
  /// Its rows are `out_stride` apart, through the whole batch, and each is dense.
  void* out;
  int64_t out_stride;
  /// Makes the result of int8 factors int32.
  bool widens = false;

  Scalar alpha = 1;
  Scalar beta = 0;
  /// It is not read if `beta` is 0. It may be the result.
  Matrices addend;
  /// Optional, for floating-point dtypes: a dense element for each column.
  const void* bias = nullptr;
  Activator activator;

  ScalarType result_dtype() const { return widens ? kInt : dtype; }
  bool has_addend() const { return beta.to<double>() != 0; }
  Matrices results() const { return {out, out_stride, 1, shape.rows * out_stride}; }
};

/// Takes any strides, any real dtype but bool, and complex128. Any size may be 0.
void multiply(const Product& product);

}  // namespace rush::cuda_backend
