// What the convolutions share. An image is channels, depth, rows and columns.

#include "epilogue.glsl"

INPUT(0, image)
// Taps, input channels, output channels.
INPUT(1, weight)
INPUT(2, bias)
INPUT(3, residual)
OUTPUT(4, result)

// An invocation takes this many consecutive pixels of the result.
CHOICE(1) int kPixels = 1;

// Tap t of output o reads the input o strides + t dilations - paddings.
PARAMETERS {
  Epilogue epilogue;
  ivec3 taps;
  ivec3 strides;
  ivec3 dilations;
  ivec3 paddings;
  // Among the weight's taps.
  ivec3 tap_steps;
};

ivec3 pixels[kPixels];

// Past the last pixel, the depth is out of range.
void find_pixels(int first) {
  const ivec3 extents = sizes_of(result).yzw;
  const int row = first / extents.z;
  const int plane = row / extents.y;
  ivec3 pixel = ivec3(plane, row - plane * extents.y, first - row * extents.z);
  [[unroll]] for (int i = 0; i < kPixels; ++i) {
    pixels[i] = pixel;
    if (++pixel.z == extents.z) pixel = ivec3(pixel.x, pixel.y + 1, 0);
    if (pixel.y == extents.y) pixel = ivec3(pixel.x + 1, 0, 0);
  }
}

ivec3 next_tap(ivec3 tap) {
  if (++tap.z == taps.z) tap = ivec3(tap.x, tap.y + 1, 0);
  return tap.y == taps.y ? ivec3(tap.x + 1, 0, 0) : tap;
}

int number_of(ivec3 tap) { return tap.x * tap_steps.x + tap.y * tap_steps.y + tap.z * tap_steps.z; }

ivec3 source_of(int pixel, ivec3 tap) {
  return pixels[pixel] * strides + tap * dilations - paddings;
}

bool is_inside(ivec3 source) { return all(lessThan(uvec3(source), uvec3(sizes_of(image).yzw))); }

void finish(int pixel, int channel, Quad sums, Quad biases) {
  const ivec4 place = ivec4(channel, pixels[pixel]);
  const int count = place.y < size_of(result, 1) ? size_of(result, 0) - channel : 0;
  write_quad(result, place, count,
             finished(epilogue, sums, biases, read_quad(residual, place, count)));
}
