#version 460
// Forms: FLOAT32 FLOAT64 INT64 TEXTURES
//
// The largest element of each box: the first of equal ones, or the last NaN.

#include "include/operands.glsl"

INPUT(0, image)
INPUT(1, spans)
OUTPUT(2, indices)
OUTPUT(3, result)

PARAMETERS {
  ivec4 dilations;
  Bits lowest;
};

#include "include/spans.glsl"

void main() {
  if (!start()) return;
  find_box();
  Quad largest = Quad(number(lowest));
  ivec4 winners = ivec4(number_of(firsts, sizes_of(image)));
  for (int z = 0; z < counts.x; ++z) {
    for (int y = 0; y < counts.y; ++y) {
      for (int x = 0; x < counts.z; ++x) {
        const ivec3 source = firsts + ivec3(z, y, x) * dilations.xyz;
        const Quad quad = read_quad(image, ivec4(channel, source), channels_left);
        [[unroll]] for (int lane = 0; lane < 4; ++lane) {
          const bool wins = quad[lane] > largest[lane] || is_nan(quad[lane]);
          largest[lane] = wins ? quad[lane] : largest[lane];
          winners[lane] = wins ? number_of(source, sizes_of(image)) : winners[lane];
        }
      }
    }
  }
  write_quad(result, ivec4(channel, pixel), channels_left, largest);
  [[unroll]] for (int lane = 0; lane < 4; ++lane) {
    if (lane < channels_left)
      write_bits(indices, ivec4(channel + lane, pixel), int64_t(winners[lane]));
  }
}
