#version 460
// Forms: FLOAT32 FLOAT64
//
// A step of Jacobi's method: turns two rows until their first `length` elements are orthogonal, and
// swaps them.

#include "include/operands.glsl"
#include "include/team.glsl"

// It becomes 1 if any pair was turned.
OUTPUT(0, has_turned)
OUTPUT(1, pair)

PARAMETERS {
  // Rows count as orthogonal if their angle's cosine is below this.
  Bits tolerance;
  // A row whose square is below this is only rounding.
  Bits noise;
  int length;
};

Quad plus_each(Quad a, Quad b) { return a + b; }
MEETING(team_sums, Quad, plus_each)

void main() {
  const bool has_work = start();
  Quad sums = Quad(0);
  for (int i = part; has_work && i < length; i += kTeam) {
    const Number x = read(pair, ivec2(0, i)), y = read(pair, ivec2(1, i));
    sums += Quad(x * x, y * y, x * y, 0);
  }
  sums = team_sums(sums);
  if (!has_work) return;
  Number tangent = 0;
  if (min(sums.x, sums.y) > number(noise) &&
      abs(sums.z) > number(tolerance) * sqrt(sums.x) * sqrt(sums.y)) {
    const Number gap = sums.y - sums.x;
    const Number root = sqrt(gap * gap + 4 * sums.z * sums.z);
    tangent = 2 * sums.z / (gap < 0 ? gap - root : gap + root);
    write_bits(has_turned, 0, 1);
  }
  // Unlike the cosine, its distance from 1 keeps its digits, so the rows' lengths do not drift.
  const Number secant = sqrt(1 + tangent * tangent);
  const Number sine = tangent / secant, versine = sine * tangent / (1 + secant);
  for (int i = part; i < size_of(pair, 1); i += kTeam) {
    const Number x = read(pair, ivec2(0, i)), y = read(pair, ivec2(1, i));
    write(pair, ivec2(1, i), x - (sine * y + versine * x));
    write(pair, ivec2(0, i), y + (sine * x - versine * y));
  }
}
