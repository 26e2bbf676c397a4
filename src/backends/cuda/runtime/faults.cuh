#pragma once

#include <cuda_runtime.h>

#include "backends/cuda/runtime/faults.h"

namespace rush::cuda_backend {

/// Any number of threads may call it; the first one's values are kept.
__device__ inline void report_fault(const FaultSink& sink, int64_t first = 0, int64_t second = 0,
                                    int64_t third = 0) {
  volatile FaultRecord* record = sink.record;
  if (record->state != FaultRecord::kClear) return;
  const unsigned state =
      atomicCAS(&sink.record->state, FaultRecord::kClear, FaultRecord::kBeingWritten);
  if (state != FaultRecord::kClear) return;
  record->kind = sink.kind;
  record->pattern = sink.pattern;
  record->values[0] = first;
  record->values[1] = second;
  record->values[2] = third;
  __threadfence_system();
  record->state = FaultRecord::kWritten;
}

}  // namespace rush::cuda_backend
