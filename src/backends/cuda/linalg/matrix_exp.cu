// exp(A) is exp(A / 2^s) squared s times, where each matrix has the s that brings its norm below 1.
// Each squaring doubles the error, so this is always done in double precision.

#include <algorithm>
#include <cfloat>
#include <vector>

#include "backends/cuda/device/block.cuh"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/linalg/matrix_stack.h"
#include "backends/cuda/products/product.h"
#include "backends/cuda/runtime/launch.h"
#include "backends/cuda/runtime/transfer.h"
#include "core/shape.h"
#include "kernels/linalg_matrix_exp.h"

namespace rush::cuda_backend {
namespace {

// The rest of the series is below 1 / 19!, which float64 cannot tell from 0 beside 1.
constexpr int kLastPower = 18;

// A block takes a matrix, whose rows are `width` real numbers. Its norm is the largest sum along a
// row. If that is not finite, all of the matrix becomes NaN.
__global__ void scale_down(double* matrices, int64_t count, int64_t order, int64_t width,
                           int* squarings) {
  for (int64_t i = blockIdx.x; i < count; i += gridDim.x) {
    double* const matrix = matrices + i * order * width;
    double norm = 0;
    for (int64_t row = threadIdx.x; row < order; row += blockDim.x) {
      double sum = 0;
      for (int64_t k = 0; k < width; ++k) sum += fabs(matrix[row * width + k]);
      norm = fmax(norm, sum <= DBL_MAX ? sum : INFINITY);
    }
    norm = block_reduce(norm, [](double a, double b) { return fmax(a, b); });
    const int halvings = norm < 1 || norm > DBL_MAX ? 0 : ilogb(norm) + 1;
    const double scale = norm > DBL_MAX ? NAN : ldexp(1.0, -halvings);
    for (int64_t k = threadIdx.x; k < order * width; k += blockDim.x) matrix[k] *= scale;
    if (threadIdx.x == 0) squarings[i] = halvings;
  }
}

// Takes the squares of the matrices that need more than `done` squarings.
__global__ void take_squares(double* matrices, const double* squares, int64_t count, int64_t size,
                             const int* squarings, int done) {
  for (const int64_t i : ThreadItems(count * size)) {
    if (squarings[i / size] > done) matrices[i] = squares[i];
  }
}

void matrix_exp(const TensorBase& input, const TensorBase& out) {
  if (out.numel() == 0) return;
  const ScalarType dtype = out.is_complex() ? kComplexDouble : kDouble;
  const int64_t order = out.size(-1);
  const int64_t count = out.numel() / (order * order);
  const int64_t width = out.is_complex() ? 2 * order : order;
  const auto new_stack = [&] {
    return DenseArray(dtype, out.sizes(), contiguous_strides(out.sizes()));
  };
  const auto reals = [](const DenseArray& stack) { return static_cast<double*>(stack.data()); };
  const auto matrices = [&](const DenseArray& stack) {
    return Matrices{stack.data(), order, 1, order * order};
  };
  const auto product_of = [&](const DenseArray& left, const DenseArray& right,
                              const DenseArray& result) {
    return Product{
        dtype, {count, order, order, order}, matrices(left), matrices(right), result.data(), order};
  };

  const DenseArray scaled = new_stack();
  copy_elements(input, scaled.view());
  const Scratch squarings(count * sizeof(int));
  launch(scale_down, block_stride_geometry(count), reals(scaled), count, order, width,
         squarings.as<int>());
  std::vector<int> on_host(count);
  read_bytes(on_host.data(), squarings.data(), squarings.bytes());

  // By Horner's rule: sum = I + A sum / power.
  const DenseArray identities = new_stack();
  set_to_identities(identities.view());
  DenseArray sum = new_stack();
  DenseArray next = new_stack();
  for (int power = kLastPower; power > 0; --power) {
    Product step = product_of(scaled, power == kLastPower ? identities : sum, next);
    step.alpha = 1.0 / power;
    step.beta = 1;
    step.addend = matrices(identities);
    multiply(step);
    std::swap(sum, next);
  }
  const int most = *std::max_element(on_host.begin(), on_host.end());
  for (int done = 0; done < most; ++done) {
    multiply(product_of(sum, sum, next));
    launch(take_squares, grid_stride_geometry(count * order * width), reals(sum), reals(next),
           count, order * width, squarings.as<int>(), done);
  }
  copy_elements(sum.view(), out);
}

}  // namespace

void register_matrix_exp_kernels() { kernels::linalg_matrix_exp.set(kCUDA, matrix_exp); }

}  // namespace rush::cuda_backend
