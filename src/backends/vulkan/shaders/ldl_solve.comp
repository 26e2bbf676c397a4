#version 460
// Forms: FLOAT32 FLOAT64
//
// Solves L D L^T x = b for one column, in place. The host has checked the pivots.

#include "include/operands.glsl"

INPUT(0, factors)
INPUT(1, pivots)
OUTPUT(2, values)

Number at(int row, int column) { return read(factors, ivec2(row, column)); }
int pivot_at(int row) { return int(read_integer(pivots, row)); }

void swap_with_pivot(int row) {
  const int other = abs(pivot_at(row)) - 1;
  const Number kept = read(values, row);
  write(values, row, read(values, other));
  write(values, other, kept);
}

void main() {
  if (!start()) return;
  const int order = size_of(values, 0);
  // Each block reaches from `first` to `last`.
  for (int first = 0, last = 0; first < order; first = last + 1) {
    last = pivot_at(first) < 0 ? first + 1 : first;
    swap_with_pivot(last);
    const Number x = read(values, first), y = read(values, last);
    for (int i = last + 1; i < order; ++i) {
      write(values, i, read(values, i) - at(i, first) * x - (last > first ? at(i, last) * y : 0));
    }
    const Number side = at(last, first), a = at(first, first) / side, b = at(last, last) / side;
    write(values, last, (a * y - x) / (a * b - 1) / side);
    write(values, first, (last > first ? (b * x - y) / (a * b - 1) : x) / side);
  }
  for (int first = 0, last = order - 1; last >= 0; last = first - 1) {
    first = pivot_at(last) < 0 ? last - 1 : last;
    Number x = read(values, first), y = read(values, last);
    for (int i = last + 1; i < order; ++i) {
      x -= at(i, first) * read(values, i);
      y -= at(i, last) * read(values, i);
    }
    write(values, first, x);
    write(values, last, y);
    swap_with_pivot(last);
  }
}
