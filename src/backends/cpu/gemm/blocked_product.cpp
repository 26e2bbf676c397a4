#include "backends/cpu/gemm/blocked_product.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "backends/cpu/gemm/micro_kernels.h"
#include "backends/cpu/gemm/packing.h"
#include "backends/cpu/gemm/prefetcher.h"
#include "backends/cpu/scratch.h"
#include "core/os/cache_size.h"

namespace rush::cpu {
namespace {

constexpr int64_t kPageBytes = 4096;

template <class T>
Rows<T> rows_from(const Rows<T>& rows, int64_t row, int64_t column) {
  if (rows.data == nullptr) return rows;
  if (rows.offsets != nullptr) return {rows.data + column, 0, rows.offsets + row};
  return {rows[row] + column, rows.stride};
}

// Tiles of equal height, give or take a row: a last tile of one or two rows would run slowly.
class TileHeights {
 public:
  explicit TileHeights(int64_t rows)
      : count_(divide_up(rows, kTileRows)),
        lower_(divide_up(rows, count_) - 1),
        taller_(rows - lower_ * count_) {}

  int64_t count() const { return count_; }
  int64_t operator[](int64_t tile) const { return lower_ + (tile < taller_ ? 1 : 0); }

 private:
  int64_t count_;
  int64_t lower_;
  int64_t taller_;
};

template <class T>
void aim(T* (&pointers)[kTileRows], Rows<T> all, Interval rows) {
  if (all.offsets != nullptr) {
    for (int64_t i = 0; i < kTileRows; ++i)
      pointers[i] = all.data + all.offsets[rows.first + std::min(i, rows.count - 1)];
    return;
  }
  T* row = all[rows.first];
  for (int64_t i = 0; i < kTileRows; ++i) {
    pointers[i] = row;
    if (i + 1 < rows.count) row += all.stride;
  }
}

template <class T>
void aim_at_rows(MicroTile<T>& tile, const Product<T>& product, Interval rows) {
  aim(tile.left, product.left, rows);
  aim(tile.out, product.out, rows);
  tile.addend[0] = nullptr;
  if (product.addend.data != nullptr) aim(tile.addend, product.addend, rows);
}

// Some of the depth: whole segments, or a piece of one.
struct DepthBlock {
  int64_t first = 0;
  int64_t first_in_segment = 0;
  Segments segments;

  int64_t end() const { return first + segments.depth(); }
};

DepthBlock depth_block_at(const Segments& all, int64_t first, int64_t limit) {
  if (all.depth() <= limit) return {0, 0, all};
  const int64_t segment = first / all.length;
  if (all.length <= limit) {
    const int64_t count =
        std::min(even_block(all.count, limit / all.length, 1), all.count - segment);
    return {first, 0, {all.length, count, all.offsets + segment}};
  }
  const int64_t start = first % all.length;
  const int64_t length = std::min(even_block(all.length, limit, 16), all.length - start);
  return {first, start, {length, 1, all.offsets + segment}};
}

template <class T>
class BlockedProduct {
 public:
  BlockedProduct(const Product<T>& product, const Blocking& blocking)
      : whole_(product),
        blocking_(blocking),
        kernels_(micro_kernels<T>()),
        width_(kernels_.panel_width),
        block_rows_(even_block(product.rows, blocking.rows, kTileRows)),
        block_columns_(even_block(product.columns, blocking.columns, width_)) {
    const int64_t depth = round_up(std::min(blocking.depth, product.segments.depth()), 16);
    if (copies_left()) {
      // An odd number of lines from row to row spreads them over all of a cache's sets.
      left_copy_stride_ = (depth / kLineElements | 1) * kLineElements;
      left_copy_.emplace(block_rows_ * left_copy_stride_);
    }
    if (blocking.packs_right) {
      right_copy_.emplace(packed_size<T>(depth, block_columns_));
    } else if (!product.right_is_packed && product.columns % kernels_.lanes != 0) {
      right_copy_.emplace(depth * width_);
    }
  }

  void run() { blocking_.keeps_right ? run_by_columns() : run_by_rows(); }

 private:
  static constexpr int64_t kLineElements = kCacheLineBytes / sizeof(T);

  using Wishes = typename Prefetcher<T>::Wishes;

