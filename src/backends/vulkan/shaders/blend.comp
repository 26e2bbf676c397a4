#version 460
// Forms: FLOAT32 FLOAT64 INT64 TEXTURES
//
// Weighted sums over boxes: averages, resampling, and the gradients of those and of maxima.

#include "include/operands.glsl"

INPUT(0, image)
INPUT(1, spans)
// Their rows are those of `spans`. A source's weight is the product of its three.
INPUT(2, weights)
// If present, a source counts only for the pixel whose number it has here.
INPUT(3, winners)
OUTPUT(4, result)

#include "include/spans.glsl"

Number weight_at(int axis, int tap) { return read(weights, ivec2(rows[axis], tap)); }

void main() {
  if (!start()) return;
  find_box();
  Quad sums = Quad(0);
  for (int z = 0; z < counts.x; ++z) {
    for (int y = 0; y < counts.y; ++y) {
      Quad row = Quad(0);
      for (int x = 0; x < counts.z; ++x) {
        const ivec4 source = ivec4(channel, firsts + ivec3(z, y, x));
        Quad terms = read_quad(image, source, channels_left);
        [[unroll]] for (int lane = 0; lane < 4; ++lane) {
          if (!is_present(winners) || lane >= channels_left) continue;
          const int64_t winner = read_integer(winners, source + ivec4(lane, 0, 0, 0));
          if (winner != number_of(pixel, sizes_of(result))) terms[lane] = 0;
        }
        row += weight_at(2, x) * terms;
      }
      sums += weight_at(0, z) * weight_at(1, y) * row;
    }
  }
  write_quad(result, ivec4(channel, pixel), channels_left, sums);
}
