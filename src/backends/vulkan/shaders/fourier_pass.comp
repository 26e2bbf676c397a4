#version 460
// Forms: FLOAT32 FLOAT64
//
// A pass of Stockham's FFT: joins transforms of `done` points, `radix` at a time. Each invocation
// gives one point of a line.

#include "include/operands.glsl"

INPUT(0, real)
INPUT(1, imag)
// The real and imaginary parts of the line's roots of unity.
INPUT(2, roots)
OUTPUT(3, joined_real)
OUTPUT(4, joined_imag)

PARAMETERS {
  Bits scale;
  int done;
  int radix;
};

void main() {
  if (!start()) return;
  const int points = size_of(real, 0), joined = done * radix;
  const int turn = part % joined * (points / joined);
  int place = part / joined * done + part % done, root = 0;
  Number x = read(real, place), y = read(imag, place);
  for (int i = 1; i < radix; ++i) {
    place += points / radix;
    root += root < points - turn ? turn : turn - points;
    const Number a = read(real, place), b = read(imag, place);
    const Number cosine = read(roots, ivec2(root, 0)), sine = read(roots, ivec2(root, 1));
    x += a * cosine - b * sine;
    y += a * sine + b * cosine;
  }
  write(joined_real, part, x * number(scale));
  write(joined_imag, part, y * number(scale));
}
