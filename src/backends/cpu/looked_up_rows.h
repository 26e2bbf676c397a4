#pragma once

#include <cstdint>

#include <rushlight/parallel.h>
#include <rushlight/tensor_base.h>

#include "core/check.h"

namespace rush::cpu {

/// Calls `read(i, row)` for element i of `indices`, which are contiguous, and name rows of a table
/// that has `rows`. A thread takes at least `grain` of them.
template <class Read>
void for_each_looked_up_row(const TensorBase& indices, int64_t rows, int64_t grain,
                            const Read& read) {
  parallel_for(0, indices.numel(), grain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t row =
          indices.dtype() == kInt ? indices.data_ptr<int32_t>()[i] : indices.data_ptr<int64_t>()[i];
      check<IndexError>(row >= 0 && row < rows,
                        "index {} is out of range for dimension 0 of size {}", row, rows);
      read(i, row);
    }
  });
}

}  // namespace rush::cpu
