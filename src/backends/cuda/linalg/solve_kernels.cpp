// Solving with factors. Each kernel copies the right sides to its result, and works there.

#include <vector>

#include "backends/cuda/libraries/cublas_status.h"
#include "backends/cuda/libraries/data_type.h"
#include "backends/cuda/linalg/matrix_passes.h"
#include "backends/cuda/linalg/solver.h"
#include "backends/cuda/runtime/transfer.h"
#include "kernels/_pivoted_rows.h"
#include "kernels/_solve_lu.h"
#include "kernels/_solve_triangular.h"
#include "kernels/linalg_ldl_solve.h"
#include "ops/linalg/matrices.h"
#include "ops/linalg/statuses.h"

namespace rush::cuda_backend {
namespace {

// Pairs a matrix of factors with each matrix of right sides.
class Systems {
 public:
  Systems(const TensorBase& matrices, const TensorBase& values, const TensorBase& out)
      : batch_(batch_sizes(out)), sides_(copied_into(values, out)) {
    const int64_t order = sides_.rows;
    // Column-major matrices that share their factors are just more columns.
    if (matrices.numel() == order * order && out.numel() <= INT32_MAX) {
      batch_ = batch_sizes(matrices);
      sides_.columns *= static_cast<int>(std::exchange(sides_.count, 1));
    }
    if (IntArrayRef(batch_) == batch_sizes(matrices)) {
      memory_ = as_column_major(matrices);
    } else {
      const DimVector sizes = joined(batch_, {order, order});
      memory_ = DenseArray(matrices.dtype(), sizes, column_major_strides(sizes));
      copy_elements(matrices, memory_.view());
    }
    factors_ = MatrixStack::of(memory_.view());
  }

  const MatrixStack& factors() const { return factors_; }
  const MatrixStack& sides() const { return sides_; }

  /// A dense vector for each of the factors.
  DenseArray expand(const TensorBase& pivots, ScalarType dtype) const {
    const DimVector sizes = joined(batch_, sides_.rows);
    DenseArray copy(dtype, sizes, contiguous_strides(sizes));
    copy_elements(pivots, copy.view());
    return copy;
  }

