#include "backends/cuda/device/visit.h"
#include "backends/cuda/products/tiled_product.h"
#include "backends/cuda/products/wide_sums.cuh"
#include "backends/cuda/runtime/launch.h"

namespace rush::cuda_backend {
namespace {

constexpr int kSide = 16;

constexpr int64_t tiles_along(int64_t length) { return (length + kSide - 1) / kSide; }

template <class Sum>
struct Operands {
  ProductShape shape;
  ScalarType dtype;
  ScalarType result_dtype;
  Matrices left, right, addend, out;
  Sum alpha, beta;
};

__device__ int64_t offset_in(const Matrices& matrices, int64_t item, int64_t row, int64_t column) {
  return item * matrices.batch_stride + row * matrices.row_stride + column * matrices.column_stride;
}

// A block computes a tile of the result, and a thread one element.
template <class Sum>
__global__ void multiply_tiles(Operands<Sum> operands) {
  __shared__ Sum left_tile[kSide][kSide];
  __shared__ Sum right_tile[kSide][kSide];
  const ProductShape shape = operands.shape;
  const int64_t across = tiles_along(shape.columns);
  const int64_t down = tiles_along(shape.rows);
  const int y = static_cast<int>(threadIdx.x) / kSide;
  const int x = static_cast<int>(threadIdx.x) % kSide;
  for (int64_t tile = blockIdx.x; tile < shape.count * down * across; tile += gridDim.x) {
    const int64_t item = tile / (down * across);
    const int64_t row = tile / across % down * kSide + y;
    const int64_t column = tile % across * kSide + x;
    const auto read = [&](const Matrices& matrices, ScalarType dtype, int64_t i, int64_t j) {
      return load_term<Sum>(matrices.data, dtype, offset_in(matrices, item, i, j));
    };
    Sum sum = 0;
    for (int64_t first = 0; first < shape.depth; first += kSide) {
      const bool has_left = row < shape.rows && first + x < shape.depth;
      const bool has_right = first + y < shape.depth && column < shape.columns;
      left_tile[y][x] = has_left ? read(operands.left, operands.dtype, row, first + x) : 0;
      right_tile[y][x] = has_right ? read(operands.right, operands.dtype, first + y, column) : 0;
      __syncthreads();
      for (int k = 0; k < kSide; ++k) sum += left_tile[y][k] * right_tile[k][x];
      __syncthreads();
    }
    if (row >= shape.rows || column >= shape.columns) continue;
    sum *= operands.alpha;
    if (operands.beta != 0)
      sum += operands.beta * read(operands.addend, operands.result_dtype, row, column);
    store_sum(operands.out.data, operands.result_dtype, offset_in(operands.out, item, row, column),
              sum);
  }
}

template <class Sum>
void launch_tiles(const Product& product) {
  const ProductShape& shape = product.shape;
  const Operands<Sum> operands{.shape = shape,
                               .dtype = product.dtype,
                               .result_dtype = product.result_dtype(),
                               .left = product.left,
                               .right = product.right,
                               .addend = product.addend,
                               .out = product.results(),
                               .alpha = static_cast<Sum>(product.alpha.to<SignedSum<Sum>>()),
                               .beta = static_cast<Sum>(product.beta.to<SignedSum<Sum>>())};
  const int64_t tiles = shape.count * tiles_along(shape.rows) * tiles_along(shape.columns);
  launch(multiply_tiles<Sum>, block_stride_geometry(tiles, kSide * kSide), operands);
}

}  // namespace

void multiply_in_tiles(const Product& product) {
  if (isComplexType(product.dtype)) fail_unsupported_dtype(product.dtype);
  if (isFloatingType(product.dtype)) return launch_tiles<double>(product);
  launch_tiles<uint64_t>(product);
}

}  // namespace rush::cuda_backend
