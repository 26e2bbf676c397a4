#pragma once

// The handles of cuSOLVER and cuBLAS, and what their calls have in common.

#include <cusolverDn.h>

#include <cstddef>
#include <tuple>
#include <type_traits>

#include <rushlight/detail/function_ref.h>
#include <rushlight/scalar_type.h>

namespace rush::cuda_backend {

struct Solver {
  cusolverDnHandle_t handle = nullptr;
  cusolverDnParams_t params = nullptr;
  cublasHandle_t blas = nullptr;
};

/// This thread's, set to the current stream. Throws during a capture, since both libraries allocate
/// and wait as they like.
const Solver& current_solver();

/// `what` completes "cuSOLVER could not ...".
void check_cusolver(cusolverStatus_t status, const char* what);

/// The last arguments but one of a `cusolverDnX` routine.
struct Workspace {
  void* on_device;
  size_t device_bytes;
  void* on_host;
  size_t host_bytes;
};

/// Asks `measure` for the bytes of workspace on the device and the host, and then calls `solve` for
/// each of `count` matrices.
void solve_each(int64_t count, const char* what,
                detail::FunctionRef<cusolverStatus_t(size_t*, size_t*)> measure,
                detail::FunctionRef<cusolverStatus_t(int64_t, const Workspace&)> solve);

/// Calls `body` with the libraries' element type for `dtype`, and a function that picks the one for
/// that type among a routine's four forms: single, double, complex and double complex.
template <class Body>
void with_element_type(ScalarType dtype, const Body& body) {
  const auto call = [&]<class T, size_t kForm>() {
    body.template operator()<T>(
        [](auto... forms) { return std::get<kForm>(std::tuple(forms...)); });
  };
  if (dtype == kFloat) return call.template operator()<float, 0>();
  if (dtype == kDouble) return call.template operator()<double, 1>();
  if (dtype == kComplexFloat) return call.template operator()<cuComplex, 2>();
  call.template operator()<cuDoubleComplex, 3>();
}

}  // namespace rush::cuda_backend
