#version 460
// Forms: FLOAT32 FLOAT64
//
// The weighted sum, or the largest, of the elements that a run of indices picks in a column.

#include "include/operands.glsl"

INPUT(0, column)
// One that is out of range is skipped.
INPUT(1, indices)
INPUT(2, weights)
// Where the run begins and ends. Without them it has all the indices.
INPUT(3, bounds)
OUTPUT(4, winner)
OUTPUT(5, result)

void main() {
  if (!start()) return;
  const int64_t length = size_of(indices, 0);
  const int first = int(clamp(read_integer(bounds, 0), 0L, length));
  const int end = int(is_present(bounds) ? clamp(read_integer(bounds, 1), 0L, length) : length);
  Number total = 0;
  int64_t best = -1;
  for (int i = first; i < end; ++i) {
    const int64_t index = read_integer(indices, i);
    const bool exists = index >= 0 && index < size_of(column, 0);
    const Number value = exists ? read(column, int(index)) : 0;
    if (!is_present(winner)) {
      total += is_present(weights) ? value * read(weights, i) : value;
    } else if (exists && (best < 0 || value > total)) {
      total = value;
      best = index;
    }
  }
  write_bits(winner, 0, max(best, 0L));
  write(result, 0, total);
}
