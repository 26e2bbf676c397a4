#version 460
// Forms: INT64
//
// Copies the bits of one element, from or to an indexed place. A bad index is reported elsewhere:
// here it reads zero, or writes nothing.

#include "include/operands.glsl"

INPUT(0, index)
INPUT(1, source)
OUTPUT(2, target)

CHOICE(0) bool kIndexesSource = true;

void main() {
  if (!start()) return;
  const Number place = read(index, 0);
  if (kIndexesSource) {
    const bool exists = place >= 0 && place < size_of(source, 0);
    write_bits(target, 0, exists ? read_bits(source, int(place)) : 0UL);
  } else if (place >= 0 && place < size_of(target, 0)) {
    write_bits(target, int(place), read_bits(source, 0));
  }
}
