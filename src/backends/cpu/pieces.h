#pragma once

#include <cstdint>

#include "core/thread_pool.h"

namespace rush::cpu {

/// Calls `body(piece)` for pieces of work that have parallel loops of their own. A piece is best
/// left to one thread, whose cache then holds it, but all threads share the last few.
inline void for_each_piece(int64_t count, FunctionRef<void(int64_t)> body) {
  constexpr int64_t kMostShared = 3;
  const int64_t rest = count % get_num_threads();
  const int64_t whole = rest <= kMostShared ? count - rest : count;
  if (whole > 0) parallel_tasks(whole, body);
  for (int64_t piece = whole; piece < count; ++piece) body(piece);
}

}  // namespace rush::cpu
