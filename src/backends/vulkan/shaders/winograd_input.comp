#version 460
// Forms: FLOAT32 TEXTURES
//
// Winograd's F(4x4, 3x3), at the points 0, 1, -1, 2, -2 and infinity: four channels of a 6x6 patch.

#include "include/operands.glsl"

// Channels, rows, columns.
INPUT(0, image)
// Points, rows of tiles, columns of tiles, channels.
OUTPUT(1, points)

PARAMETERS { ivec2 padding; };

Quad[6] transformed(Quad x[6]) {
  const Quad even = x[4] - 4 * x[2];
  const Quad odd = x[3] - 4 * x[1];
  const Quad far_even = x[4] - x[2];
  const Quad far_odd = 2 * (x[3] - x[1]);
  return Quad[6](4 * x[0] - 5 * x[2] + x[4], even + odd, even - odd, far_even + far_odd,
                 far_even - far_odd, 4 * x[1] - 5 * x[3] + x[5]);
}

void main() {
  if (!start()) return;
  const int channel = 4 * take_part(divided_up(size_of(image, 0), 4));
  const int count = size_of(image, 0) - channel;
  const int across = take_part(size_of(points, 2));
  const ivec2 tile = ivec2(part, across);
  Quad rows[6][6];
  Quad line[6];
  [[unroll]] for (int y = 0; y < 6; ++y) {
    [[unroll]] for (int x = 0; x < 6; ++x) {
      const ivec2 pixel = 4 * tile + ivec2(y, x) - padding;
      const bool is_inside = all(lessThan(uvec2(pixel), uvec2(sizes_of(image).yz)));
      line[x] = read_quad(image, ivec3(channel, pixel), is_inside ? count : 0);
    }
    rows[y] = transformed(line);
  }
  [[unroll]] for (int x = 0; x < 6; ++x) {
    [[unroll]] for (int y = 0; y < 6; ++y) line[y] = rows[y][x];
    line = transformed(line);
    [[unroll]] for (int y = 0; y < 6; ++y) {
      write_quad(points, ivec4(6 * y + x, tile, channel), count, line[y]);
    }
  }
}
