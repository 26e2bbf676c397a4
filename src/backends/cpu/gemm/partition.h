#pragma once

// How the result of a product is divided among threads.

#include <cstdint>

#include "backends/cpu/gemm/matrix.h"
#include "core/thread_pool.h"

namespace rush::cpu {

/// Share `index` of `count` nearly equal ones of `total`, whose edges are multiples of `unit`.
Interval share_of(int64_t total, int64_t count, int64_t index, int64_t unit = 1);

/// `batch` independent results of `rows` x `columns`, each element a sum of `depth` products.
struct Workload {
  int64_t batch = 1;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  int64_t row_unit = 1;
  int64_t column_unit = 1;
  /// If one is not 0, a share loses nothing by being cut into pieces of that many rows or columns.
  /// A thread that ends early can then take over some of a slower one's.
  int64_t piece_rows = 0;
  int64_t piece_columns = 0;
  /// Of fetching an element of the left operand, over that of one of the right.
  double left_cost = 1;
};

struct Partition {
  int64_t threads = 1;
  /// Of each result in the batch. No share is empty.
  int64_t row_shares = 1;
  int64_t column_shares = 1;

  int64_t shares() const { return row_shares * column_shares; }
};

/// The division that lets the slowest thread end soonest. Small work gets fewer threads.
Partition choose_partition(const Workload& work, int64_t available_threads);

struct Share {
  int64_t item = 0;  ///< Within the batch.
  Interval rows;
  Interval columns;
};

/// Calls `body` on the pool's threads, for shares that cover `work` exactly.
void for_each_share(const Workload& work, FunctionRef<void(const Share&)> body);

}  // namespace rush::cpu
