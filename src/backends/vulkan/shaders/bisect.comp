#version 460
// Forms: INT64
//
// How many elements of a sorted line come before a value.

#include "include/operands.glsl"
#include "include/sort_keys.glsl"

INPUT(0, line)
INPUT(1, value)
OUTPUT(2, place)

CHOICE(0) bool kCountsEqual = false;

void main() {
  if (!start()) return;
  const Number sought = read_key(value, 0);
  int low = 0;
  for (int high = size_of(line, 0); low < high;) {
    const int middle = low + (high - low) / 2;
    const Number key = read_key(line, middle);
    // As in PyTorch, the search goes on past a NaN on either side.
    const bool is_unordered = dtype_of(line) != kLong && max(key, sought) == kKeyOfNaN;
    if (is_unordered || (kCountsEqual ? key <= sought : key < sought)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  write(place, 0, Number(low));
}
