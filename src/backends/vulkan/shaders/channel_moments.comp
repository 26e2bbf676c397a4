#version 460
// Forms: FLOAT32 FLOAT64 TEXTURES
//
// Welford's mean and sum of squared deviations, of four channels. Of n chunks, each has every nth
// pixel. Its mean is relative to a pivot, its first pixel, so that a large one keeps its digits.

#include "include/operands.glsl"

// Channels, rows, columns.
INPUT(0, image)
// Channels, chunks.
OUTPUT(1, pivots)
OUTPUT(2, means)
OUTPUT(3, squares)

void main() {
  if (!start()) return;
  const int channel = 4 * take_part(divided_up(size_of(image, 0), 4));
  const int count = size_of(image, 0) - channel;
  const int width = size_of(image, 2);
  const ivec2 jump = ivec2(size_of(means, 1) / width, size_of(means, 1) % width);
  Quad mean = Quad(0);
  Quad sum = Quad(0);
  Number seen = 0;
  ivec2 pixel = ivec2(part / width, part % width);
  const Quad pivot = read_quad(image, ivec3(channel, pixel), count);
  while (pixel.x < size_of(image, 1)) {
    precise const Quad quad = read_quad(image, ivec3(channel, pixel), count) - pivot;
    const Quad deviation = quad - mean;
    mean += deviation * (1 / ++seen);
    sum += deviation * (quad - mean);
    pixel += jump;
    if (pixel.y >= width) pixel += ivec2(1, -width);
  }
  write_quad(pivots, ivec2(channel, part), count, pivot);
  write_quad(means, ivec2(channel, part), count, mean);
  write_quad(squares, ivec2(channel, part), count, sum);
}
