#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "cub/run_algorithm.h"

namespace cub {

struct DeviceRadixSort {
  template <class Value>
  static cudaError_t SortPairs(void* memory, size_t& bytes, const uint64_t* keys,
                               uint64_t* sorted_keys, const Value* values, Value* sorted_values,
                               size_t count, int begin_bit, int end_bit, cudaStream_t stream) {
    if (begin_bit < 0 || begin_bit >= end_bit || end_bit > 64) {
      rush::simulator::fail("CUB was asked to sort by bits that the keys do not have");
    }
    const auto work = [=] {
      std::vector<std::pair<uint64_t, size_t>> order(count);
      for (size_t i = 0; i < count; ++i) {
        order[i] = {keys[i] >> begin_bit << (64 - end_bit + begin_bit), i};
      }
      std::sort(order.begin(), order.end());
      for (size_t i = 0; i < count; ++i) {
        sorted_keys[i] = keys[order[i].second];
        sorted_values[i] = values[order[i].second];
      }
    };
    return rush::simulator::run_cub_algorithm(
        memory, bytes,
        {{keys, count}, {sorted_keys, count}, {values, count}, {sorted_values, count}}, stream,
        work);
  }
};

}  // namespace cub
