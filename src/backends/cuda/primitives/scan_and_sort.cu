#include "backends/cuda/primitives/scan_and_sort.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "backends/cuda/runtime/scratch.h"
#include "backends/cuda/runtime/status.h"
#include "backends/cuda/runtime/stream.h"

namespace rush::cuda_backend {
namespace {

// Given no memory, an algorithm of CUB only says how much it needs.
template <class Algorithm>
void run_with_scratch(const char* what, Algorithm algorithm) {
  size_t bytes = 0;
  check_status(algorithm(nullptr, bytes), what);
  const Scratch memory(bytes > 0 ? bytes : 1);
  check_status(algorithm(memory.data(), bytes), what);
}

}  // namespace

void inclusive_sum(const int64_t* terms, int64_t* sums, int64_t count) {
  if (count == 0) return;
  run_with_scratch("take running sums", [&](void* memory, size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(memory, bytes, terms, sums, count, current_stream());
  });
}

void sort_pairs(const PairSort& sort) {
  if (sort.count == 0) return;
  run_with_scratch("sort", [&](void* memory, size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(memory, bytes, sort.keys, sort.sorted_keys, sort.values,
                                           sort.sorted_values, sort.count, 0, sort.key_bits,
                                           current_stream());
  });
}

}  // namespace rush::cuda_backend
