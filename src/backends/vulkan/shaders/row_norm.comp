#version 460
// Forms: FLOAT32 FLOAT64 TEXTURES
//
// A layer norm, or without `mean` an RMS norm.

#include "include/operands.glsl"
#include "include/team.glsl"

INPUT(0, row)
INPUT(1, weight)
INPUT(2, bias)
OUTPUT(3, mean)
OUTPUT(4, inverse_deviation)
OUTPUT(5, result)

PARAMETERS { Bits eps; };

MEETING(team_sum, Number, plus)

void main() {
  const int length = start() ? size_of(row, 0) : 0;
  Number centre = 0;
  if (is_present(mean)) {
    Quad sums = Quad(0);
    for (int i = 4 * part; i < length; i += 4 * kTeam) sums += read_quad(row, i, length - i);
    centre = team_sum(sum_of(sums)) / max(length, 1);
  }
  Quad squares = Quad(0);
  Quad rests = Quad(0);
  for (int i = 4 * part; i < length; i += 4 * kTeam) {
    const Quad deviations = padded(read_quad(row, i, length - i) - centre, length - i, 0);
    rests += deviations;
    squares += deviations * deviations;
  }
  // The part of a large mean that `centre` has no digits for.
  Number rest = 0;
  if (is_present(mean)) rest = team_sum(sum_of(rests)) / max(length, 1);
  Number variance = team_sum(sum_of(squares)) / length - rest * rest;
  if (variance < 0) variance = 0;
  const Number factor = 1 / sqrt(variance + number(eps));
  if (is_leader()) {
    write(mean, 0, is_nan(rest) ? centre : centre + rest);
    write(inverse_deviation, 0, factor);
  }
  for (int i = 4 * part; i < length; i += 4 * kTeam) {
    precise const Quad deviations = read_quad(row, i, length - i) - centre - rest;
    Quad quad = deviations * factor;
    if (is_present(weight)) quad *= read_quad(weight, i, length - i);
    if (is_present(bias)) quad += read_quad(bias, i, length - i);
    write_quad(result, i, length - i, quad);
  }
}
