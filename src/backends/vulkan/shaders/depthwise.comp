#version 460
// Forms: FLOAT32 FLOAT64 INT64 TEXTURES
//
// A convolution in which each channel is a group. An invocation takes four of them.

#include "include/operands.glsl"
#include "include/convolution_window.glsl"

void main() {
  if (!start()) return;
  const int channel = 4 * take_part(divided_up(size_of(result, 0), 4));
  const int count = size_of(result, 0) - channel;
  find_pixels(kPixels * part);

  Quad sums[kPixels];
  [[unroll]] for (int i = 0; i < kPixels; ++i) sums[i] = Quad(0);
  for (ivec3 tap = ivec3(0); tap.x < taps.x; tap = next_tap(tap)) {
    const Quad weights = read_quad(weight, ivec3(number_of(tap), 0, channel), count);
    [[unroll]] for (int i = 0; i < kPixels; ++i) {
      const ivec3 source = source_of(i, tap);
      sums[i] += weights * read_quad(image, ivec4(channel, source), is_inside(source) ? count : 0);
    }
  }
  const Quad biases = read_quad(bias, channel, count);
  [[unroll]] for (int i = 0; i < kPixels; ++i) finish(i, channel, sums[i], biases);
}
