#pragma once

#include <algorithm>
#include <vector>

#include <c10/core/Types.h>
#include <rushlight/parallel.h>

namespace at {

namespace internal {
inline constexpr int64_t GRAIN_SIZE = 32768;
}

/// The pool starts itself at its first use.
inline void init_num_threads() {}

// Operators run one after another, as they do in libtorch outside TorchScript.
inline void set_num_interop_threads(int /*count*/) {}
inline int get_num_interop_threads() { return 1; }

/// Combines, in order, what `reduce(first, last, identity)` gives for a range on each thread.
template <class T, class Reduce, class Combine>
T parallel_reduce(int64_t begin, int64_t end, int64_t grain, T identity, const Reduce& reduce,
                  const Combine& combine) {
  if (begin >= end) return identity;
  const int64_t length = std::max(grain, (end - begin - 1) / rush::get_num_threads() + 1);
  const int64_t count = (end - begin - 1) / length + 1;
  std::vector<std::optional<T>> parts(count);
  rush::parallel_for(0, count, 1, [&](int64_t first, int64_t last) {
    for (int64_t part = first; part < last; ++part) {
      const int64_t start = begin + part * length;
      parts[part] = reduce(start, start + std::min(length, end - start), identity);
    }
  });
  T total = identity;
  for (const std::optional<T>& part : parts) total = combine(total, *part);
  return total;
}

}  // namespace at
