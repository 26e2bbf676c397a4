// Sizes the blocks of a product from the L2 cache.

#include <algorithm>

#include "backends/cpu/gemm/blocked_product.h"
#include "backends/cpu/gemm/micro_kernels.h"
#include "core/os/cache_size.h"

namespace rush::cpu {
namespace {

// Deeper blocks save nothing that can be measured, and their sums would round worse.
constexpr int64_t kMaxDepth = 768;
// With this many rows, a tile's arithmetic hides the fetch of its share of the next panel.
constexpr int64_t kRowsToHideAPanel = 256;
// Rows of an unpacked right operand that are streamed side by side: a core follows 16 streams.
constexpr int64_t kStreamedRows = 16;
constexpr int64_t kPackedDepth = 384;
// A block of a transposed left operand, as in a weight's gradient. Its columns often lie a page
// apart, and then L2's sets hold few more than this many beside the right operand.
constexpr int64_t kTransposedDepth = 160;
constexpr int64_t kTransposedRows = 16 * kTileRows;
constexpr int64_t kSmallBytes = 24 << 10;

}  // namespace

template <class T>
Blocking choose_blocking(const Product<T>& product) {
  const int64_t width = micro_kernels<T>().panel_width;
  const int64_t cache = os::l2_cache_bytes() / sizeof(T);
  const int64_t small = kSmallBytes / sizeof(T);
  const int64_t rows = product.rows;
  const int64_t depth = std::max<int64_t>(product.segments.depth(), 1);
  const int64_t columns = product.columns;

  Blocking blocking;
  blocking.prefetches_left = rows * depth > small;
  blocking.prefetches_out = rows * columns > small;
  const bool streams_rows =
      !product.right_is_packed || (rows > kRowsToHideAPanel && depth * columns <= cache / 4);
  if (!streams_rows) {
    // A block of the left operand stays in L2, with one panel and the next on its way.
    const int64_t room = cache * 7 / 10;
    // Fewer rows cost less than a second pass over the result.
    const int64_t rows_at_full_depth = room / std::min(depth, kMaxDepth) - 2 * width;
    const int64_t least_rows = even_block(
        rows, std::clamp(rows_at_full_depth, kRowsToHideAPanel / 2, kRowsToHideAPanel), kTileRows);
    blocking.depth = std::clamp<int64_t>(room / (least_rows + 2 * width), 128, kMaxDepth);
    blocking.rows = std::max(least_rows, room / 2 / std::min(depth, blocking.depth));
    blocking.columns = width;
    blocking.prefetches_right = rows > kTileRows;
    return blocking;
  }

  // A block of the right operand stays in L2, and the left one streams past it.
  blocking.rows = product.left_step == 1 ? rows : 4 * kRowsToHideAPanel;
  blocking.depth = std::min<int64_t>(kMaxDepth, cache >= (1 << 18) ? 512 : 256);
  blocking.columns =
      std::max(width, cache / 2 / even_block(depth, blocking.depth, 16) / width * width);
  if (product.right_is_packed) return blocking;

  // Packing pays only if the copy is read often enough.
  const bool is_small = depth * columns <= small;
  blocking.packs_right =
      !product.right.has_contiguous_rows() || (!is_small && rows > 2 * kTileRows);
  if (!blocking.packs_right) {
    if (!is_small) blocking.depth = kStreamedRows;
    blocking.columns = columns;
    return blocking;
  }

  // The packed block shares L2 with the source of the next.
  blocking.prefetches_sources = !is_small || blocking.prefetches_left;
  blocking.keeps_right = product.left_step != 1;
  if (blocking.keeps_right) blocking.rows = kTransposedRows;
  blocking.depth = blocking.keeps_right ? kTransposedDepth : std::min(blocking.depth, kPackedDepth);
  const int64_t room =
      rows < kRowsToHideAPanel && !blocking.keeps_right ? cache / 4 : cache * 3 / 8;
  blocking.columns = std::max(width, room / even_block(depth, blocking.depth, 16) / width * width);
  return blocking;
}

template Blocking choose_blocking(const Product<float>&);
template Blocking choose_blocking(const Product<double>&);

}  // namespace rush::cpu