  struct Panel {
    const T* data = nullptr;
    int64_t stride = 0;
  };

  Interval rows_at(int64_t row) const { return {row, std::min(block_rows_, whole_.rows - row)}; }
  Interval columns_at(int64_t column) const {
    return {column, std::min(block_columns_, whole_.columns - column)};
  }
  // It is empty past the end.
  Interval depth_at(int64_t first) const {
    if (first == whole_.segments.depth()) return {first, 0};
    return {first, depth_block_at(whole_.segments, first, blocking_.depth).segments.depth()};
  }

  // Calls `body` with each block of the depth as `depth_`, and at least once.
  template <class Body>
  void for_each_depth(const Body& body) {
    int64_t done = 0;
    do {
      depth_ = depth_block_at(whole_.segments, done, blocking_.depth);
      done = depth_.end();
      body();
    } while (done < whole_.segments.depth());
  }

  void run_by_rows() {
    for (int64_t row = 0; row < whole_.rows; row += block_rows_) {
      const Interval rows = rows_at(row);
      for_each_depth([&] {
        select_block(rows);
        for (int64_t column = 0; column < whole_.columns; column += block_columns_) {
          const Interval columns = columns_at(column);
          pack_right(columns);
          Wishes wishes;
          if (blocking_.prefetches_right) wishes.next_panel = panel_after(rows, columns);
          if (blocking_.prefetches_sources) {
            wishes.sources[0] =
                columns.end() < whole_.columns
                    ? right_source(depth_at(depth_.first), columns_at(columns.end()))
                    : right_source(depth_at(depth_.end()), columns_at(0));
          }
          run_tiles(columns, wishes);
        }
      });
    }
  }

  void run_by_columns() {
    for (int64_t column = 0; column < whole_.columns; column += block_columns_) {
      const Interval columns = columns_at(column);
      for_each_depth([&] {
        pack_right(columns);
        for (int64_t row = 0; row < whole_.rows; row += block_rows_) {
          select_block(rows_at(row));
          run_tiles(columns,
                    blocking_.prefetches_sources ? sources_after(rows_at(row), columns) : Wishes());
        }
      });
    }
  }

  SourcePieces<T> right_source(Interval depth, Interval columns) const {
    return {whole_.right.block(depth, columns), width_};
  }
  SourcePieces<T> left_source(Interval rows, Interval depth) const {
    const Matrix<const T> left{whole_.left.data, whole_.rows, whole_.segments.length,
                               whole_.left.stride, whole_.left_step};
    return {left.block(rows, depth), width_};
  }

  // In the order of `run_by_columns`.
  Wishes sources_after(Interval rows, Interval columns) const {
    if (rows.end() < whole_.rows)
      return {.sources = {left_source(rows_at(rows.end()), depth_at(depth_.first))}};
    const bool is_deepest = depth_.end() == whole_.segments.depth();
    if (is_deepest && columns.end() == whole_.columns) return {};
    const Interval depth = depth_at(is_deepest ? 0 : depth_.end());
    return {.sources = {right_source(depth, is_deepest ? columns_at(columns.end()) : columns),
                        left_source(rows_at(0), depth)}};
  }

  // Rows that lie whole pages apart fall into few of L2's sets, and would not stay there.
  bool copies_left() const {
    if (whole_.left_step != 1) return true;
    const bool is_plain = whole_.left.offsets == nullptr && whole_.segments.count == 1;
    return is_plain && whole_.left.stride * sizeof(T) % (2 * kPageBytes) == 0 &&
           whole_.columns >= 8 * block_columns_ && whole_.rows > 8 * kTileRows;
  }

  // The first block along the depth takes the bias and the addend, the last the activation.
  void select_block(Interval rows) {
    block_ = whole_.part(rows, {0, whole_.columns});
    block_.segments = depth_.segments;
    block_.left.data += depth_.first_in_segment * whole_.left_step;
    if (left_copy_) {
      const T* const first = block_.left.data + depth_.segments.offsets[0];
      copy_to_rows<T>(
          {first, rows.count, depth_.segments.length, block_.left.stride, whole_.left_step},
          left_copy_->data(), left_copy_stride_);
      block_.left = {left_copy_->data(), left_copy_stride_};
      block_.segments = {depth_.segments.length};
    }
    if (depth_.first > 0) {
      block_.addend = {block_.out.data, block_.out.stride, block_.out.offsets};
      block_.finish.addend_scale = 1;
      block_.finish.bias = nullptr;
    }
    if (depth_.end() < whole_.segments.depth()) block_.finish.activation = Activation::None;
  }

