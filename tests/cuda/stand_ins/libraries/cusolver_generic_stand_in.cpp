// Stands in for cuSOLVER's routines that take the element type as an argument.

#include <algorithm>
#include <cstring>

#include "cuda/stand_ins/libraries/cusolver_handle.h"

using namespace rush::simulator;

struct cusolverDnParams {};

namespace {

using Handle = cusolverDnHandle_t;
using Params = cusolverDnParams_t;
using Type = cudaDataType;

constexpr size_t kHostBytes = 24;

cusolverStatus_t measure(int64_t rows, size_t* device_bytes, size_t* host_bytes) {
  *device_bytes = cusolverDnContext::workspace_for(rows);
  *host_bytes = rows % 2 == 0 ? kHostBytes : 0;
  return CUSOLVER_STATUS_SUCCESS;
}

struct Workspaces {
  void* on_device;
  size_t device_bytes;
  void* on_host;
  size_t host_bytes;
};

cusolverStatus_t solve(const char* routine, Handle handle, int64_t rows, Workspaces given,
                       int* info, const std::function<void()>& work) {
  Workspaces asked{};
  measure(rows, &asked.device_bytes, &asked.host_bytes);
  require(given.device_bytes >= asked.device_bytes && given.host_bytes >= asked.host_bytes,
          "the workspaces are as was asked");
  return handle->solve(routine, given.on_device, given.device_bytes, info, [=] {
    spoil(given.on_host, given.host_bytes);
    work();
  });
}

void require_types(bool fit) { require(fit, "the types are in the routine's table"); }

void require_vector(const char* name, Type type, const void* data, int64_t length) {
  require_memory(name, data, length * size_of(type), size_of(type));
}

// `half` is 'U', 'L', or 'A' for all.
void require_finite(Type type, const DeviceMatrix& a, char half = 'A') {
  for (int j = 0; j < a.columns; ++j) {
    for (int i = half == 'L' ? j : 0; i < (half == 'U' ? j + 1 : a.rows); ++i) {
      require(std::isfinite(std::abs(read_element(a.data, type, j * a.pitch + i))),
              "an iteration starts from finite numbers");
    }
  }
}

char letter_of(cusolverEigMode_t job) { return job == CUSOLVER_EIG_MODE_VECTOR ? 'V' : 'N'; }

}  // namespace

