// Loops over a row of float32 or float64 whose body is written once, for whole vectors and for the
// partial one at the end. Include this after <hwy/foreach_target.h>: it is compiled once per
// target.

#if defined(RUSH_BACKENDS_CPU_VECTOR_LOOP_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_VECTOR_LOOP_INL_H_
#undef RUSH_BACKENDS_CPU_VECTOR_LOOP_INL_H_
#else
#define RUSH_BACKENDS_CPU_VECTOR_LOOP_INL_H_
#endif

#include <hwy/highway.h>

#include "backends/cpu/vector_memory-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {

// A place in a row. Its accesses take the start of any row of that length.
template <class T, bool kWhole>
struct RowChunk {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;

  int64_t offset;
  size_t count;

  // Lanes past the end are zero.
  HWY_INLINE V load(const T* row) const {
    if constexpr (kWhole) return hn::LoadU(D(), row + offset);
    return load_partial(D(), row + offset, count);
  }
  HWY_INLINE void store(V v, T* row) const {
    if constexpr (kWhole) return hn::StoreU(v, D(), row + offset);
    store_partial(v, D(), row + offset, count);
  }
  // `v`, with `padding` in the lanes past the end.
  HWY_INLINE V padded(V v, V padding) const {
    if constexpr (kWhole) return v;
    return hn::IfThenElse(hn::FirstN(D(), count), v, padding);
  }
};

// Calls `body(chunk)` for each vector from element `first` up to `end`.
template <class T, class Body>
HWY_INLINE void for_each_chunk(int64_t first, int64_t end, const Body& body) {
  constexpr int64_t kStep = hn::MaxLanes(hn::ScalableTag<T>());
  for (; first + kStep <= end; first += kStep) body(RowChunk<T, true>{first, kStep});
  if (first < end) body(RowChunk<T, false>{first, static_cast<size_t>(end - first)});
}

// Folds a row with `state = step(state, chunk)`, in four chains that hide each other's latency, and
// joins those with `join(state, state)`.
template <class T, class State, class Step, class Join>
HWY_INLINE State fold_chunks(int64_t count, State identity, const Step& step, const Join& join) {
  constexpr int64_t kStep = hn::MaxLanes(hn::ScalableTag<T>());
  State a = identity, b = identity, c = identity, d = identity;
  int64_t first = 0;
  for (; first + 4 * kStep <= count; first += 4 * kStep) {
    a = step(a, RowChunk<T, true>{first, kStep});
    b = step(b, RowChunk<T, true>{first + kStep, kStep});
    c = step(c, RowChunk<T, true>{first + 2 * kStep, kStep});
    d = step(d, RowChunk<T, true>{first + 3 * kStep, kStep});
  }
  if (first > 0) a = join(join(a, b), join(c, d));
  for_each_chunk<T>(first, count, [&](auto chunk) HWY_ATTR { a = step(a, chunk); });
  return a;
}

// The sum over a row of what `sum = step(sum, chunk)` adds.
template <class T, class Step>
HWY_INLINE T sum_chunks(int64_t count, const Step& step) {
  const hn::ScalableTag<T> d;
  const auto add = [](auto a, auto b) HWY_ATTR { return hn::Add(a, b); };
  return hn::GetLane(hn::SumOfLanes(d, fold_chunks<T>(count, hn::Zero(d), step, add)));
}

// The largest element of a row, or -inf. A NaN may or may not count.
template <class T>
HWY_INLINE T row_maximum(const T* row, int64_t count) {
  const hn::ScalableTag<T> d;
  const auto lowest = hn::Neg(hn::Inf(d));
  const auto larger = [](auto a, auto b) HWY_ATTR { return hn::Max(a, b); };
  const auto step = [&](auto largest, auto chunk) HWY_ATTR {
    return hn::Max(largest, chunk.padded(chunk.load(row), lowest));
  };
  return hn::GetLane(hn::MaxOfLanes(d, fold_chunks<T>(count, lowest, step, larger)));
}

}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
