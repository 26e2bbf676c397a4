#version 460
// Forms: FLOAT32 FLOAT64 INT64
//
// Each invocation runs along one chunk of a line.

#include "include/operands.glsl"
#include "include/folds.glsl"

INPUT(0, lines)
// Where the elements came from, if they are the totals of chunks.
INPUT(1, origins)
// The running totals at the chunks' ends.
INPUT(2, carries)
INPUT(3, carried_positions)
OUTPUT(4, positions)
OUTPUT(5, totals)

CHOICE(0) int kFold = kSum;
// Whether it writes one total for each chunk, and not for each element.
CHOICE(1) bool kOnlyLast = false;

PARAMETERS { int chunk_length; };

void write_total(int place, Total total) {
  write_bits(positions, place, total.position);
  write(totals, place, total.value);
}

void main() {
  if (!start()) return;
  Total total = empty_total(kFold);
  if (is_present(carries) && part > 0) {
    total = Total(read(carries, part - 1), int(read_integer(carried_positions, part - 1)));
  }
  const int end = min(size_of(lines, 0), (part + 1) * chunk_length);
  for (int i = part * chunk_length; i < end; ++i) {
    const int origin = is_present(origins) ? int(read_integer(origins, i)) : i;
    total = folded(kFold, true, total, Total(read(lines, i), origin));
    if (!kOnlyLast) write_total(i, total);
  }
  if (kOnlyLast) write_total(part, total);
}
