// Stands in for cuBLAS's triangular solvers and its batched LU.

#include <cublas_v2.h>

#include "cuda/stand_ins/libraries/lapack_routines.h"

using namespace rush::simulator;

struct cublasContext : LibraryHandle {};

namespace {

struct TriangularForm {
  cublasSideMode_t side;
  cublasFillMode_t half;
  cublasOperation_t operation;
  cublasDiagType_t diagonal;
};

template <class T>
void substitute(TriangularForm form, int m, int n, T alpha, const T* a, int lda, T* b, int ldb) {
  require(form.side == CUBLAS_SIDE_LEFT, "the stand-in solves from the left");
  const DeviceMatrix triangle("A", kTypeOf<T>, a, m, m, lda);
  const DeviceMatrix sides("B", kTypeOf<T>, b, m, n, ldb);
  call_routine(kTypeOf<T>, "trsm", 'L', form.half == CUBLAS_FILL_MODE_UPPER ? 'U' : 'L',
               "NTC"[form.operation], form.diagonal == CUBLAS_DIAG_UNIT ? 'U' : 'N', m, n, &alpha,
               triangle.data, lda, sides.data, ldb);
}

template <class T>
cublasStatus_t trsm(cublasHandle_t handle, TriangularForm form, int m, int n, T alpha, const T* a,
                    int lda, T* b, int ldb) {
  record("cublas trsm");
  handle->run([=] { substitute(form, m, n, alpha, a, lda, b, ldb); });
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t trsm_batched(cublasHandle_t handle, TriangularForm form, int m, int n, T alpha,
                            const T* const* a, int lda, T* const* b, int ldb, int count) {
  record("cublas trsmBatched");
  require_memory("Aarray", a, count * sizeof *a, sizeof *a);
  require_memory("Barray", b, count * sizeof *b, sizeof *b);
  handle->run([=] {
    for (int i = 0; i < count; ++i) substitute(form, m, n, alpha, a[i], lda, b[i], ldb);
  });
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t getrf_batched(cublasHandle_t handle, int n, T* const* a, int lda, int* pivots,
                             int* info, int count) {
  record("cublas getrfBatched");
  require_memory("Aarray", a, count * sizeof *a, sizeof *a);
  require_memory("the pivots", pivots, sizeof(int) * count * n, sizeof(int));
  require_memory("info", info, count * sizeof(int), sizeof(int));
  handle->run([=] {
    for (int i = 0; i < count; ++i) {
      const DeviceMatrix matrix("A", kTypeOf<T>, a[i], n, n, lda);
      call_routine(kTypeOf<T>, "getrf", n, n, matrix.data, lda, pivots + i * n, info + i);
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

// The library has a function for each element type.
#define RUSH_DEFINE_ROUTINES(T, kTrsm, kTrsmBatched, kGetrfBatched)                                \
  cublasStatus_t kTrsm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t half,        \
                       cublasOperation_t operation, cublasDiagType_t diagonal, int m, int n,       \
                       const T* alpha, const T* a, int lda, T* b, int ldb) {                       \
    return trsm(handle, {side, half, operation, diagonal}, m, n, *alpha, a, lda, b, ldb);          \
  }                                                                                                \
  cublasStatus_t kTrsmBatched(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t half, \
                              cublasOperation_t operation, cublasDiagType_t diagonal, int m,       \
                              int n, const T* alpha, const T* const* a, int lda, T* const* b,      \
                              int ldb, int count) {                                                \
    return trsm_batched(handle, {side, half, operation, diagonal}, m, n, *alpha, a, lda, b, ldb,   \
                        count);                                                                    \
  }                                                                                                \
  cublasStatus_t kGetrfBatched(cublasHandle_t handle, int n, T* const* a, int lda, int* pivots,    \
                               int* info, int count) {                                             \
    return getrf_batched(handle, n, a, lda, pivots, info, count);                                  \
  }

RUSH_DEFINE_ROUTINES(float, cublasStrsm, cublasStrsmBatched, cublasSgetrfBatched)
RUSH_DEFINE_ROUTINES(double, cublasDtrsm, cublasDtrsmBatched, cublasDgetrfBatched)
RUSH_DEFINE_ROUTINES(cuComplex, cublasCtrsm, cublasCtrsmBatched, cublasCgetrfBatched)
RUSH_DEFINE_ROUTINES(cuDoubleComplex, cublasZtrsm, cublasZtrsmBatched, cublasZgetrfBatched)
