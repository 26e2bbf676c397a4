#version 460
// Forms: FLOAT32 FLOAT64
//
// For one channel in one bin of a box: the weighted sum of its pixels, or with `winners` the
// largest.

#include "include/operands.glsl"

INPUT(0, images)
INPUT(1, image_of_box)
// For each box, a row for each bin down and then each across: the first pixel, and the end.
INPUT(2, spans)
// For each row of `spans`, and each pixel.
INPUT(3, weights)
OUTPUT(4, winners)
OUTPUT(5, pooled)

ivec2 span_at(int box, int bin) {
  return ivec2(read_integer(spans, ivec3(box, bin, 0)), read_integer(spans, ivec3(box, bin, 1)));
}

// The lowest float32.
#define kLowest Number(uintBitsToFloat(0xff7fffff))

void main() {
  if (!start()) return;
  const ivec4 place = own_place(sizes_of(pooled));
  const int box = place.x, across = size_of(pooled, 2) + place.w;
  const int image = int(read_integer(image_of_box, box));
  const ivec2 rows = span_at(box, place.z), columns = span_at(box, across);
  const bool is_empty = rows.x >= rows.y || columns.x >= columns.y || image < 0;
  Number total = is_present(winners) && !is_empty ? kLowest : 0;
  int winner = -1;
  for (int y = rows.x; y < rows.y && !is_empty; ++y) {
    const Number row_weight = read(weights, ivec3(box, place.z, y));
    for (int x = columns.x; x < columns.y; ++x) {
      const Number value = read(images, ivec4(image, place.y, y, x));
      const Number weight = row_weight * read(weights, ivec3(box, across, x));
      if (weight != 0) total += weight * value;
      if (!is_present(winners) || !(value > total)) continue;
      total = value;
      winner = y * size_of(images, 3) + x;
    }
  }
  write_bits(winners, place, int64_t(winner));
  write(pooled, place, total);
}
