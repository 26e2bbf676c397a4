#pragma once

#include "backends/cpu/strided_iterator.h"

namespace rush::cpu {

/// Consecutive steps of a nest's innermost loop: where each operand starts, and how it moves.
struct RowOfSteps {
  int64_t count;
  std::array<int64_t, kMaxOperands> starts;
  std::array<int64_t, kMaxOperands> strides;
};

/// Calls `body` with the steps of `nest` from `begin` to `end`, in order and on this thread.
template <class Body>
void walk_rows(const LoopNest& nest, int64_t begin, int64_t end, Body body) {
  if (begin >= end) return;
  const Axis inner = nest.axis(0);
  const LoopNest outer = nest.outside(1);
  int64_t column = begin % inner.size;
  for (Odometer odometer(outer, begin / inner.size); begin < end; odometer.advance()) {
    RowOfSteps row{std::min(inner.size - column, end - begin), {}, inner.strides};
    for (size_t i = 0; i < kMaxOperands; ++i) {
      row.starts[i] = odometer.offset(i) + column * inner.strides[i];
    }
    body(row);
    begin += row.count;
    column = 0;
  }
}

template <class Body>
void walk_rows(const LoopNest& nest, Body body) {
  walk_rows(nest, 0, nest.steps(), body);
}

}  // namespace rush::cpu
