#version 460
// Forms: FLOAT32 FLOAT64
//
// One column of Bunch and Kaufman's factorisation, for a symmetric matrix that is stored whole. It
// chooses a block of 1 x 1 or 2 x 2, and leaves the product of `multipliers` and the transpose of
// `originals` to be taken from the rest.

#include "include/operands.glsl"

// From this column on, as is the matrix. They are zero where nothing is chosen yet.
OUTPUT(0, pivots)
// Both have two columns, and are zero to begin with.
OUTPUT(1, multipliers)
OUTPUT(2, originals)
OUTPUT(3, matrix)

PARAMETERS { int columns_done; };

// (1 + sqrt(17)) / 8 bounds the growth of the elements best.
const Number kBalance = Number(0.6403882032022076LF);

Number at(int row, int column) { return read(matrix, ivec2(row, column)); }

Number largest_beside_diagonal(int column, out int row) {
  Number largest = 0;
  row = column;
  for (int i = 0; i < size_of(matrix, 0); ++i) {
    if (i == column || !(abs(at(i, column)) > largest)) continue;
    largest = abs(at(i, column));
    row = i;
  }
  return largest;
}

void swap(ivec2 a, ivec2 b) {
  const Number kept = read(matrix, a);
  write(matrix, a, read(matrix, b));
  write(matrix, b, kept);
}

void main() {
  if (!start() || read_integer(pivots, 0) != 0) return;
  const int order = size_of(matrix, 0);
  int rival, unused;
  const Number in_column = largest_beside_diagonal(0, rival);
  const Number in_rival = largest_beside_diagonal(rival, unused);
  const Number corner = abs(at(0, 0));
  if (!(corner < kBalance * in_column * min(in_column / in_rival, 1))) rival = 0;
  const int last = rival > 0 && abs(at(rival, rival)) < kBalance * in_rival ? 1 : 0;
  for (int i = 0; i < order; ++i) swap(ivec2(last, i), ivec2(rival, i));
  for (int i = 0; i < order; ++i) swap(ivec2(i, last), ivec2(i, rival));
  const int pivot = (last == 0 ? 1 : -1) * (columns_done + rival + 1);
  write_bits(pivots, 0, int64_t(pivot));
  write_bits(pivots, last, int64_t(pivot));
  if (last == 0 && at(0, 0) == 0) return;

  const Number side = at(last, 0), first = at(0, 0) / side, second = at(last, last) / side;
  for (int i = last + 1; i < order; ++i) {
    const Number x = at(i, 0), y = at(i, last);
    const Number shares[] = {last == 0 ? x : (second * x - y) / (first * second - 1),
                             (first * y - x) / (first * second - 1)};
    [[unroll]] for (int j = 0; j < 2; ++j) {
      if (j > last) continue;
      write(originals, ivec2(i, j), at(i, j));
      write(multipliers, ivec2(i, j), shares[j] / side);
      write(matrix, ivec2(i, j), shares[j] / side);
    }
  }
}
