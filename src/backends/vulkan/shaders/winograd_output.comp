#version 460
// Forms: FLOAT32 TEXTURES
//
// From the sums at the points of winograd_input.comp to four channels of a 4x4 tile.

#include "include/operands.glsl"
#include "include/epilogue.glsl"

// Points, rows of tiles, columns of tiles, channels.
INPUT(0, points)
INPUT(1, bias)
// Channels, rows, columns.
INPUT(2, residual)
OUTPUT(3, result)

PARAMETERS { Epilogue epilogue; };

Quad[4] interpolated(Quad x[6]) {
  const Quad even = x[1] + x[2];
  const Quad odd = x[1] - x[2];
  const Quad far_even = x[3] + x[4];
  const Quad far_odd = x[3] - x[4];
  return Quad[4](x[0] + even + far_even, odd + 2 * far_odd, even + 4 * far_even,
                 odd + 8 * far_odd + x[5]);
}

void main() {
  if (!start()) return;
  const int channel = 4 * take_part(divided_up(size_of(result, 0), 4));
  const int channels_left = size_of(result, 0) - channel;
  const int across = take_part(size_of(points, 2));
  const ivec2 tile = ivec2(part, across);
  Quad rows[6][4];
  Quad line[6];
  [[unroll]] for (int y = 0; y < 6; ++y) {
    [[unroll]] for (int x = 0; x < 6; ++x) {
      line[x] = read_quad(points, ivec4(6 * y + x, tile, channel), channels_left);
    }
    rows[y] = interpolated(line);
  }
  const Quad biases = read_quad(bias, channel, channels_left);
  [[unroll]] for (int x = 0; x < 4; ++x) {
    [[unroll]] for (int y = 0; y < 6; ++y) line[y] = rows[y][x];
    const Quad sums[4] = interpolated(line);
    [[unroll]] for (int y = 0; y < 4; ++y) {
      const ivec3 place = ivec3(channel, 4 * tile + ivec2(y, x));
      const int count = all(lessThan(place.yz, sizes_of(result).yz)) ? channels_left : 0;
      write_quad(result, place, count,
                 finished(epilogue, sums[y], biases, read_quad(residual, place, count)));
    }
  }
}
