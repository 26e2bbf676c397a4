#include "backends/cuda/runtime/faults.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "backends/cuda/runtime/status.h"
#include "backends/cuda/runtime/stream.h"
#include "core/check.h"

namespace rush::cuda_backend {
namespace {

// One for each device, from when a kernel first asks for a sink.
std::atomic<FaultRecord*> records{nullptr};

// With unified addressing, every device reaches such memory by the host's pointer.
FaultRecord* allocate_records() {
  void* memory = nullptr;
  check_status(cudaHostAlloc(&memory, kMostDevices * sizeof(FaultRecord),
                             cudaHostAllocPortable | cudaHostAllocMapped),
               "allocate the record of faults");
  std::fill_n(static_cast<FaultRecord*>(memory), kMostDevices, FaultRecord{});
  records = static_cast<FaultRecord*>(memory);
  return records;
}

[[noreturn]] void throw_fault(const FaultRecord& fault, int device) {
  const std::string message = format_message(
      "{} (found by a kernel on cuda:{}, perhaps of an earlier call: CUDA_LAUNCH_BLOCKING=1 tells "
      "which)",
      format_message(fault.pattern, fault.values[0], fault.values[1], fault.values[2]), device);
  switch (fault.kind) {
    case FaultKind::IndexError:
      throw IndexError(message);
    case FaultKind::ValueError:
      throw ValueError(message);
    case FaultKind::LinAlgError:
      throw LinAlgError(message);
    default:
      throw Error(message);
  }
}

}  // namespace

FaultSink fault_sink(FaultKind kind, const char* pattern) {
  static FaultRecord* const all = allocate_records();
  return {all + current_device(), pattern, kind};
}

void throw_recorded_fault(int device) {
  FaultRecord* all = records;
  if (all == nullptr) return;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const std::atomic_ref<unsigned> state(all[device].state);
  if (state != FaultRecord::kWritten) return;
  const FaultRecord fault = all[device];
  state = FaultRecord::kClear;
  throw_fault(fault, device);
}

}  // namespace rush::cuda_backend
