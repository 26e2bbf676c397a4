#pragma once

#include "backends/cuda/runtime/faults.cuh"

namespace rush::cuda_backend {

/// It takes the label and the number of classes.
inline FaultSink label_fault(FaultKind kind) {
  return fault_sink(kind, "target {} is out of range for {} classes");
}

/// The class that each row or pixel should have.
struct ClassTargets {
  static constexpr int64_t kIgnored = -1;

  ClassTargets(const int64_t* labels, int64_t classes, int64_t ignore_index)
      : labels(labels),
        classes(classes),
        ignore_index(ignore_index),
        fault(label_fault(FaultKind::IndexError)) {}

  /// One that is out of range is reported, and ignored.
  __device__ int64_t at(int64_t index) const {
    const int64_t label = labels[index];
    if (label == ignore_index) return kIgnored;
    if (label >= 0 && label < classes) return label;
    report_fault(fault, label, classes);
    return kIgnored;
  }

  const int64_t* labels;
  int64_t classes;
  int64_t ignore_index;
  FaultSink fault;
};

}  // namespace rush::cuda_backend
