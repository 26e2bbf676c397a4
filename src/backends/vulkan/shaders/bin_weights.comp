#version 460
// Forms: FLOAT32 FLOAT64
//
// What each pixel along one side of a box counts in one of `roi_align`'s bins. The arithmetic is
// that of `AlignedBins` in ops/vision/box_geometry.h.

#include "include/operands.glsl"

// The side's two ends, in pixels.
INPUT(0, edges)
// For each bin, its first pixel and the one past its last.
OUTPUT(1, spans)
// For each bin and pixel. They are zero to begin with.
OUTPUT(2, weights)

PARAMETERS {
  int sampling_ratio;
  bool is_aligned;
};

void add_weight(int pixel, Number weight) {
  write(weights, ivec2(part, pixel), read(weights, ivec2(part, pixel)) + weight);
}

void main() {
  if (!start()) return;
  const int extent = size_of(weights, 1);
  const Number shift = is_aligned ? 0.5 : 0;
  precise const Number low = read(edges, 0) - shift;
  precise Number length = read(edges, 1) - shift - low;
  if (!is_aligned) length = max(length, 1);
  precise const Number bin_size = length / parts;
  precise const Number bin_start = low + part * bin_size;
  // A device's division may come just above a whole quotient.
  const Number whole = roundEven(bin_size);
  const Number per_bin = whole * parts == length ? whole : ceil(bin_size);
  const int samples = sampling_ratio > 0 ? sampling_ratio : int(per_bin);
  // Samples that the size decides are up to a pixel apart, so few of a huge box's lie on the map.
  int begin = 0, end = samples;
  if (sampling_ratio <= 0 && samples > 1) {
    begin = int(clamp((-1 - bin_start) * (samples / bin_size) - 4, 0, samples));
    end = min(samples, begin + 2 * extent + 16);
  }
  int first = extent, last = -1;
  for (int i = begin; i < end && extent > 0; ++i) {
    precise const Number position = bin_start + (i + Number(0.5)) * bin_size / samples;
    if (!(position >= -1 && position <= extent)) continue;
    const int below = clamp(int(position), 0, extent - 1), above = min(below + 1, extent - 1);
    const Number fraction = max(position - below, 0);
    add_weight(below, (1 - fraction) / samples);
    add_weight(above, fraction / samples);
    first = min(first, below);
    last = max(last, above);
  }
  write_bits(spans, ivec2(part, 0), first);
  write_bits(spans, ivec2(part, 1), max(first, last + 1));
}
