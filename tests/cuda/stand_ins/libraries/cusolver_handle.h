#pragma once

#include <cusolverDn.h>

#include "cuda/stand_ins/libraries/lapack_routines.h"

struct cusolverDnContext : rush::simulator::LibraryHandle {
  /// The workspace that every routine asks for: elements, or bytes for a `cusolverDnX` one.
  static int workspace_for(int64_t rows) { return 16 * static_cast<int>(rows) + 8; }

  /// Checks the workspace and `info`, and runs `work`, which writes the latter.
  cusolverStatus_t solve(const char* routine, void* workspace, size_t bytes, int* info,
                         std::function<void()> work) const {
    using namespace rush::simulator;
    record(std::string("cusolver ") + routine);
    require(!is_capturing(stream), "cuSOLVER is not captured");
    require_memory("the workspace", workspace, bytes, 16);
    require_memory("info", info, sizeof(int), sizeof(int));
    run([=] {
      spoil(workspace, bytes);
      work();
    });
    return CUSOLVER_STATUS_SUCCESS;
  }
};

namespace rush::simulator {

inline char letter_of(cublasFillMode_t half) { return half == CUBLAS_FILL_MODE_UPPER ? 'U' : 'L'; }

/// cuSOLVER's manual lets Cholesky's method use the other triangle as workspace.
inline void factor_by_cholesky(cudaDataType type, cublasFillMode_t half, const DeviceMatrix& a,
                               int* info) {
  call_routine(type, "potrf", letter_of(half), a.rows, a.data, a.pitch, info);
  const int64_t corner = half == CUBLAS_FILL_MODE_UPPER ? a.rows - 1 : (a.rows - 1) * a.pitch;
  if (a.rows > 1) write_element(a.data, type, corner, NAN);
}

}  // namespace rush::simulator
