// The LU, Cholesky and LDL factorisations. Each works in place on its result.

#include "backends/cuda/libraries/cublas_status.h"
#include "backends/cuda/libraries/data_type.h"
#include "backends/cuda/linalg/failure.h"
#include "backends/cuda/linalg/matrix_passes.h"
#include "backends/cuda/linalg/solver.h"
#include "kernels/linalg_cholesky_ex.h"
#include "kernels/linalg_ldl_factor_ex.h"
#include "kernels/linalg_lu_factor_ex.h"

namespace rush::cuda_backend {
namespace {

// From this order on one matrix keeps the device busy, and the batched routines are slower.
constexpr int kLeastUnbatchedOrder = 512;

bool goes_batched(const MatrixStack& stack) {
  return stack.count > 1 && stack.rows == stack.columns && stack.rows < kLeastUnbatchedOrder;
}

void factor_lu(const TensorBase& input, bool /*pivot*/, bool check_errors, const TensorBase& lu,
               const TensorBase& pivots, const TensorBase& info) {
  constexpr const char* kWhat = "factor a matrix by LU";
  if (input.numel() == 0) return fill_elements(info, 0);
  const Solver& solver = current_solver();
  const MatrixStack stack = copied_into(input, lu);
  int32_t* const swaps = pivots.data_ptr<int32_t>();
  int32_t* const statuses = info.data_ptr<int32_t>();
  with_element_type(stack.dtype, [&]<class T>(auto pick) {
    if (goes_batched(stack)) {
      const auto factor =
          pick(cublasSgetrfBatched, cublasDgetrfBatched, cublasCgetrfBatched, cublasZgetrfBatched);
      return check_cublas(factor(solver.blas, stack.rows, list_addresses(stack).as<T*>(),
                                 stack.rows, swaps, statuses, static_cast<int>(stack.count)),
                          kWhat);
    }
    const auto measure = pick(cusolverDnSgetrf_bufferSize, cusolverDnDgetrf_bufferSize,
                              cusolverDnCgetrf_bufferSize, cusolverDnZgetrf_bufferSize);
    const auto factor =
        pick(cusolverDnSgetrf, cusolverDnDgetrf, cusolverDnCgetrf, cusolverDnZgetrf);
    int length = 0;
    check_cusolver(
        measure(solver.handle, stack.rows, stack.columns, stack.at<T>(0), stack.rows, &length),
        kWhat);
    const Scratch work(length * sizeof(T));
    for (int64_t i = 0; i < stack.count; ++i) {
      check_cusolver(factor(solver.handle, stack.rows, stack.columns, stack.at<T>(i), stack.rows,
                            work.as<T>(), swaps + i * pivots.size(-1), statuses + i),
                     kWhat);
    }
  });
  if (check_errors) check_statuses(Failure::Singular, statuses, stack.count);
}

void factor_cholesky(const TensorBase& input, bool upper, bool check_errors,
                     const TensorBase& factor, const TensorBase& info) {
  constexpr const char* kWhat = "factor a matrix by Cholesky's method";
  if (input.numel() == 0) return fill_elements(info, 0);
  const Solver& solver = current_solver();
  const MatrixStack stack = copied_into(input, factor);
  const int order = stack.rows;
  const cublasFillMode_t half = upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
  int32_t* const statuses = info.data_ptr<int32_t>();
  if (goes_batched(stack)) {
    with_element_type(stack.dtype, [&]<class T>(auto pick) {
      const auto factor_all = pick(cusolverDnSpotrfBatched, cusolverDnDpotrfBatched,
                                   cusolverDnCpotrfBatched, cusolverDnZpotrfBatched);
      check_cusolver(factor_all(solver.handle, half, order, list_addresses(stack).as<T*>(), order,
                                statuses, static_cast<int>(stack.count)),
                     kWhat);
    });
  } else {
    const cudaDataType type = data_type_of(stack.dtype);
    solve_each(
        stack.count, kWhat,
        [&](size_t* on_device, size_t* on_host) {
          return cusolverDnXpotrf_bufferSize(solver.handle, solver.params, half, order, type,
                                             stack.data, order, type, on_device, on_host);
        },
        [&](int64_t i, const Workspace& work) {
          return cusolverDnXpotrf(solver.handle, solver.params, half, order, type, stack.at(i),
                                  order, type, work.on_device, work.device_bytes, work.on_host,
                                  work.host_bytes, statuses + i);
        });
  }
  keep_triangle(stack, upper ? Triangle::Upper : Triangle::Lower);
  if (check_errors) check_statuses(Failure::NotPositiveDefinite, statuses, stack.count);
}

void factor_ldl(const TensorBase& input, bool hermitian, bool check_errors, const TensorBase& ld,
                const TensorBase& pivots, const TensorBase& info) {
  constexpr const char* kWhat = "factor a matrix by LDL";
  check<NotImplementedError>(!hermitian || !input.is_complex(),
                             "cuSOLVER has no LDL for Hermitian matrices. Factor them on the CPU.");
  if (input.numel() == 0) return fill_elements(info, 0);
  const Solver& solver = current_solver();
  const MatrixStack stack = copied_into(input, ld);
  const int order = stack.rows;
  int32_t* const statuses = info.data_ptr<int32_t>();
  with_element_type(stack.dtype, [&]<class T>(auto pick) {
    const auto measure = pick(cusolverDnSsytrf_bufferSize, cusolverDnDsytrf_bufferSize,
                              cusolverDnCsytrf_bufferSize, cusolverDnZsytrf_bufferSize);
    const auto factor =
        pick(cusolverDnSsytrf, cusolverDnDsytrf, cusolverDnCsytrf, cusolverDnZsytrf);
    int length = 0;
    check_cusolver(measure(solver.handle, order, stack.at<T>(0), order, &length), kWhat);
    const Scratch work(length * sizeof(T));
    for (int64_t i = 0; i < stack.count; ++i) {
      check_cusolver(
          factor(solver.handle, CUBLAS_FILL_MODE_LOWER, order, stack.at<T>(i), order,
                 pivots.data_ptr<int32_t>() + i * order, work.as<T>(), length, statuses + i),
          kWhat);
    }
  });
  keep_triangle(stack, Triangle::Lower);
  if (check_errors) check_statuses(Failure::Singular, statuses, stack.count);
}

}  // namespace

void register_factor_kernels() {
  kernels::linalg_lu_factor_ex.set(kCUDA, factor_lu);
  kernels::linalg_cholesky_ex.set(kCUDA, factor_cholesky);
  kernels::linalg_ldl_factor_ex.set(kCUDA, factor_ldl);
}

}  // namespace rush::cuda_backend