cusolverStatus_t cusolverDnCreateParams(Params* params) {
  *params = new cusolverDnParams;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXpotrf_bufferSize(Handle, Params, cublasFillMode_t, int64_t n, Type,
                                             const void*, int64_t, Type, size_t* device_bytes,
                                             size_t* host_bytes) {
  return measure(n, device_bytes, host_bytes);
}

cusolverStatus_t cusolverDnXpotrf(Handle handle, Params, cublasFillMode_t half, int64_t n,
                                  Type type, void* data, int64_t lda, Type compute, void* on_device,
                                  size_t device_bytes, void* on_host, size_t host_bytes,
                                  int* info) {
  require_types(compute == type);
  const DeviceMatrix a("A", type, data, n, n, lda);
  return solve("potrf", handle, n, {on_device, device_bytes, on_host, host_bytes}, info,
               [=] { factor_by_cholesky(type, half, a, info); });
}

cusolverStatus_t cusolverDnXgeqrf_bufferSize(Handle, Params, int64_t m, int64_t, Type, const void*,
                                             int64_t, Type, const void*, Type, size_t* device_bytes,
                                             size_t* host_bytes) {
  return measure(m, device_bytes, host_bytes);
}

cusolverStatus_t cusolverDnXgeqrf(Handle handle, Params, int64_t m, int64_t n, Type type,
                                  void* data, int64_t lda, Type tau_type, void* tau, Type compute,
                                  void* on_device, size_t device_bytes, void* on_host,
                                  size_t host_bytes, int* info) {
  require_types(tau_type == type && compute == type);
  const DeviceMatrix a("A", type, data, m, n, lda);
  require_vector("tau", type, tau, std::min(m, n));
  return solve("geqrf", handle, m, {on_device, device_bytes, on_host, host_bytes}, info, [=] {
    LapackWork own(std::max(a.rows, a.columns));
    call_routine(type, "geqrf", a.rows, a.columns, a.data, a.pitch, tau, own.data(), own.length(),
                 info);
  });
}

cusolverStatus_t cusolverDnXsytrs_bufferSize(Handle, cublasFillMode_t, int64_t n, int64_t, Type,
                                             const void*, int64_t, const int64_t*, Type, void*,
                                             int64_t, size_t* device_bytes, size_t* host_bytes) {
  return measure(n, device_bytes, host_bytes);
}

cusolverStatus_t cusolverDnXsytrs(Handle handle, cublasFillMode_t half, int64_t n, int64_t sides,
                                  Type type, const void* a_data, int64_t lda, const int64_t* pivots,
                                  Type b_type, void* b_data, int64_t ldb, void* on_device,
                                  size_t device_bytes, void* on_host, size_t host_bytes,
                                  int* info) {
  require_types(b_type == type);
  const DeviceMatrix a("A", type, a_data, n, n, lda);
  const DeviceMatrix b("B", type, b_data, n, sides, ldb);
  require_memory("the pivots", pivots, n * sizeof *pivots, sizeof *pivots);
  return solve("sytrs", handle, n, {on_device, device_bytes, on_host, host_bytes}, info, [=] {
    const std::vector<int> narrow(pivots, pivots + n);
    for (const int pivot : narrow) require(pivot != 0 && std::abs(pivot) <= n, "pivots name rows");
    call_routine(type, "sytrs", letter_of(half), a.rows, b.columns, a.data, a.pitch, narrow.data(),
                 b.data, b.pitch, info);
  });
}

cusolverStatus_t cusolverDnXsyevd_bufferSize(Handle, Params, cusolverEigMode_t, cublasFillMode_t,
                                             int64_t n, Type, const void*, int64_t, Type,
                                             const void*, Type, size_t* device_bytes,
                                             size_t* host_bytes) {
  return measure(n, device_bytes, host_bytes);
}

cusolverStatus_t cusolverDnXsyevd(Handle handle, Params, cusolverEigMode_t job,
                                  cublasFillMode_t half, int64_t n, Type type, void* data,
                                  int64_t lda, Type values_type, void* values, Type compute,
                                  void* on_device, size_t device_bytes, void* on_host,
                                  size_t host_bytes, int* info) {
  require_types(values_type == real_type_of(type) && compute == type);
  const DeviceMatrix a("A", type, data, n, n, lda);
  require_vector("W", values_type, values, n);
  return solve("syevd", handle, n, {on_device, device_bytes, on_host, host_bytes}, info, [=] {
    require_finite(type, a, letter_of(half));
    LapackWork own(a.rows), reals(a.rows);
    if (is_complex(type)) {
      call_routine(type, "heev", letter_of(job), letter_of(half), a.rows, a.data, a.pitch, values,
                   own.data(), own.length(), reals.data(), info);
    } else {
      call_routine(type, "syev", letter_of(job), letter_of(half), a.rows, a.data, a.pitch, values,
                   own.data(), own.length(), info);
    }
  });
}

cusolverStatus_t cusolverDnXgesvd_bufferSize(Handle, Params, signed char, signed char, int64_t m,
                                             int64_t, Type, const void*, int64_t, Type, const void*,
                                             Type, const void*, int64_t, Type, const void*, int64_t,
                                             Type, size_t* device_bytes, size_t* host_bytes) {
  return measure(m, device_bytes, host_bytes);
}

cusolverStatus_t cusolverDnXgesvd(Handle handle, Params, signed char u_job, signed char vh_job,
                                  int64_t m, int64_t n, Type type, void* data, int64_t lda,
                                  Type values_type, void* values, Type u_type, void* u, int64_t ldu,
                                  Type vh_type, void* vh, int64_t ldvh, Type compute,
                                  void* on_device, size_t device_bytes, void* on_host,
                                  size_t host_bytes, int* info) {
  require_types(values_type == real_type_of(type) && u_type == type && vh_type == type &&
                compute == type);
  require(m >= n, "gesvd takes no wide matrix");
  require(ldu >= m && ldvh >= n, "a leading dimension covers the rows");
  require(std::strchr("ASN", u_job) && std::strchr("ASN", vh_job), "the jobs are A, S or N");
  const DeviceMatrix a("A", type, data, m, n, lda);
  require_vector("S", values_type, values, n);
  if (u_job != 'N') require_vector("U", type, u, ldu * (u_job == 'A' ? m : n));
  if (vh_job != 'N') require_vector("VT", type, vh, ldvh * n);
  return solve("gesvd", handle, m, {on_device, device_bytes, on_host, host_bytes}, info, [=] {
    require_finite(type, a);
    LapackWork own(a.rows), reals(a.rows);
    const auto call = [&](auto... last) {
      call_routine(type, "gesvd", static_cast<char>(u_job), static_cast<char>(vh_job), a.rows,
                   a.columns, a.data, a.pitch, values, u, static_cast<int>(ldu), vh,
                   static_cast<int>(ldvh), own.data(), own.length(), last...);
    };
    is_complex(type) ? call(reals.data(), info) : call(info);
  });
}

cusolverStatus_t cusolverDnXgeev_bufferSize(Handle, Params, cusolverEigMode_t, cusolverEigMode_t,
                                            int64_t n, Type, const void*, int64_t, Type,
                                            const void*, Type, const void*, int64_t, Type,
                                            const void*, int64_t, Type, size_t* device_bytes,
                                            size_t* host_bytes) {
  return measure(n, device_bytes, host_bytes);
}

cusolverStatus_t cusolverDnXgeev(Handle handle, Params, cusolverEigMode_t left_job,
                                 cusolverEigMode_t job, int64_t n, Type type, void* data,
                                 int64_t lda, Type values_type, void* values, Type left_type,
                                 void* left, int64_t left_pitch, Type vectors_type, void* vectors,
                                 int64_t pitch, Type compute, void* on_device, size_t device_bytes,
                                 void* on_host, size_t host_bytes, int* info) {
  require_types(is_complex(values_type) && real_type_of(values_type) == real_type_of(type) &&
                left_type == type && vectors_type == type && compute == type);
  require(left_job == CUSOLVER_EIG_MODE_NOVECTOR, "geev gives no left eigenvectors");
  require(left_pitch >= 1 && pitch >= n, "a leading dimension covers the rows");
  const DeviceMatrix a("A", type, data, n, n, lda);
  require_vector("W", values_type, values, n);
  if (job == CUSOLVER_EIG_MODE_VECTOR) require_vector("VR", type, vectors, pitch * n);
  return solve("geev", handle, n, {on_device, device_bytes, on_host, host_bytes}, info, [=] {
    require_finite(type, a);
    LapackWork own(a.rows), reals(a.rows), imaginaries(a.rows);
    if (is_complex(type)) {
      return call_routine(type, "geev", 'N', letter_of(job), a.rows, a.data, a.pitch, values, left,
                          1, vectors, static_cast<int>(pitch), own.data(), own.length(),
                          reals.data(), info);
    }
    call_routine(type, "geev", 'N', letter_of(job), a.rows, a.data, a.pitch, reals.data(),
                 imaginaries.data(), left, 1, vectors, static_cast<int>(pitch), own.data(),
                 own.length(), info);
    for (int64_t i = 0; i < n; ++i) {
      write_element(values, values_type, i,
                    {read_element(reals.data(), type, i).real(),
                     read_element(imaginaries.data(), type, i).real()});
    }
  });
}
