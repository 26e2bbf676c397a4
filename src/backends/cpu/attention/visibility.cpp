#include "backends/cpu/attention/visibility.h"

#include <algorithm>

#include <rushlight/parallel.h>

#include "backends/cpu/staged.h"
#include "core/shape.h"

namespace rush::cpu {
namespace {

constexpr VisibilityWord kAllQueries = 0xFFFF;

// The last of the `rows` also stands for the missing ones, so that they never make a word partial.
void pack_group(const Tile& mask, int64_t rows, int64_t keys, VisibilityWord* __restrict words) {
  std::fill_n(words, keys, 0);
  for (int64_t row = 0; row < rows; ++row) {
    const auto bits = static_cast<VisibilityWord>((row + 1 == rows ? kAllQueries : 1) << row);
    const auto* sees = reinterpret_cast<const uint8_t*>(mask.data) + row * mask.row_stride;
    const auto add_row = [&](int64_t stride) {
      for (int64_t key = 0; key < keys; ++key) words[key] |= sees[key * stride] != 0 ? bits : 0;
    };
    // A constant stride lets the loop be vectorised.
    mask.column_stride == 1 ? add_row(1) : add_row(mask.column_stride);
  }
}

}  // namespace

Visibility::Visibility(const HeadMatrices& mask, bool is_causal, int64_t queries, int64_t keys)
    : mask_(mask) {
  if (is_causal) {
    // A word depends only on how far the key is past the group's first query, so all groups read
    // one array, each from an earlier start.
    const int64_t origin = round_up(queries, kGroupQueries);
    words_.emplace(origin + keys);
    for (int64_t i = 0; i < origin + keys; ++i) {
      (*words_)[i] = static_cast<VisibilityWord>(
          unsigned{kAllQueries} << std::clamp<int64_t>(i - origin, 0, kGroupQueries));
    }
    first_ = {words_->data() + origin, -kGroupQueries};
  } else if (mask.defined() && mask[0].dtype == kBool) {
    const int64_t rows = mask[0].row_stride == 0 ? 1 : queries;
    const int64_t groups = divide_up(rows, kGroupQueries);
    words_.emplace(checked_numel({mask.distinct_count(), groups, keys}));
    words_per_mask_ = groups * keys;
    first_ = {words_->data(), rows == 1 ? 0 : keys};
    const int64_t grain = grain_for(keys * std::min(rows, kGroupQueries));
    parallel_for(0, mask.distinct_count() * groups, grain, [&](int64_t first, int64_t end) {
      for (int64_t item = first; item < end; ++item) {
        const int64_t row = item % groups * kGroupQueries;
        pack_group(from(mask.distinct(item / groups), row), std::min(kGroupQueries, rows - row),
                   keys, words_->data() + item * keys);
      }
    });
  }
}

HeadVisibility Visibility::of_head(int64_t head) const {
  if (words_per_mask_ == 0) return first_;
  return {first_.words + mask_.distinct_index_of(head) * words_per_mask_, first_.group_stride};
}

}  // namespace rush::cpu
