#version 460
// Forms: FLOAT32 FLOAT64
//
// One of the pixels that a point of a grid reads, and its weight.

#include "include/operands.glsl"

// The width's comes first.
INPUT(0, coordinates)
// A pixel's offset in its channel, or -1 outside.
OUTPUT(1, offsets)
OUTPUT(2, weights)

// As in ops/sampling/grid_modes.h.
const int kLinear = 0, kNearest = 1, kCubic = 2;
const int kZeros = 0, kBorder = 1, kReflection = 2;
const int kEdges = 0, kCentres = 1, kPixels = 2;

CHOICE(0) int kInterpolation = kLinear;
CHOICE(1) int kPadding = kZeros;
CHOICE(2) int kUnits = kEdges;

// For each coordinate.
PARAMETERS {
  ivec4 extents;
  ivec4 strides;
  // How often the weights are differentiated by it.
  ivec4 orders;
};

// Of the current coordinate. Coordinates of -1 and 1 stand for `low_edge` and `span` further.
Number extent;
Number low_edge;
Number span;
Number pixels_per_unit;

// The distance from the low edge, less whole periods of the reflections.
Number phase_of(Number position) {
  const Number distance = abs(position - low_edge);
  return distance - floor(distance / (2 * span)) * 2 * span;
}

Number padded(Number position) {
  if (kPadding == kZeros) return position;
  if (kPadding == kReflection) {
    const Number phase = phase_of(position);
    position = (phase > span ? 2 * span - phase : phase) + low_edge;
  }
  // A NaN, which a period of 0 gives too, becomes the first pixel.
  return position > 0 ? min(position, extent - 1) : 0;
}

// As in PyTorch, the padded position stands still on a border pixel.
Number slope_of_padded(Number position, Number inside) {
  if (kPadding == kZeros) return pixels_per_unit;
  if (!(inside > 0 && inside < extent - 1)) return 0;
  if (kPadding == kBorder) return pixels_per_unit;
  return position < low_edge != phase_of(position) > span ? -pixels_per_unit : pixels_per_unit;
}

// Keys's cubic convolution. The distance `x` grows with the position for the first two taps.
Number cubic_weight(int tap, Number x, int order) {
  const Number slope = -0.75;
  const bool is_near = tap == 1 || tap == 2;
  if (order == 0) {
    return is_near ? ((slope + 2) * x - (slope + 3)) * x * x + 1
                   : slope * (x - 1) * (x - 2) * (x - 2);
  }
  const Number rate = tap < 2 ? pixels_per_unit : -pixels_per_unit;
  const Number linear = is_near ? 0 : 8 * slope;
  const Number square = is_near ? -(slope + 3) : -5 * slope;
  const Number cube = is_near ? slope + 2 : slope;
  if (order == 1) return rate * ((3 * cube * x + 2 * square) * x + linear);
  if (order == 2) return rate * rate * (6 * cube * x + 2 * square);
  return order == 3 ? rate * rate * rate * 6 * cube : 0;
}

Number find_tap(Number position, int tap, int order, out Number pixel) {
  if (kInterpolation == kCubic) {
    pixel = padded(floor(position) + tap - 1);
    return cubic_weight(tap, abs(position - floor(position) - (tap - 1)), order);
  }
  const Number inside = padded(position);
  pixel = kInterpolation == kNearest ? nearest_whole(inside) : floor(inside) + tap;
  if (kInterpolation == kNearest) return Number(order == 0);
  const Number fraction = inside - floor(inside);
  if (order == 0) return tap == 1 ? fraction : 1 - fraction;
  return order > 1 ? 0 : (2 * tap - 1) * slope_of_padded(position, inside);
}

void main() {
  if (!start()) return;
  const int own_tap = part;
  int offset = 0;
  Number weight = 1;
  for (int axis = 0; axis < size_of(coordinates, 0); ++axis) {
    extent = extents[axis];
    low_edge = kUnits == kCentres ? 0 : -0.5;
    span = kUnits == kCentres ? extent - 1 : extent;
    pixels_per_unit = kUnits == kPixels ? 1 : span / 2;
    precise Number position = read(coordinates, axis);
    if (kUnits != kPixels) position = (position + 1) * pixels_per_unit + low_edge;
    const int tap = take_part(kInterpolation == kNearest ? 1 : kInterpolation == kCubic ? 4 : 2);
    Number pixel;
    weight *= find_tap(position, tap, orders[axis], pixel);
    offset = offset >= 0 && pixel >= 0 && pixel < extent ? offset + int(pixel) * strides[axis] : -1;
  }
  write_bits(offsets, own_tap, offset);
  write(weights, own_tap, weight);
}
