#pragma once

// Rushlight has no GPU back end, so a program that asks takes its CPU branch.

#include <c10/util/Exception.h>

namespace torch::cuda {

inline size_t device_count() { return 0; }
inline bool is_available() { return device_count() > 0; }
inline bool cudnn_is_available() { return is_available(); }

// As in libtorch without a GPU, there is no generator to seed.
inline void manual_seed(uint64_t /*seed*/) {}
inline void manual_seed_all(uint64_t /*seed*/) {}

inline void synchronize(int64_t /*device*/ = -1) {
  TORCH_CHECK(is_available(), "there is no CUDA device to wait for");
}

}  // namespace torch::cuda
