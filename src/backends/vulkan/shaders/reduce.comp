#version 460
// Forms: FLOAT32 FLOAT64 INT64
//
// Folds each line, which has two dimensions, into one total for each of a few teams.

#include "include/operands.glsl"
#include "include/folds.glsl"
#include "include/team.glsl"

INPUT(0, lines)
// Where the elements of a later pass came from.
INPUT(1, origins)
// What is taken from each element before it is squared.
INPUT(2, centre)
OUTPUT(3, positions)
OUTPUT(4, totals)

CHOICE(1) int kFold = kSum;
CHOICE(2) bool kSquares = false;

PARAMETERS { Bits divisor; };

Total join(Total a, Total b) { return folded(kFold, false, a, b); }
MEETING(team_total, Total, join)

void main() {
  const int length = start() ? size_of(lines, 0) * size_of(lines, 1) : 0;
  const int width = max(size_of(lines, 1), 1);
  const Number middle = read(centre, 0);
  const ivec2 jump = ivec2(parts / width, parts % width);
  ivec2 place = ivec2(part / width, part % width);
  Total total = empty_total(kFold);
  // What rounding has taken from a sum: Knuth's two-sum.
  precise Number lost = 0;
  for (int i = part; i < length; i += parts) {
    Number value = read(lines, place);
    if (kSquares) value = (value - middle) * (value - middle);
    const Number before = total.value;
    total = join(total, Total(value, is_present(origins) ? int(read_integer(origins, place)) : i));
    const Number added = total.value - before;
    lost += (before - (total.value - added)) + (value - added);
    place += jump;
    if (place.y >= width) place += ivec2(1, -width);
  }
  if (kFold == kSum) total.value += is_nan(lost) ? 0 : lost;
  total = team_total(total);
  if (!is_leader()) return;
#if !defined(INT64)
  total.value /= number(divisor);
#endif
  write_bits(positions, part / kTeam, int64_t(total.position));
  write(totals, part / kTeam, total.value);
}
