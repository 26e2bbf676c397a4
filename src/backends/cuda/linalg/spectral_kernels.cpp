// Eigenvalues and singular values.

#include "backends/cuda/libraries/data_type.h"
#include "backends/cuda/linalg/failure.h"
#include "backends/cuda/linalg/matrix_passes.h"
#include "backends/cuda/linalg/solver.h"
#include "backends/cuda/runtime/stream.h"
#include "kernels/_linalg_eigh.h"
#include "kernels/_linalg_eigvals.h"
#include "kernels/_linalg_svd.h"
#include "kernels/linalg_eig.h"
#include "ops/linalg/matrices.h"

namespace rush::cuda_backend {
namespace {

// An iteration need not end on a NaN, so none may start on one.
void check_finite(const MatrixStack& stack, Triangle part = Triangle::Both) {
  report_non_finite(stack, part);
  synchronize_stream();
}

void* spectrum_of(const TensorBase& values, int64_t index) {
  return advanced(values.data_ptr(), index * values.size(-1), values.dtype());
}

cusolverEigMode_t job_for(bool wants_vectors) {
  return wants_vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

void eigh(const TensorBase& input, std::string_view uplo, bool compute_v, const TensorBase& values,
          const TensorBase& vectors) {
  if (input.numel() == 0) return;
  const Solver& solver = current_solver();
  const DenseArray copy = compute_v ? DenseArray() : column_major_copy(input);
  const MatrixStack stack = compute_v ? copied_into(input, vectors) : MatrixStack::of(copy.view());
  const bool is_upper = uplo == "U" || uplo == "u";
  check_finite(stack, is_upper ? Triangle::Upper : Triangle::Lower);
  const cublasFillMode_t half = is_upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
  const int order = stack.rows;
  const cudaDataType type = data_type_of(stack.dtype);
  const cudaDataType real = data_type_of(values.dtype());
  const Scratch statuses(stack.count * sizeof(int));
  solve_each(
      stack.count, "find eigenvalues",
      [&](size_t* on_device, size_t* on_host) {
        return cusolverDnXsyevd_bufferSize(solver.handle, solver.params, job_for(compute_v), half,
                                           order, type, stack.data, order, real, values.data_ptr(),
                                           type, on_device, on_host);
      },
      [&](int64_t i, const Workspace& work) {
        return cusolverDnXsyevd(solver.handle, solver.params, job_for(compute_v), half, order, type,
                                stack.at(i), order, real, spectrum_of(values, i), type,
                                work.on_device, work.device_bytes, work.on_host, work.host_bytes,
                                statuses.as<int>() + i);
      });
  check_statuses(Failure::NoConvergence, statuses.as<int>(), stack.count);
}

// `vectors` may be undefined.
void eig(const TensorBase& input, const TensorBase& values, const TensorBase& vectors) {
  if (input.numel() == 0) return;
  const Solver& solver = current_solver();
  const DenseArray copy = column_major_copy(input);
  const MatrixStack stack = MatrixStack::of(copy.view());
  check_finite(stack);
  const bool unpacks = vectors.defined() && !input.is_complex();
  const Scratch packed(unpacks ? input.numel() * input.element_size() : 0);
  MatrixStack bases = stack;
  bases.data = unpacks || !vectors.defined() ? packed.data() : vectors.data_ptr();
  const int order = stack.rows;
  const cudaDataType type = data_type_of(stack.dtype);
  const cudaDataType complex = data_type_of(values.dtype());
  const cusolverEigMode_t job = job_for(vectors.defined());
  const Scratch statuses(stack.count * sizeof(int));
  solve_each(
      stack.count, "find eigenvalues",
      [&](size_t* on_device, size_t* on_host) {
        return cusolverDnXgeev_bufferSize(solver.handle, solver.params, job_for(false), job, order,
                                          type, stack.data, order, complex, values.data_ptr(), type,
                                          nullptr, order, type, bases.data, order, type, on_device,
                                          on_host);
      },
      [&](int64_t i, const Workspace& work) {
        return cusolverDnXgeev(solver.handle, solver.params, job_for(false), job, order, type,
                               stack.at(i), order, complex, spectrum_of(values, i), type, nullptr,
                               order, type, vectors.defined() ? bases.at(i) : nullptr, order, type,
                               work.on_device, work.device_bytes, work.on_host, work.host_bytes,
                               statuses.as<int>() + i);
      });
  check_statuses(Failure::NoConvergence, statuses.as<int>(), stack.count);
  if (unpacks) unpack_eigenvectors(bases, values.data_ptr(), vectors.data_ptr());
}

void eigvals(const TensorBase& input, const TensorBase& values) { eig(input, values, {}); }

// cuSOLVER takes no wide matrix, so it gets the transpose: the same memory, read as row-major. The
// two factors of that are the transposes of the ones that are wanted, in the other order.
void svd(const TensorBase& input, bool full_matrices, bool compute_uv,
         std::optional<std::string_view> /*driver*/, const TensorBase& u, const TensorBase& values,
         const TensorBase& vh) {
  if (input.numel() == 0) {
    set_to_identities(u);
    return set_to_identities(vh);
  }
  const Solver& solver = current_solver();
  const bool is_wide = input.size(-2) < input.size(-1);
  const auto strides_for = [&](const TensorBase& matrices) {
    return is_wide ? contiguous_strides(matrices.sizes()) : column_major_strides(matrices.sizes());
  };
  const auto stack_of = [&](const DenseArray& array) {
    MatrixStack stack = MatrixStack::of(array.view());
    if (is_wide) std::swap(stack.rows, stack.columns);
    return stack;
  };
  const DenseArray copy = DenseArray::copy_of(input, strides_for(input));
  const MatrixStack stack = stack_of(copy);
  check_finite(stack);
  const DenseArray of_u = compute_uv ? DenseArray::to_write(u, strides_for(u)) : DenseArray();
  const DenseArray of_vh = compute_uv ? DenseArray::to_write(vh, strides_for(vh)) : DenseArray();
  const auto left = [&](int64_t i) {
    return compute_uv ? stack_of(is_wide ? of_vh : of_u).at(i) : nullptr;
  };
  const auto right = [&](int64_t i) {
    return compute_uv ? stack_of(is_wide ? of_u : of_vh).at(i) : nullptr;
  };

  const signed char job = !compute_uv ? 'N' : full_matrices ? 'A' : 'S';
  const int rows = stack.rows;
  const int columns = stack.columns;
  const cudaDataType type = data_type_of(stack.dtype);
  const cudaDataType real = data_type_of(values.dtype());
  const Scratch statuses(stack.count * sizeof(int));
  solve_each(
      stack.count, "find singular values",
      [&](size_t* on_device, size_t* on_host) {
        return cusolverDnXgesvd_bufferSize(solver.handle, solver.params, job, job, rows, columns,
                                           type, stack.data, rows, real, values.data_ptr(), type,
                                           left(0), rows, type, right(0), columns, type, on_device,
                                           on_host);
      },
      [&](int64_t i, const Workspace& work) {
        return cusolverDnXgesvd(solver.handle, solver.params, job, job, rows, columns, type,
                                stack.at(i), rows, real, spectrum_of(values, i), type, left(i),
                                rows, type, right(i), columns, type, work.on_device,
                                work.device_bytes, work.on_host, work.host_bytes,
                                statuses.as<int>() + i);
      });
  check_statuses(Failure::NoConvergence, statuses.as<int>(), stack.count);
  if (!compute_uv) return;
  of_u.store(u);
  of_vh.store(vh);
}

}  // namespace

void register_spectral_kernels() {
  kernels::_linalg_eigh.set(kCUDA, eigh);
  kernels::linalg_eig.set(kCUDA, eig);
  kernels::_linalg_eigvals.set(kCUDA, eigvals);
  kernels::_linalg_svd.set(kCUDA, svd);
}

}  // namespace rush::cuda_backend
