#version 460
// Forms: FLOAT32 FLOAT64 INT64 TEXTURES
//
// An invocation keeps a tile of pixels and output channels in registers. A site is a group.

#include "include/operands.glsl"
#include "include/convolution_window.glsl"

CHOICE(2) int kQuads = 1;

void main() {
  if (!start()) return;
  const int inputs = size_of(image, 0);
  const int outputs = size_of(result, 0);
  const int first_output = 4 * kQuads * take_part(divided_up(outputs, 4 * kQuads));
  find_pixels(kPixels * part);

  Quad sums[kPixels * kQuads];
  [[unroll]] for (int i = 0; i < kPixels * kQuads; ++i) sums[i] = Quad(0);
  for (ivec3 tap = ivec3(0); tap.x < taps.x; tap = next_tap(tap)) {
    int offsets[kPixels];
    int ends[kPixels];
    [[unroll]] for (int i = 0; i < kPixels; ++i) {
      const ivec3 source = source_of(i, tap);
      offsets[i] = offset_in(image, ivec4(0, source));
      ends[i] = is_inside(source) ? inputs : 0;
    }
    for (int k = 0; k < inputs; k += 4) {
      Quad weights[kQuads][4];
      [[unroll]] for (int j = 0; j < kQuads; ++j) {
        const int channel = first_output + 4 * j;
        [[unroll]] for (int d = 0; d < 4; ++d) {
          const int count = k + d < inputs ? outputs - channel : 0;
          weights[j][d] = read_quad(weight, ivec3(number_of(tap), k + d, channel), count);
        }
      }
      [[unroll]] for (int i = 0; i < kPixels; ++i) {
        const Quad factors = read_quad_at(image, offsets[i] + k * stride_of(image, 0), ends[i] - k);
        [[unroll]] for (int j = 0; j < kQuads; ++j) {
          [[unroll]] for (int d = 0; d < 4; ++d) sums[i * kQuads + j] += factors[d] * weights[j][d];
        }
      }
    }
  }

  [[unroll]] for (int j = 0; j < kQuads; ++j) {
    const int channel = first_output + 4 * j;
    const Quad biases = read_quad(bias, channel, outputs - channel);
    [[unroll]] for (int i = 0; i < kPixels; ++i) finish(i, channel, sums[i * kQuads + j], biases);
  }
}
