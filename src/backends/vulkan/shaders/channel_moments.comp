#version 460
// Forms: FLOAT32 FLOAT64 TEXTURES
//
// Welford's mean and sum of squared deviations, of four channels. Of n chunks, each has every nth
// pixel.

#include "include/operands.glsl"

// Channels, rows, columns.
INPUT(0, image)
// Channels, chunks.
OUTPUT(1, means)
OUTPUT(2, squares)

void main() {
  if (!start()) return;
  const int channel = 4 * take_part(divided_up(size_of(image, 0), 4));
  const int count = size_of(image, 0) - channel;
  const int width = size_of(image, 2);
  const ivec2 jump = ivec2(size_of(means, 1) / width, size_of(means, 1) % width);
  Quad mean = Quad(0);
  Quad sum = Quad(0);
  Number seen = 0;
  for (ivec2 pixel = ivec2(part / width, part % width); pixel.x < size_of(image, 1);) {
    const Quad quad = read_quad(image, ivec3(channel, pixel), count);
    const Quad deviation = quad - mean;
    mean += deviation * (1 / ++seen);
    sum += deviation * (quad - mean);
    pixel += jump;
    if (pixel.y >= width) pixel += ivec2(1, -width);
  }
  write_quad(means, ivec2(channel, part), count, mean);
  write_quad(squares, ivec2(channel, part), count, sum);
}
