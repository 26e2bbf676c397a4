// Brings a product into a form that cuBLASLt takes, and does by other means what that declines.

#include "backends/cuda/products/product.h"

#include <algorithm>

#include "backends/cuda/device/pack.h"
#include "backends/cuda/libraries/dense_array.h"
#include "backends/cuda/products/cublaslt.h"
#include "backends/cuda/products/product_key.h"
#include "backends/cuda/products/tiled_product.h"
#include "backends/cuda/runtime/geometry.h"
#include "backends/cuda/runtime/stream.h"

namespace rush::cuda_backend {
namespace {

DimVector strides_of(const Matrices& matrices) {
  return {matrices.batch_stride, matrices.row_stride, matrices.column_stride};
}

// Points `factor` at a copy, which the result owns, if cuBLASLt cannot follow its strides.
DenseArray stage_factor(Matrices& factor, ScalarType dtype, int64_t count, int64_t rows,
                        int64_t columns) {
  if (storage_of(factor, dtype, count, rows, columns)) return {};
  const bool is_shared = factor.batch_stride == 0;
  const DimVector sizes{is_shared ? 1 : count, rows, columns};
  DenseArray copy = DenseArray::copy_of({factor.data, dtype, sizes, strides_of(factor)},
                                        {rows * columns, columns, 1});
  factor = {copy.data(), columns, 1, is_shared ? 0 : rows * columns};
  return copy;
}

// An addend that broadcasts, or is transposed, is first written to the result.
void stage_addend(Product& product) {
  const auto [count, rows, columns, depth] = product.shape;
  const ScalarType dtype = product.result_dtype();
  const auto storage = storage_of(product.addend, dtype, count, rows, columns);
  if (storage && !storage->is_transposed && (count == 1 || storage->batch_stride > 0)) return;
  const DimVector sizes{count, rows, columns};
  copy_elements({product.addend.data, dtype, sizes, strides_of(product.addend)},
                {product.out, dtype, sizes, strides_of(product.results())});
  product.addend = product.results();
}

// Takes the bias and the activation off `product`, or only the activation.
Epilogue split_off_epilogue(Product& product, bool with_bias) {
  return {.dtype = product.result_dtype(),
          .values = product.out,
          .rows = product.shape.count * product.shape.rows,
          .columns = product.shape.columns,
          .row_stride = product.out_stride,
          .bias = with_bias ? std::exchange(product.bias, nullptr) : nullptr,
          .activator = std::exchange(product.activator, {})};
}

// With as much of the epilogue as cuBLASLt has in general.
bool try_fused(Product product, const MathModes& modes) {
  if (!is_aligned(product.bias, kBestBlasAlignment)) return false;
  if (cublaslt_activates(product.activator.kind, modes)) return try_cublaslt(product, modes);
  const Epilogue rest = split_off_epilogue(product, /*with_bias=*/false);
  if (!try_cublaslt(product, modes)) return false;
  apply_epilogue(rest);
  return true;
}

void multiply_on_cublaslt(Product product) {
  const auto [count, rows, columns, depth] = product.shape;
  const DenseArray left = stage_factor(product.left, product.dtype, count, rows, depth);
  const DenseArray right = stage_factor(product.right, product.dtype, count, depth, columns);
  if (product.has_addend()) stage_addend(product);
  const MathModes modes = math_modes();
  if (try_fused(product, modes)) return;
  const Epilogue rest = split_off_epilogue(product, /*with_bias=*/true);
  if (!try_cublaslt(product, modes)) multiply_in_tiles(product);
  apply_epilogue(rest);
}

bool suits_cublaslt(const Product& product) {
  const auto [count, rows, columns, depth] = product.shape;
  return (product.widens || !isIntegralType(product.dtype, /*include_bool=*/true)) && depth > 0 &&
         std::max({rows, columns, depth, product.out_stride}) <= kLongestBlasSide;
}

Product part_of_batch(Product product, int64_t first, int64_t count) {
  const auto skip = [&](Matrices& matrices, ScalarType dtype) {
    matrices.data = advanced(matrices.data, first * matrices.batch_stride, dtype);
  };
  skip(product.left, product.dtype);
  skip(product.right, product.dtype);
  skip(product.addend, product.result_dtype());
  product.out =
      advanced(product.out, first * product.results().batch_stride, product.result_dtype());
  product.shape.count = count;
  return product;
}

}  // namespace

void multiply(const Product& product) {
  const auto [count, rows, columns, depth] = product.shape;
  if (count == 0 || rows == 0 || columns == 0) return;
  if (!suits_cublaslt(product)) {
    Product plain = product;
    const Epilogue rest = split_off_epilogue(plain, /*with_bias=*/true);
    multiply_in_tiles(plain);
    return apply_epilogue(rest);
  }
  // cuBLASLt's kernels may spread the batch over the grid's last dimension.
  for (int64_t first = 0; first < count; first += kMostBlocksInYOrZ)
    multiply_on_cublaslt(part_of_batch(product, first, std::min(kMostBlocksInYOrZ, count - first)));
}

}  // namespace rush::cuda_backend
