// The QR factorisation, whose Q is kept as Householder reflectors.

#include "backends/cpu/copy.h"
#include "backends/cpu/linalg/lapack.h"
#include "backends/cpu/staged.h"
#include "kernels/geqrf.h"
#include "kernels/linalg_householder_product.h"
#include "kernels/ormqr.h"

namespace rush::cpu {
namespace {

using lapack::Workspace;

// The factors of the reflectors of matrix `index`.
void* factors_of(const Staged& staged, const TensorBase& tau, int64_t index) {
  return staged.data<double>() + index * tau.size(-1) * (tau.is_complex() ? 2 : 1);
}

void geqrf(const TensorBase& input, const TensorBase& reflectors, const TensorBase& tau) {
  if (input.numel() == 0) return;
  const MatrixBatch batch = lapack::copy_of(input);
  const lapack::Shape shape(batch);
  const lapack::Routine routine(batch, "dgeqrf", "zgeqrf");
  const StagedOutput factors(tau, batch.dtype());
  lapack::for_each_matrix(batch, [&](int64_t i, Workspace work) {
    return routine(shape.rows, shape.columns, batch.data(i), shape.rows,
                   factors_of(factors, tau, i), work.data, work.size);
  });
  batch.store(reflectors);
  factors.commit();
}

void householder_product(const TensorBase& reflectors, const TensorBase& tau,
                         const TensorBase& out) {
  if (out.numel() == 0) return;
  const MatrixBatch batch = lapack::copy_of(reflectors);
  const lapack::Shape shape(batch);
  const lapack::Routine routine(batch, "dorgqr", "zungqr");
  const StagedInput factors(tau, batch.dtype());
  lapack::for_each_matrix(batch, [&](int64_t i, Workspace work) {
    return routine(shape.rows, shape.columns, static_cast<int>(tau.size(-1)), batch.data(i),
                   shape.rows, factors_of(factors, tau, i), work.data, work.size);
  });
  batch.store(out);
}

void ormqr(const TensorBase& reflectors, const TensorBase& tau, const TensorBase& other, bool left,
           bool transpose, const TensorBase& out) {
  if (out.numel() == 0 || tau.numel() == 0) return copy_elements(other, out);
  const MatrixBatch vectors = lapack::copy_of(reflectors);
  const MatrixBatch batch = lapack::copy_of(other);
  const lapack::Shape shape(batch);
  const int order = lapack::Shape(vectors).rows;
  const lapack::Routine routine(batch, "dormqr", "zunmqr");
  const StagedInput factors(tau, batch.dtype());
  const char adjoint = out.is_complex() ? 'C' : 'T';
  lapack::for_each_matrix(batch, [&](int64_t i, Workspace work) {
    return routine(left ? 'L' : 'R', transpose ? adjoint : 'N', shape.rows, shape.columns,
                   static_cast<int>(tau.size(-1)), vectors.data(i), order,
                   factors_of(factors, tau, i), batch.data(i), shape.rows, work.data, work.size);
  });
  batch.store(out);
}

}  // namespace

void register_householder_kernels() {
  kernels::geqrf.set(kCPU, geqrf);
  kernels::linalg_householder_product.set(kCPU, householder_product);
  kernels::ormqr.set(kCPU, ormqr);
}

}  // namespace rush::cpu
