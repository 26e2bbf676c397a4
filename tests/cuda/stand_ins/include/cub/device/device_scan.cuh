#pragma once

#include <type_traits>

#include "cub/run_algorithm.h"

namespace cub {

struct DeviceScan {
  template <class T>
  static cudaError_t InclusiveSum(void* memory, size_t& bytes, const T* terms, T* sums,
                                  size_t count, cudaStream_t stream) {
    using rush::simulator::run_cub_algorithm;
    const auto work = [=] {
      std::make_unsigned_t<T> sum = 0;
      for (size_t i = 0; i < count; ++i) sums[i] = static_cast<T>(sum += terms[i]);
    };
    if (terms == sums) return run_cub_algorithm(memory, bytes, {{sums, count}}, stream, work);
    return run_cub_algorithm(memory, bytes, {{terms, count}, {sums, count}}, stream, work);
  }
};

}  // namespace cub
