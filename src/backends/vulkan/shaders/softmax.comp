#version 460
// Forms: FLOAT32 FLOAT64

#include "include/operands.glsl"
#include "include/exponentials.glsl"
#include "include/team.glsl"
#include "shared/softmax_kinds.h"

INPUT(0, scores)
INPUT(1, mask)
// Columns after this one are hidden.
INPUT(2, last_column)
// The largest score, and the logarithm of the sum of weights.
OUTPUT(3, statistics)
OUTPUT(4, result)

CHOICE(1) int kKind = kPlainSoftmax;
CHOICE(2) int kMaskKind = kMaskAdds;

Number larger(Number a, Number b) { return b > a ? b : a; }
MEETING(team_largest, Number, larger)
MEETING(team_sum, Number, plus)

int length;
int shown;

Quad scores_at(int first) {
  Quad quad = read_quad(scores, first, shown - first);
  if (is_present(mask)) {
    const Quad flags = read_quad(mask, first, shown - first);
    if (kMaskKind == kMaskAdds) quad += flags;
    if (kMaskKind == kMaskShows) quad += mix(Quad(0), Quad(-kInfinity), equal(flags, Quad(0)));
    if (kMaskKind == kMaskHides) quad = mix(Quad(-kInfinity), quad, equal(flags, Quad(0)));
  }
  return padded(quad, shown - first, -kInfinity);
}

Quad exp_of(Quad x) { return Quad(exp_of(x.x), exp_of(x.y), exp_of(x.z), exp_of(x.w)); }

void main() {
  length = start() ? size_of(scores, 0) : 0;
  shown = is_present(last_column) ? min(length, int(read_integer(last_column, 0)) + 1) : length;
  // The sum is kept relative to the largest score so far.
  Number largest = -kInfinity;
  Number sum = 0;
  for (int first = 4 * part; first < shown; first += 4 * kTeam) {
    const Quad quad = scores_at(first);
    const Number next = larger(larger(larger(larger(largest, quad.x), quad.y), quad.z), quad.w);
    const Number shift = next == -kInfinity ? 0 : next;
    sum = sum * exp_of(largest - shift) + sum_of(exp_of(quad - shift));
    largest = next;
  }
  Number shift = team_largest(largest);
  if (shift == -kInfinity) shift = 0;
  sum = team_sum(sum * exp_of(largest - shift));
  if (kKind == kSafeSoftmax) sum = sum == 0 ? 1 : sum;
  const Number log_sum = log_of(sum);
  if (is_leader()) {
    write(statistics, 0, shift);
    write(statistics, 1, log_sum);
  }
  if (!is_present(result)) return;
  for (int first = 4 * part; first < length; first += 4 * kTeam) {
    const Quad quad = scores_at(first) - shift;
    write_quad(result, first, length - first,
               kKind == kLogSoftmax ? quad - log_sum : exp_of(quad) / sum);
  }
}
