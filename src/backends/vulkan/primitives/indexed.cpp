#include "backends/vulkan/primitives/indexed.h"

#include <algorithm>

#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/order.h"
#include "core/shape.h"

namespace rush::vulkan_backend {

void read_indexed(const View& table, const View& indices, const View& values) {
  Dispatch("move_indexed", Arithmetic::Int64)
      .reads(indices)
      .reads(as_bits(table), 1)
      .writes(as_bits(values))
      .chooses({true})
      .run();
}

void write_indexed(const View& table, const View& indices, const View& values) {
  Dispatch("move_indexed", Arithmetic::Int64)
      .reads(indices)
      .reads(as_bits(values))
      .writes(as_bits(table), 1)
      .chooses({false})
      .run();
}

View gathered(const View& table, const View& indices) {
  const View values =
      View::temporary(broadcast_sizes(table.narrowed(-1, 0, 1).sizes, indices.sizes), table.dtype);
  gather_lines(table, indices, values);
  return values;
}

void fold_indexed(int fold, const View& table, const View& indices, const View& values) {
  // All of these may fall to one invocation.
  constexpr int64_t kLongestPiece = 1 << 15;
  for (int64_t first = 0; first < indices.size(-1); first += kLongestPiece) {
    const int64_t count = std::min(kLongestPiece, indices.size(-1) - first);
    const Order order = order_of(indices.narrowed(-1, first, count));
    Dispatch("fold_indexed", arithmetic_of(table.dtype))
        .reads(order.keys, 1)
        .reads(order.origins, 1)
        .reads(values.narrowed(-1, first, count), 1)
        .writes(table, 1)
        .chooses({fold})
        .run(count);
  }
}

void fold_bags(const Bags& bags, const View& result) {
  Dispatch("bags", arithmetic_of(bags.table.dtype))
      .reads(bags.table, 1)
      .reads(bags.indices, 1)
      .reads(bags.weights, 1)
      .reads(bags.bounds, 1)
      .writes(bags.winners)
      .writes(result)
      .run();
}

}  // namespace rush::vulkan_backend
