#include "backends/cuda/linalg/solver.h"

#include <vector>

#include "backends/cuda/libraries/cublas_status.h"
#include "backends/cuda/libraries/per_thread.h"
#include "backends/cuda/runtime/scratch.h"

namespace rush::cuda_backend {
namespace {

struct Libraries : Solver {
  Libraries() {
    check_cusolver(cusolverDnCreate(&handle), "start");
    check_cusolver(cusolverDnCreateParams(&params), "start");
    check_cublas(cublasCreate(&blas), "start");
  }
};

}  // namespace

const Solver& current_solver() {
  refuse_capture("call cuSOLVER");
  const Solver& solver = state_of_thread<Libraries>();
  check_cusolver(cusolverDnSetStream(solver.handle, current_stream()), "take a stream");
  check_cublas(cublasSetStream(solver.blas, current_stream()), "take a stream");
  return solver;
}

void check_cusolver(cusolverStatus_t status, const char* what) {
  check<OutOfMemoryError>(status != CUSOLVER_STATUS_ALLOC_FAILED,
                          "cuSOLVER has no memory to {}. cuda::empty_cache() may free some.", what);
  check(status == CUSOLVER_STATUS_SUCCESS,
        "cuSOLVER could not {}: its status is {}. With CUSOLVERDN_LOG_LEVEL=1 it says why.", what,
        static_cast<int>(status));
}

void solve_each(int64_t count, const char* what,
                detail::FunctionRef<cusolverStatus_t(size_t*, size_t*)> measure,
                detail::FunctionRef<cusolverStatus_t(int64_t, const Workspace&)> solve) {
  size_t device_bytes = 0;
  size_t host_bytes = 0;
  check_cusolver(measure(&device_bytes, &host_bytes), what);
  const Scratch on_device(device_bytes);
  std::vector<std::byte> on_host(host_bytes);
  for (int64_t i = 0; i < count; ++i) {
    check_cusolver(solve(i, {on_device.data(), device_bytes, on_host.data(), host_bytes}), what);
    // The host's workspace is not ordered by the stream.
    if (host_bytes > 0) synchronize_stream();
  }
}

}  // namespace rush::cuda_backend
