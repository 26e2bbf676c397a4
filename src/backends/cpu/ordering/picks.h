#pragma once

// The operators that pick elements from each line of a tensor, and give them with their indices.

#include <rushlight/tensor_base.h>

#include "backends/cpu/ordering/keys.h"
#include "backends/cpu/scratch.h"
#include "core/thread_pool.h"

namespace rush::cpu {

struct Line {
  /// Calls `body` with a pointer to the elements, which are consecutive.
  template <class Body>
  decltype(auto) visit(Body body) const {
    return visit_comparable(dtype, [&]<class T>() { return body(static_cast<const T*>(data)); });
  }

  const void* data;
  /// Float32, float64 or int64.
  ScalarType dtype;
  int64_t length;
  /// Where to write the indices of the picked elements, and how many.
  int64_t* picks;
  int64_t pick_count;
};

/// Calls `pick` for each line of `self` along `dim`, on several threads. The outputs may lack
/// `dim`.
void pick_from_lines(const TensorBase& self, int64_t dim, const TensorBase& values,
                     const TensorBase& indices, FunctionRef<void(const Line&)> pick);

struct Entry {
  int64_t key;
  int64_t index;
};

/// Nothing is promised of equal elements. The callers use the standard algorithms that PyTorch
/// does, so with the same C++ library the two agree.
struct ByKey {
  bool operator()(const Entry& a, const Entry& b) const { return a.key < b.key; }
};

/// An entry for each element of a line. The keys are inverted for a descending order.
class Entries : public Scratch<Entry> {
 public:
  explicit Entries(const Line& line, bool descending = false);
};

/// Picks the elements of the first entries.
inline void pick_entries(const Line& line, const Entry* entries) {
  for (int64_t i = 0; i < line.pick_count; ++i) line.picks[i] = entries[i].index;
}

}  // namespace rush::cpu