 private:
  DimVector batch_;
  MatrixStack sides_;
  DenseArray memory_;
  MatrixStack factors_;
};

struct TriangularPart {
  cublasFillMode_t half;
  cublasDiagType_t diagonal;
};

void substitute(const Systems& systems, TriangularPart part, cublasOperation_t operation) {
  constexpr const char* kWhat = "solve a triangular system";
  // As in PyTorch: a few large systems are quicker one by one.
  constexpr int kMostUnbatchedCount = 8;
  constexpr int kLeastUnbatchedOrder = 64;
  const cublasHandle_t blas = current_solver().blas;
  const MatrixStack& factors = systems.factors();
  const MatrixStack& sides = systems.sides();
  const int order = sides.rows;
  const bool goes_batched = sides.count > (order >= kLeastUnbatchedOrder ? kMostUnbatchedCount : 1);
  with_element_type(sides.dtype, [&]<class T>(auto pick) {
    const T one = pick(1.0F, 1.0, cuComplex{1, 0}, cuDoubleComplex{1, 0});
    if (goes_batched) {
      const auto solve =
          pick(cublasStrsmBatched, cublasDtrsmBatched, cublasCtrsmBatched, cublasZtrsmBatched);
      return check_cublas(
          solve(blas, CUBLAS_SIDE_LEFT, part.half, operation, part.diagonal, order, sides.columns,
                &one, list_addresses(factors).as<const T*>(), order, list_addresses(sides).as<T*>(),
                order, static_cast<int>(sides.count)),
          kWhat);
    }
    const auto solve = pick(cublasStrsm, cublasDtrsm, cublasCtrsm, cublasZtrsm);
    for (int64_t i = 0; i < sides.count; ++i) {
      check_cublas(solve(blas, CUBLAS_SIDE_LEFT, part.half, operation, part.diagonal, order,
                         sides.columns, &one, factors.at<T>(i), order, sides.at<T>(i), order),
                   kWhat);
    }
  });
}

void solve_triangular(const TensorBase& triangles, const TensorBase& values, bool upper,
                      bool unitriangular, const TensorBase& out) {
  if (out.numel() == 0) return;
  substitute(Systems(triangles, values, out),
             {upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER,
              unitriangular ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT},
             CUBLAS_OP_N);
}

// The libraries' own solvers would follow a bad pivot out of the matrix.
void solve_lu(const TensorBase& lu, const TensorBase& pivots, const TensorBase& values,
              bool transposed, const TensorBase& out) {
  constexpr TriangularPart kLower{CUBLAS_FILL_MODE_LOWER, CUBLAS_DIAG_UNIT};
  constexpr TriangularPart kUpper{CUBLAS_FILL_MODE_UPPER, CUBLAS_DIAG_NON_UNIT};
  if (out.numel() == 0) return;
  const Systems systems(lu, values, out);
  const DenseArray expanded = systems.expand(pivots, kInt);
  const auto* const swaps = static_cast<const int32_t*>(expanded.data());
  if (transposed) {
    substitute(systems, kUpper, CUBLAS_OP_T);
    substitute(systems, kLower, CUBLAS_OP_T);
    exchange_rows(systems.sides(), swaps, /*undoes=*/true);
  } else {
    exchange_rows(systems.sides(), swaps, /*undoes=*/false);
    substitute(systems, kLower, CUBLAS_OP_N);
    substitute(systems, kUpper, CUBLAS_OP_N);
  }
}

void pivoted_rows(const TensorBase& pivots, int64_t rows, const TensorBase& out) {
  if (out.numel() == 0) return;
  order_rows(as_contiguous(pivots).data_ptr<int32_t>(), out.numel() / rows, pivots.size(-1), rows,
             out.data_ptr<int64_t>());
}

void solve_ldl(const TensorBase& ld, const TensorBase& pivots, const TensorBase& values,
               bool hermitian, const TensorBase& out) {
  check<NotImplementedError>(!hermitian || !ld.is_complex(),
                             "cuSOLVER has no LDL for Hermitian matrices. Solve them on the CPU.");
  if (out.numel() == 0) return;
  const Solver& solver = current_solver();
  const Systems systems(ld, values, out);
  const MatrixStack& factors = systems.factors();
  const MatrixStack& sides = systems.sides();
  const int order = sides.rows;
  const DenseArray expanded = systems.expand(pivots, kLong);
  const auto* const swaps = static_cast<const int64_t*>(expanded.data());
  std::vector<int64_t> on_host(sides.count * order);
  read_bytes(on_host.data(), swaps, on_host.size() * sizeof(int64_t));
  for (int64_t i = 0; i < sides.count; ++i)
    check_ldl_pivots(IntArrayRef(on_host).slice(i * order, order));

  const cudaDataType type = data_type_of(sides.dtype);
  const Scratch status(sizeof(int));
  solve_each(
      sides.count, "solve with LDL factors",
      [&](size_t* device_bytes, size_t* host_bytes) {
        return cusolverDnXsytrs_bufferSize(solver.handle, CUBLAS_FILL_MODE_LOWER, order,
                                           sides.columns, type, factors.data, order, swaps, type,
                                           sides.data, order, device_bytes, host_bytes);
      },
      [&](int64_t i, const Workspace& work) {
        return cusolverDnXsytrs(solver.handle, CUBLAS_FILL_MODE_LOWER, order, sides.columns, type,
                                factors.at(i), order, swaps + i * order, type, sides.at(i), order,
                                work.on_device, work.device_bytes, work.on_host, work.host_bytes,
                                status.as<int>());
      });
}

}  // namespace

void register_solve_kernels() {
  kernels::_solve_triangular.set(kCUDA, solve_triangular);
  kernels::_solve_lu.set(kCUDA, solve_lu);
  kernels::_pivoted_rows.set(kCUDA, pivoted_rows);
  kernels::linalg_ldl_solve.set(kCUDA, solve_ldl);
}

}  // namespace rush::cuda_backend