  // Where the right operand is read in place, a ragged last panel is packed all the same, because
  // the micro-kernels read whole vectors.
  void pack_right(Interval columns) {
    packed_from_ = columns.end();
    if (!right_copy_) return;
    if (blocking_.packs_right) {
      packed_from_ = columns.first;
    } else if (columns.count % kernels_.lanes != 0) {
      packed_from_ = columns.end() / width_ * width_;
    } else {
      return;
    }
    pack(whole_.right.block({depth_.first, depth_.segments.depth()},
                            {packed_from_, columns.end() - packed_from_}),
         right_copy_->data());
  }

  // Lanes are a power of two.
  int64_t padded_width(int64_t columns) const {
    return std::min(width_, (columns + kernels_.lanes - 1) & -kernels_.lanes);
  }

  Panel prepacked_panel(int64_t column, int64_t first_row) const {
    const int64_t stride = padded_width(whole_.right.columns - column);
    return {whole_.right.data + column * whole_.right.rows + first_row * stride, stride};
  }

  Panel panel_at(int64_t column) const {
    if (whole_.right_is_packed) return prepacked_panel(column, depth_.first);
    if (column < packed_from_)
      return {whole_.right.at(depth_.first, column), whole_.right.row_stride};
    return {right_copy_->data() + (column - packed_from_) * depth_.segments.depth(),
            padded_width(whole_.columns - column)};
  }

  const T* panel_after(Interval rows, Interval columns) const {
    const int64_t done = depth_.end();
    if (columns.end() < whole_.columns) return prepacked_panel(columns.end(), depth_.first).data;
    if (done < whole_.segments.depth()) return prepacked_panel(0, done).data;
    return rows.end() < whole_.rows ? whole_.right.data : whole_.next_right;
  }

  void run_tiles(Interval columns, Wishes wishes) {
    const TileHeights heights(block_.rows);
    // If panels are prefetched, the left operand's block is in L2 once the first of them is done.
    const bool copy_is_in_cache =
        left_copy_ && std::cmp_less(left_copy_->size() * sizeof(T), os::l2_cache_bytes() / 2);
    wishes.left = blocking_.prefetches_left && !copy_is_in_cache && block_.segments.count == 1 &&
                  (columns.first == 0 || !blocking_.prefetches_right);
    wishes.out = blocking_.prefetches_out;
    if (columns.end() == whole_.columns) wishes.next_left = whole_.next_left;
    Prefetcher<T> prefetcher(block_, wishes, heights.count(), divide_up(columns.count, width_));
    const int lane_bits = std::countr_zero(static_cast<uint64_t>(kernels_.lanes));
    alignas(kCacheLineBytes) T sums[kTileRows * kMaxPanelBytes / sizeof(T)];
    MicroTile<T> tile;
    tile.segments = block_.segments;
    tile.finish = block_.finish;

    Interval rows;
    for (int64_t index = 0; index < heights.count(); ++index) {
      rows = {rows.end(), heights[index]};
      aim_at_rows(tile, block_, rows);
      prefetcher.begin_rows(rows);
      for (int64_t column = columns.first; column < columns.end(); column += width_) {
        const int64_t used = std::min(width_, columns.end() - column);
        const int64_t padded = padded_width(used);
        const Panel panel = panel_at(column);
        tile.column = column;
        tile.right = panel.data;
        tile.right_stride = panel.stride;
        tile.sums = used == padded && tile.finish.is_simple() ? nullptr : sums;
        prefetcher.fill(tile);
        if (prefetcher.streams() && padded == width_) {
          kernels_.multiply_and_stream[rows.count - 1](tile);
        } else if (padded == width_ && panel.stride == width_) {
          kernels_.multiply_panel[rows.count - 1](tile);
        } else {
          kernels_.multiply[rows.count - 1][(padded >> lane_bits) - 1](tile);
        }
        if (tile.sums != nullptr) kernels_.finish_tile(tile, rows.count, used);
      }
    }
  }

