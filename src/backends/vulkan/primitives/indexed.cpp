#include "backends/vulkan/primitives/indexed.h"

#include <algorithm>

#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/order.h"
#include "backends/vulkan/runtime/pieces.h"
#include "core/shape.h"

namespace rush::vulkan_backend {
namespace {

// If a table is too long for a binding, calls `take` with each half, and the indices into that.
bool takes_halves(const View& table, const View& indices,
                  detail::FunctionRef<void(const View& half, const View& places)> take) {
  if (dim_to_split(table) != -1) return false;
  for (const Piece& piece : halves_of(table.size(-1))) {
    take(piece.of(table, -1), stored(Term(indices) - piece.first));
  }
  return true;
}

}  // namespace

void read_indexed(const View& table, const View& indices, const View& values) {
  if (table.is_complex()) {
    const auto read = [&](const View& from, const View& to) { read_indexed(from, indices, to); };
    return for_each_part(read, table, values);
  }
  // The half that lacks an index gives zeros.
  Term joined = 0;
  const auto read_half = [&](const View& half, const View& places) {
    const View found = View::temporary(values.sizes, values.dtype);
    read_indexed(half, places, found);
    joined = Term(kOr, {joined, as_bits(found)});
  };
  if (takes_halves(table, indices, read_half)) return assign(as_bits(values), joined);
  Dispatch("move_indexed", Arithmetic::Int64)
      .reads(indices)
      .reads(as_bits(table), 1)
      .writes(as_bits(values))
      .chooses({true})
      .run();
}

void write_indexed(const View& table, const View& indices, const View& values) {
  if (table.is_complex()) {
    const auto write = [&](const View& to, const View& from) { write_indexed(to, indices, from); };
    return for_each_part(write, table, values);
  }
  const auto write_half = [&](const View& half, const View& places) {
    write_indexed(half, places, values);
  };
  if (takes_halves(table, indices, write_half)) return;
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
  if (table.is_complex()) {
    const auto add = [&](const View& to, const View& from) {
      fold_indexed(fold, to, indices, from);
    };
    return for_each_part(add, table, values);
  }
  const auto fold_half = [&](const View& half, const View& places) {
    fold_indexed(fold, half, places, values);
  };
  if (takes_halves(table, indices, fold_half)) return;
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
