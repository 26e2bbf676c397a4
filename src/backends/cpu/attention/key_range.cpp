#include "backends/cpu/attention/key_range.h"

#include <algorithm>
#include <limits>

#include "backends/cpu/scratch.h"
#include "core/shape.h"

namespace rush::cpu {
namespace {

// Elements of a mask that are tested at once, in a loop that the compiler vectorises.
constexpr int64_t kRun = 64;

// Not 0 for a key that is seen. Adding the lowest float hides one as well as -inf does, provided
// that its query sees another.
uint8_t shows(uint8_t flag) { return flag; }
uint32_t shows(float bias) { return bias <= std::numeric_limits<float>::lowest() ? 0 : 1; }

template <class T>
bool hides_run(const T* row) {
  decltype(shows(T())) any = 0;
  for (int64_t i = 0; i < kRun; ++i) any |= shows(row[i]);
  return any == 0;
}

// The first key from `key` on that the row shows, or else `limit`.
template <class T>
int64_t first_shown(const T* row, int64_t key, int64_t limit) {
  while (key + kRun <= limit && hides_run(row + key)) key += kRun;
  while (key < limit && shows(row[key]) == 0) ++key;
  return key;
}

// One past the last key before `end` that the row shows, or else `limit`.
template <class T>
int64_t end_of_shown(const T* row, int64_t end, int64_t limit) {
  while (end - kRun >= limit && hides_run(row + end - kRun)) end -= kRun;
  while (end > limit && shows(row[end - 1]) == 0) --end;
  return end;
}

// Calls `visit` on each row of the mask until it returns false, and says if it never did. Last rows
// come first, since they see furthest.
template <class T, class Visit>
bool all_rows(const AttentionProblem& problem, const Visit& visit) {
  for (int64_t index = problem.mask.distinct_count(); index-- > 0;) {
    const Tile mask = problem.mask.distinct(index);
    for (int64_t row = mask.row_stride == 0 ? 1 : problem.queries; row-- > 0;) {
      if (!visit(reinterpret_cast<const T*>(mask.data) + row * mask.row_stride)) return false;
    }
  }
  return true;
}

template <class T>
Interval shown_keys(const AttentionProblem& problem) {
  const Interval all{0, problem.keys};
  int64_t first = all.count;
  int64_t end = 0;
  const bool hides_some = all_rows<T>(problem, [&](const T* row) {
    first = first_shown(row, 0, first);
    end = end_of_shown(row, all.count, end);
    return end - first < all.count;
  });
  if (!hides_some) return all;
  const auto shows_one = [&](const T* row) { return first_shown(row, first, end) < end; };
  if (std::is_same_v<T, float> && !all_rows<T>(problem, shows_one)) return all;
  return first < end ? Interval{first, end - first} : Interval{};
}

void keep_keys(AttentionProblem& problem, Interval kept) {
  problem.keys = kept.count;
  problem.key.start_at(kept.first, 0);
  problem.value.start_at(kept.first, 0);
}

// The element of `bound` for a row of the mask of these sizes, to which it broadcasts.
int64_t bound_at(const TensorBase& bound, IntArrayRef sizes, int64_t row) {
  const int64_t* element = bound.data_ptr<int64_t>();
  for (int64_t place = 2; place <= bound.dim() && row > 0; ++place) {
    const int64_t size = sizes.end()[-place];
    if (bound.size(-place) > 1) element += row % size * bound.stride(-place);
    row /= size;
  }
  return *element;
}

Interval seen_by(const KeyBounds& bounds, IntArrayRef sizes, int64_t row, int64_t keys) {
  const int64_t first = bounds.first.defined() ? bound_at(bounds.first, sizes, row) : 0;
  const int64_t last = bounds.last.defined() ? bound_at(bounds.last, sizes, row) : keys;
  const int64_t begin = std::max<int64_t>(first, 0);
  const int64_t end = std::min(last, keys - 1) + 1;
  return begin < end ? Interval{begin, end - begin} : Interval{};
}

}  // namespace

void drop_hidden_keys(AttentionProblem& problem) {
  if (problem.is_causal) {
    problem.keys = std::min(problem.keys, problem.queries);
    return;
  }
  if (!problem.mask.defined() || problem.keys == 0) return;
  const Tile mask = problem.mask.distinct(0);
  if (mask.column_stride != 1 || (mask.dtype != kBool && mask.dtype != kFloat)) return;
  const Interval shown =
      mask.dtype == kBool ? shown_keys<uint8_t>(problem) : shown_keys<float>(problem);
  keep_keys(problem, shown);
  problem.mask.start_at(0, shown.first);
}

void attend_between(AttentionProblem problem, const KeyBounds& bounds, IntArrayRef leading) {
  DimVector sizes{1, 1};
  for (const TensorBase* bound : {&bounds.first, &bounds.last}) {
    if (bound->defined() && bound->numel() > 1) sizes = broadcast_sizes(sizes, bound->sizes());
  }
  const int64_t rows = checked_numel(sizes);
  if (rows == 1) {
    keep_keys(problem, seen_by(bounds, sizes, 0, problem.keys));
    return attend(std::move(problem));
  }

  // Queries that differ get a mask, over the keys that any of them sees.
  const Scratch<Interval> seen(rows);
  int64_t first = problem.keys;
  int64_t end = 0;
  for (int64_t row = 0; row < rows; ++row) {
    seen[row] = seen_by(bounds, sizes, row, problem.keys);
    if (seen[row].count == 0) continue;
    first = std::min(first, seen[row].first);
    end = std::max(end, seen[row].end());
  }
  keep_keys(problem, first < end ? Interval{first, end - first} : Interval{});
  sizes.back() = problem.keys;
  const Scratch<bool> mask(checked_numel(sizes));
  std::fill(mask.begin(), mask.end(), false);
  for (int64_t row = 0; row < rows; ++row) {
    if (seen[row].count == 0) continue;
    std::fill_n(&mask[row * problem.keys + seen[row].first - first], seen[row].count, true);
  }
  problem.mask = {{mask.data(), kBool, sizes, contiguous_strides(sizes)}, leading};
  attend(std::move(problem));
}

}  // namespace rush::cpu
