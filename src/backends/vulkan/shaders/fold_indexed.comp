#version 460
// Forms: FLOAT32 FLOAT64 INT64
//
// Folds values into a table, at indices that are sorted. The first of equal indices takes all their
// values in turn, so the result needs no atomics, and is the same in every run.

#include "include/operands.glsl"
#include "include/folds.glsl"

INPUT(0, indices)
// Which value belongs to each index.
INPUT(1, origins)
INPUT(2, values)
OUTPUT(3, table)

CHOICE(0) int kFold = kSum;

void main() {
  if (!start()) return;
  const int64_t index = read_integer(indices, part);
  if (index < 0 || index >= size_of(table, 0)) return;
  if (part > 0 && read_integer(indices, part - 1) == index) return;
  Total total = Total(read(table, int(index)), 0);
  for (int i = part; i < parts; ++i) {
    if (read_integer(indices, i) != index) break;
    total = folded(kFold, false, total, Total(read(values, int(read_integer(origins, i))), 0));
  }
  write(table, int(index), total.value);
}