  const Product<T>& whole_;
  const Blocking& blocking_;
  const MicroKernels<T>& kernels_;
  const int64_t width_;
  const int64_t block_rows_;
  const int64_t block_columns_;
  std::optional<Scratch<T>> left_copy_;
  int64_t left_copy_stride_ = 0;
  std::optional<Scratch<T>> right_copy_;

  DepthBlock depth_;
  Product<T> block_;
  int64_t packed_from_ = 0;
};

}  // namespace

template <class T>
Product<T> Product<T>::part(Interval some_rows, Interval some_columns) const {
  Product result = *this;
  result.rows = some_rows.count;
  result.columns = some_columns.count;
  result.left = rows_from(left, some_rows.first, 0);
  result.right.data += some_columns.first * (right_is_packed ? right.rows : right.column_stride);
  result.right.columns -= some_columns.first;
  result.out = rows_from(out, some_rows.first, some_columns.first);
  result.addend = rows_from(addend, some_rows.first, some_columns.first);
  if (finish.bias != nullptr) result.finish.bias += some_columns.first;
  return result;
}

template <class T>
void multiply_blocks(const Product<T>& product, const Blocking& blocking) {
  if (product.rows > 0 && product.columns > 0) BlockedProduct<T>(product, blocking).run();
}

template <class T>
void multiply_columnwise(const Product<T>& product) {
  const MicroKernels<T>& kernels = micro_kernels<T>();
  const int lane_bits = std::countr_zero(static_cast<uint64_t>(kernels.lanes));
  alignas(kCacheLineBytes) T sums[kTileRows * kMaxPanelBytes / sizeof(T)];
  MicroTile<T> tile;
  tile.segments = product.segments;
  tile.finish = product.finish;
  for (int64_t row = 0; row < product.rows; row += kTileRows) {
    const int64_t height = std::min<int64_t>(kTileRows, product.rows - row);
    aim_at_rows(tile, product, {row, height});
    for (int64_t column = 0; column < product.columns; column += kernels.panel_width) {
      const int64_t used = std::min(kernels.panel_width, product.columns - column);
      const int64_t vectors = (used + kernels.lanes - 1) >> lane_bits;
      tile.column = column;
      tile.right = product.right.data + column * product.right.rows;
      tile.right_stride = vectors * kernels.lanes;
      tile.sums = used == tile.right_stride && tile.finish.is_simple() ? nullptr : sums;
      kernels.multiply_columnwise[vectors - 1](tile);
      if (tile.sums != nullptr) kernels.finish_tile(tile, height, used);
    }
  }
}

template <class T>
void multiply_scattered(const Product<T>& product, int64_t lookahead) {
  const MicroKernels<T>& kernels = micro_kernels<T>();
  const int lane_bits = std::countr_zero(static_cast<uint64_t>(kernels.lanes));
  MicroTile<T> tile;
  tile.segments = product.segments;
  tile.finish = product.finish;
  tile.right_stride = product.right.row_stride;
  tile.sums = nullptr;
  for (Interval rows; rows.end() < product.rows;) {
    // Tiles have 6 or 4 rows, so 8 are better cut in half.
    const int64_t rest = product.rows - rows.end();
    rows = {rows.end(), std::min<int64_t>(rest == 7 || rest == 8 ? 4 : kTileRows, rest)};
    aim_at_rows(tile, product, rows);
    tile.stream = tile.left[0] + lookahead;
    for (tile.column = 0; tile.column < product.columns; tile.column += kernels.panel_width) {
      const int64_t used = std::min(kernels.panel_width, product.columns - tile.column);
      tile.right = product.right.data + tile.column;
      kernels.multiply_scattered[rows.count > 4 ? 1 : 0][(used >> lane_bits) - 1](tile);
    }
  }
}

template struct Product<float>;
template struct Product<double>;
template void multiply_blocks(const Product<float>&, const Blocking&);
template void multiply_blocks(const Product<double>&, const Blocking&);
template void multiply_columnwise(const Product<float>&);
template void multiply_columnwise(const Product<double>&);
template void multiply_scattered(const Product<float>&, int64_t);
template void multiply_scattered(const Product<double>&, int64_t);

}  // namespace rush::cpu
