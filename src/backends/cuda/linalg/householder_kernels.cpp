// The QR factorisation, whose Q is kept as Householder reflectors. The status of these routines
// tells only of bad arguments, which they also return, so it is not read.

#include "backends/cuda/libraries/data_type.h"
#include "backends/cuda/linalg/matrix_stack.h"
#include "backends/cuda/linalg/solver.h"
#include "kernels/geqrf.h"
#include "kernels/linalg_householder_product.h"
#include "kernels/ormqr.h"

namespace rush::cuda_backend {
namespace {

void geqrf(const TensorBase& input, const TensorBase& reflectors, const TensorBase& tau) {
  if (input.numel() == 0) return;
  const Solver& solver = current_solver();
  const MatrixStack stack = copied_into(input, reflectors);
  const cudaDataType type = data_type_of(stack.dtype);
  const Scratch status(sizeof(int));
  solve_each(
      stack.count, "factor a matrix by QR",
      [&](size_t* on_device, size_t* on_host) {
        return cusolverDnXgeqrf_bufferSize(solver.handle, solver.params, stack.rows, stack.columns,
                                           type, stack.data, stack.rows, type, tau.data_ptr(), type,
                                           on_device, on_host);
      },
      [&](int64_t i, const Workspace& work) {
        return cusolverDnXgeqrf(
            solver.handle, solver.params, stack.rows, stack.columns, type, stack.at(i), stack.rows,
            type, advanced(tau.data_ptr(), i * tau.size(-1), stack.dtype), type, work.on_device,
            work.device_bytes, work.on_host, work.host_bytes, status.as<int>());
      });
}

void householder_product(const TensorBase& reflectors, const TensorBase& tau,
                         const TensorBase& out) {
  constexpr const char* kWhat = "multiply reflectors";
  if (out.numel() == 0 || tau.numel() == 0) return set_to_identities(out);
  const Solver& solver = current_solver();
  const MatrixStack stack = copied_into(reflectors, out);
  const DenseArray factors = as_vectors(tau);
  const auto count = static_cast<int>(tau.size(-1));
  const Scratch status(sizeof(int));
  with_element_type(stack.dtype, [&]<class T>(auto pick) {
    const auto measure = pick(cusolverDnSorgqr_bufferSize, cusolverDnDorgqr_bufferSize,
                              cusolverDnCungqr_bufferSize, cusolverDnZungqr_bufferSize);
    const auto form = pick(cusolverDnSorgqr, cusolverDnDorgqr, cusolverDnCungqr, cusolverDnZungqr);
    const auto* const scales = static_cast<const T*>(factors.data());
    int length = 0;
    check_cusolver(measure(solver.handle, stack.rows, stack.columns, count, stack.at<T>(0),
                           stack.rows, scales, &length),
                   kWhat);
    const Scratch work(length * sizeof(T));
    for (int64_t i = 0; i < stack.count; ++i) {
      check_cusolver(form(solver.handle, stack.rows, stack.columns, count, stack.at<T>(i),
                          stack.rows, scales + i * count, work.as<T>(), length, status.as<int>()),
                     kWhat);
    }
  });
}

void ormqr(const TensorBase& reflectors, const TensorBase& tau, const TensorBase& other, bool left,
           bool transpose, const TensorBase& out) {
  constexpr const char* kWhat = "apply reflectors";
  if (out.numel() == 0 || tau.numel() == 0) return copy_elements(other, out);
  const Solver& solver = current_solver();
  const DenseArray memory = as_column_major(reflectors);
  const MatrixStack vectors = MatrixStack::of(memory.view());
  const MatrixStack stack = copied_into(other, out);
  const DenseArray factors = as_vectors(tau);
  const auto count = static_cast<int>(tau.size(-1));
  const cublasSideMode_t side = left ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT;
  const cublasOperation_t adjoint = out.is_complex() ? CUBLAS_OP_C : CUBLAS_OP_T;
  const cublasOperation_t operation = transpose ? adjoint : CUBLAS_OP_N;
  const Scratch status(sizeof(int));
  with_element_type(stack.dtype, [&]<class T>(auto pick) {
    const auto measure = pick(cusolverDnSormqr_bufferSize, cusolverDnDormqr_bufferSize,
                              cusolverDnCunmqr_bufferSize, cusolverDnZunmqr_bufferSize);
    const auto apply = pick(cusolverDnSormqr, cusolverDnDormqr, cusolverDnCunmqr, cusolverDnZunmqr);
    const auto* const scales = static_cast<const T*>(factors.data());
    int length = 0;
    check_cusolver(
        measure(solver.handle, side, operation, stack.rows, stack.columns, count, vectors.at<T>(0),
                vectors.rows, scales, stack.at<T>(0), stack.rows, &length),
        kWhat);
    const Scratch work(length * sizeof(T));
    for (int64_t i = 0; i < stack.count; ++i) {
      check_cusolver(apply(solver.handle, side, operation, stack.rows, stack.columns, count,
                           vectors.at<T>(i), vectors.rows, scales + i * count, stack.at<T>(i),
                           stack.rows, work.as<T>(), length, status.as<int>()),
                     kWhat);
    }
  });
}

}  // namespace

void register_householder_kernels() {
  kernels::geqrf.set(kCUDA, geqrf);
  kernels::linalg_householder_product.set(kCUDA, householder_product);
  kernels::ormqr.set(kCUDA, ormqr);
}

}  // namespace rush::cuda_backend
