#version 460
// Forms: FLOAT32 FLOAT64
//
// The transpose of pool_bins.comp's sums. Each pixel adds up what the boxes give it, so the result
// needs no atomics, and is the same in every run.

#include "include/operands.glsl"

INPUT(0, pooled)
INPUT(1, image_of_box)
INPUT(2, weights)
OUTPUT(3, images)

void main() {
  if (!start()) return;
  const ivec4 place = own_place(sizes_of(images));
  const int height = size_of(pooled, 2);
  Number total = read(images, place);
  for (int box = 0; box < size_of(pooled, 0); ++box) {
    if (read_integer(image_of_box, box) != place.x) continue;
    for (int i = 0; i < height; ++i) {
      const Number row_weight = read(weights, ivec3(box, i, place.z));
      for (int j = 0; row_weight != 0 && j < size_of(pooled, 3); ++j) {
        const Number weight = row_weight * read(weights, ivec3(box, height + j, place.w));
        if (weight != 0) total += weight * read(pooled, ivec4(box, place.y, i, j));
      }
    }
  }
  write(images, place, total);
}
