#pragma once

// All that cuBLASLt is told when it picks an algorithm. A plan is made from its key alone, so
// nothing can be missing from it.

#include <compare>
#include <optional>

#include "backends/cuda/libraries/plan_cache.h"
#include "backends/cuda/products/product.h"
#include "core/math_modes.h"

namespace rush::cuda_backend {

/// cuBLAS counts in 32 bits.
inline constexpr int64_t kLongestBlasSide = INT32_MAX;
/// No kernel of cuBLASLt gains from more.
inline constexpr int kBestBlasAlignment = 16;

/// Matrices whose rows are dense, or if `is_transposed`, whose columns are.
struct MatrixStorage {
  bool is_transposed = false;
  /// From one such row or column to the next.
  int64_t pitch = 0;
  int64_t batch_stride = 0;
  /// In bytes, of every matrix of the batch.
  int alignment = 0;

  auto operator<=>(const MatrixStorage&) const = default;
};

/// None if cuBLASLt cannot follow the strides.
inline std::optional<MatrixStorage> storage_of(const Matrices& matrices, ScalarType dtype,
                                               int64_t count, int64_t rows, int64_t columns) {
  MatrixStorage storage{.batch_stride = count > 1 ? matrices.batch_stride : 0};
  const int64_t down = matrices.row_stride;
  const int64_t across = matrices.column_stride;
  if ((columns == 1 || across == 1) && (rows == 1 || down >= columns)) {
    storage.pitch = rows == 1 ? columns : down;
  } else if ((rows == 1 || down == 1) && columns > 1 && across >= rows) {
    storage.is_transposed = true;
    storage.pitch = across;
  } else {
    return std::nullopt;
  }
  if (storage.pitch > kLongestBlasSide) return std::nullopt;
  const uintptr_t step = static_cast<uintptr_t>(storage.batch_stride) * elementSize(dtype);
  storage.alignment =
      alignment_of(reinterpret_cast<uintptr_t>(matrices.data) | step, kBestBlasAlignment);
  return storage;
}

struct ProductKey {
  int device = 0;
  ScalarType dtype;
  ScalarType result_dtype;
  ProductShape shape;
  MatrixStorage left;
  MatrixStorage right;
  /// The result's, if there is no addend.
  MatrixStorage addend;
  MatrixStorage out;
  bool has_bias = false;
  Activation activation = Activation::None;

  // Each switch is recorded only for the dtype that it concerns.
  bool allows_tf32 = false;
  CuBLASReductionOption sums = CuBLASReductionOption::AllowReducedPrecisionWithSplitK;

  auto operator<=>(const ProductKey&) const = default;
};

/// Each of the product's matrices must have a `storage_of`, and its bias the best alignment.
inline ProductKey key_of(const Product& product, const MathModes& modes, int device) {
  const auto [count, rows, columns, depth] = product.shape;
  const ScalarType result_dtype = product.result_dtype();
  const Matrices addend = product.has_addend() ? product.addend : product.results();
  ProductKey key{.device = device,
                 .dtype = product.dtype,
                 .result_dtype = result_dtype,
                 .shape = product.shape,
                 .left = storage_of(product.left, product.dtype, count, rows, depth).value(),
                 .right = storage_of(product.right, product.dtype, count, depth, columns).value(),
                 .addend = storage_of(addend, result_dtype, count, rows, columns).value(),
                 .out = storage_of(product.results(), result_dtype, count, rows, columns).value(),
                 .has_bias = product.bias != nullptr,
                 .activation = product.activator.kind,
                 .allows_tf32 = product.dtype == kFloat && modes.tf32_products()};
  if (product.dtype == kHalf) key.sums = modes.float16_sums;
  if (product.dtype == kBFloat16) key.sums = modes.bfloat16_sums;
  return key;
}

}  // namespace rush::cuda_backend
