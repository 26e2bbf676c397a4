#pragma once

// How a kernel reports bad data, such as an index out of range, without ending the context. It
// calls `report_fault` (faults.cuh) and skips the access. The record lies in host memory that the
// device writes to, so looking at it costs nothing, and each call that waits for the device does.
// No result reaches the host without such a wait, so none is seen before its error.

#include <cstdint>

namespace rush::cuda_backend {

/// Which exception the host throws.
enum class FaultKind : int32_t { Error, IndexError, ValueError, LinAlgError };

/// A device's first fault since the host last looked.
struct FaultRecord {
  static constexpr unsigned kClear = 0;
  static constexpr unsigned kBeingWritten = 1;
  static constexpr unsigned kWritten = 2;

  unsigned state;
  FaultKind kind;
  const char* pattern;
  int64_t values[3];
};

/// What a kernel takes, by value, to report one sort of fault.
struct FaultSink {
  FaultRecord* record;
  const char* pattern;
  FaultKind kind;
};

/// For the current device. `pattern` is the message, with a `{}` for each value that the kernel
/// reports. It must last as long as the process, as a literal does.
FaultSink fault_sink(FaultKind kind, const char* pattern);

/// Throws the fault that `device` has recorded, if any, and clears it. It does not wait.
void throw_recorded_fault(int device);

}  // namespace rush::cuda_backend
