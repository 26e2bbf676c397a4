// Stands in for cuSOLVER's handle, and for its routines that have a function for each element type.

#include <algorithm>

#include "cuda/stand_ins/libraries/cusolver_handle.h"

using namespace rush::simulator;

namespace {

using Handle = cusolverDnHandle_t;

cusolverStatus_t measure(int rows, int* length) {
  *length = cusolverDnContext::workspace_for(rows);
  return CUSOLVER_STATUS_SUCCESS;
}

template <class T>
size_t workspace_bytes(int rows, int length) {
  require(length >= cusolverDnContext::workspace_for(rows), "the workspace is as was asked");
  return length * sizeof(T);
}

template <class T>
cusolverStatus_t getrf(Handle handle, int m, int n, T* a, int lda, T* work, int* pivots,
                       int* info) {
  const DeviceMatrix matrix("A", kTypeOf<T>, a, m, n, lda);
  require_memory("the pivots", pivots, std::min(m, n) * sizeof(int), sizeof(int));
  return handle->solve("getrf", work, handle->workspace_for(m) * sizeof(T), info, [=] {
    call_routine(kTypeOf<T>, "getrf", m, n, matrix.data, lda, pivots, info);
  });
}

template <class T>
cusolverStatus_t potrf_batched(Handle handle, cublasFillMode_t half, int n, T** a, int lda,
                               int* info, int count) {
  require_memory("Aarray", a, count * sizeof *a, sizeof *a);
  require_memory("infoArray", info, count * sizeof(int), sizeof(int));
  return handle->solve("potrfBatched", nullptr, 0, info, [=] {
    for (int i = 0; i < count; ++i)
      factor_by_cholesky(kTypeOf<T>, half, {"A", kTypeOf<T>, a[i], n, n, lda}, info + i);
  });
}

template <class T>
cusolverStatus_t sytrf(Handle handle, cublasFillMode_t half, int n, T* a, int lda, int* pivots,
                       T* work, int length, int* info) {
  const DeviceMatrix matrix("A", kTypeOf<T>, a, n, n, lda);
  require_memory("the pivots", pivots, n * sizeof(int), sizeof(int));
  return handle->solve("sytrf", work, workspace_bytes<T>(n, length), info, [=] {
    LapackWork own(n);
    call_routine(kTypeOf<T>, "sytrf", letter_of(half), n, matrix.data, lda, pivots, own.data(),
                 own.length(), info);
  });
}

template <class T>
cusolverStatus_t orgqr(Handle handle, int m, int n, int k, T* a, int lda, const T* tau, T* work,
                       int length, int* info) {
  require(m >= n && n >= k && k > 0, "m >= n >= k");
  const DeviceMatrix matrix("A", kTypeOf<T>, a, m, n, lda);
  require_memory("tau", tau, k * sizeof(T), sizeof(T));
  return handle->solve("orgqr", work, workspace_bytes<T>(m, length), info, [=] {
    LapackWork own(m);
    call_routine(kTypeOf<T>, is_complex(kTypeOf<T>) ? "ungqr" : "orgqr", m, n, k, matrix.data, lda,
                 tau, own.data(), own.length(), info);
  });
}

template <class T>
cusolverStatus_t ormqr(Handle handle, cublasSideMode_t side, cublasOperation_t operation, int m,
                       int n, int k, const T* a, int lda, const T* tau, T* c, int ldc, T* work,
                       int length, int* info) {
  const int order = side == CUBLAS_SIDE_LEFT ? m : n;
  require(k <= order, "there are no more reflectors than Q has rows");
  require(operation != (is_complex(kTypeOf<T>) ? CUBLAS_OP_T : CUBLAS_OP_C), "Q or its adjoint");
  const DeviceMatrix vectors("A", kTypeOf<T>, a, order, k, lda);
  const DeviceMatrix matrix("C", kTypeOf<T>, c, m, n, ldc);
  require_memory("tau", tau, k * sizeof(T), sizeof(T));
  return handle->solve("ormqr", work, workspace_bytes<T>(m, length), info, [=] {
    LapackWork own(std::max(m, n));
    call_routine(kTypeOf<T>, is_complex(kTypeOf<T>) ? "unmqr" : "ormqr",
                 side == CUBLAS_SIDE_LEFT ? 'L' : 'R', "NTC"[operation], m, n, k, vectors.data, lda,
                 tau, matrix.data, ldc, own.data(), own.length(), info);
  });
}

}  // namespace

cusolverStatus_t cusolverDnCreate(Handle* handle) {
  *handle = new cusolverDnContext;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSetStream(Handle handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUSOLVER_STATUS_SUCCESS;
}

// `L` is the type's letter, and `Q` is `or` for orthogonal or `un` for unitary.
#define RUSH_DEFINE_ROUTINES(T, L, Q)                                                              \
  cusolverStatus_t cusolverDn##L##getrf_bufferSize(Handle, int m, int, T*, int, int* length) {     \
    return measure(m, length);                                                                     \
  }                                                                                                \
  cusolverStatus_t cusolverDn##L##getrf(Handle handle, int m, int n, T* a, int lda, T* work,       \
                                        int* pivots, int* info) {                                  \
    return getrf(handle, m, n, a, lda, work, pivots, info);                                        \
  }                                                                                                \
  cusolverStatus_t cusolverDn##L##potrfBatched(Handle handle, cublasFillMode_t half, int n, T** a, \
                                               int lda, int* info, int count) {                    \
    return potrf_batched(handle, half, n, a, lda, info, count);                                    \
  }                                                                                                \
  cusolverStatus_t cusolverDn##L##sytrf_bufferSize(Handle, int n, T*, int, int* length) {          \
    return measure(n, length);                                                                     \
  }                                                                                                \
  cusolverStatus_t cusolverDn##L##sytrf(Handle handle, cublasFillMode_t half, int n, T* a,         \
                                        int lda, int* pivots, T* work, int length, int* info) {    \
    return sytrf(handle, half, n, a, lda, pivots, work, length, info);                             \
  }                                                                                                \
  cusolverStatus_t cusolverDn##L##Q##gqr_bufferSize(Handle, int m, int, int, const T*, int,        \
                                                    const T*, int* length) {                       \
    return measure(m, length);                                                                     \
  }                                                                                                \
  cusolverStatus_t cusolverDn##L##Q##gqr(Handle handle, int m, int n, int k, T* a, int lda,        \
                                         const T* tau, T* work, int length, int* info) {           \
    return orgqr(handle, m, n, k, a, lda, tau, work, length, info);                                \
  }                                                                                                \
  cusolverStatus_t cusolverDn##L##Q##mqr_bufferSize(Handle, cublasSideMode_t, cublasOperation_t,   \
                                                    int m, int, int, const T*, int, const T*,      \
                                                    const T*, int, int* length) {                  \
    return measure(m, length);                                                                     \
  }                                                                                                \
  cusolverStatus_t cusolverDn##L##Q##mqr(                                                          \
      Handle handle, cublasSideMode_t side, cublasOperation_t operation, int m, int n, int k,      \
      const T* a, int lda, const T* tau, T* c, int ldc, T* work, int length, int* info) {          \
    return ormqr(handle, side, operation, m, n, k, a, lda, tau, c, ldc, work, length, info);       \
  }

RUSH_DEFINE_ROUTINES(float, S, or)
RUSH_DEFINE_ROUTINES(double, D, or)
RUSH_DEFINE_ROUTINES(cuComplex, C, un)
RUSH_DEFINE_ROUTINES(cuDoubleComplex, Z, un)
