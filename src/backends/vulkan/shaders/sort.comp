#version 460
// Forms: INT64
//
// A pass of a stable merge sort. Each invocation finds the new place of one element.

#include "include/operands.glsl"
#include "include/sort_keys.glsl"

// In the first pass, these are the elements themselves, and have no origins.
INPUT(0, keys)
INPUT(1, origins)
OUTPUT(2, sorted_origins)
OUTPUT(3, sorted_keys)

PARAMETERS {
  // Of the runs that this pass makes: a power of two.
  int run_length;
  // -1 reverses the order.
  int flipped_bits;
};

Number key_at(int place) { return read_key(keys, place) ^ Number(flipped_bits); }

bool precedes(int other, Number key) {
  const Number other_key = key_at(other);
  return other_key < key || other_key == key && other < part;
}

void main() {
  if (!start()) return;
  const Number key = key_at(part);
  const int run = part & -run_length;
  const int end = min(run + run_length, size_of(keys, 0));
  int place = run;
  if (is_present(origins)) {
    const int half_length = run_length / 2;
    const int other_half = (part & -half_length) ^ half_length;
    int low = other_half;
    for (int high = min(other_half + half_length, end); low < high;) {
      const int middle = low + (high - low) / 2;
      if (precedes(middle, key)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    place += (part & half_length - 1) + low - other_half;
  } else {
    for (int other = run; other < end; ++other) place += int(precedes(other, key));
  }
  write(sorted_origins, place, is_present(origins) ? read(origins, part) : Number(part));
  write(sorted_keys, place, key);
}
