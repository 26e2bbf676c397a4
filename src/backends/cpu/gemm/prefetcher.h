#pragma once

#include <algorithm>
#include <cstdint>

#include "backends/cpu/gemm/blocked_product.h"
#include "backends/cpu/gemm/micro_kernels.h"
#include "backends/cpu/gemm/source_pieces.h"

namespace rush::cpu {

/// Spreads the fetching of what comes next over the tiles of a block.
template <class T>
class Prefetcher {
 public:
  struct Wishes {
    bool out = false;
    bool left = false;
    const T* next_panel = nullptr;
    const T* next_left = nullptr;
    /// What will be copied or packed right after this block.
    SourcePieces<T> sources[2] = {};
  };

  Prefetcher(const Product<T>& block, const Wishes& wishes, int64_t tiles, int64_t panels)
      : block_(block), wishes_(wishes), next_panel_(wishes.next_panel) {
    const MicroKernels<T>& kernels = micro_kernels<T>();
    const int64_t depth = block.segments.depth();
    const int64_t turns =
        block.segments.count * (block.segments.length / kernels.steps_per_prefetch);
    width_ = kernels.panel_width;
    capacity_ = std::min(kMaxPrefetches, turns);
    if (wishes.left || wishes.next_left != nullptr)
      left_share_ = round_up(divide_up(depth, panels), width_);
    schedule_sources(tiles * panels);
    if (next_panel_ == nullptr || turns == 0) return;
    right_share_ = divide_up(depth, tiles);
    if (right_share_ + kTileRows > capacity_ && block.columns >= width_) {
      const int64_t count = turns * kernels.stream_rate;
      stream_step_ =
          std::min<int64_t>(kCacheLineBytes / sizeof(T), divide_up(right_share_ * width_, count));
      stream_share_ = stream_step_ * count;
      right_share_ = 0;
    }
  }

  bool streams() const { return stream_step_ > 0; }

  void begin_rows(Interval rows) {
    rows_ = rows;
    left_done_ = 0;
  }

  void fill(MicroTile<T>& tile) {
    int64_t count = 0;
    if (wishes_.out) {
      const bool has_addend = tile.addend[0] != nullptr && tile.addend[0] != tile.out[0];
      for (int64_t i = 0; i < rows_.count; ++i) {
        if (has_addend) list_[count++] = tile.addend[i] + tile.column;
        list_[count++] = tile.out[i] + tile.column;
      }
    }
    if (left_share_ > 0) count = list_left(count);
    if (source_share_ > 0 && --idle_tiles_ < 0) count = list_sources(count);
    tile.prefetch = list_;
    tile.prefetch_end = list_ + count;
    tile.stream = next_panel_;
    next_panel_ += stream_share_ + std::clamp<int64_t>(capacity_ - count, 0, right_share_) * width_;
    tile.stream_end = next_panel_;
    tile.stream_step = stream_step_;
  }

 private:
  static constexpr int64_t kMaxPrefetches = 256;

  // The next tile's rows, or this tile's in the next product.
  int64_t list_left(int64_t count) {
    Rows<const T> left = block_.left;
    Interval rows{rows_.end(), std::min<int64_t>(kTileRows, block_.rows - rows_.end())};
    if (!wishes_.left) {
      left.data = wishes_.next_left;
      rows = rows_;
    }
    const int64_t start = block_.segments.offsets[0];
    const int64_t end = std::min(block_.segments.length, left_done_ + left_share_);
    for (; left_done_ < end && count < capacity_; left_done_ += width_) {
      for (int64_t row = rows.first; row < rows.end(); ++row)
        list_[count++] = left[row] + start + left_done_;
    }
    return count;
  }

  // They come as late as a moderate rate allows, since they take room in L2 from what is in use.
  void schedule_sources(int64_t tiles) {
    const int64_t pieces = wishes_.sources[0].remaining() + wishes_.sources[1].remaining();
    if (pieces == 0) return;
    source_share_ = std::max(capacity_ / 4, divide_up(pieces, tiles));
    idle_tiles_ = tiles - divide_up(pieces, source_share_);
  }

  int64_t list_sources(int64_t count) {
    const int64_t end = std::max(count, std::min(capacity_, count + source_share_));
    for (SourcePieces<T>& source : wishes_.sources)
      count += source.take(list_ + count, end - count);
    return count;
  }

  const Product<T>& block_;
  Wishes wishes_;
  int64_t width_;
  int64_t capacity_;
  // What one tile fetches: elements of each left row, rows of the panel, or elements of it.
  int64_t left_share_ = 0;
  int64_t right_share_ = 0;
  int64_t stream_share_ = 0;
  int64_t stream_step_ = 0;
  int64_t source_share_ = 0;
  int64_t idle_tiles_ = 0;  // Before the first that fetches a source.

  const T* next_panel_;
  Interval rows_;
  int64_t left_done_ = 0;
  const T* list_[kMaxPrefetches + kTileRows];
};

}  // namespace rush::cpu
