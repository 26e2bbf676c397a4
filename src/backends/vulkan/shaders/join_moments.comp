#version 460
// Forms: FLOAT32 FLOAT64
//
// Joins what channel_moments.comp found, over a group of channels or over a batch.

#include "include/operands.glsl"
#include "include/team.glsl"

// Members of the group, chunks.
INPUT(0, pivots)
INPUT(1, means)
INPUT(2, squares)
// For each channel of the group: the mean, what it has no digits for, and the inverse deviation.
OUTPUT(3, of_channels)
OUTPUT(4, mean)
OUTPUT(5, variance)
OUTPUT(6, inverse_deviation)

PARAMETERS {
  Bits eps;
  int pixels;
};

MEETING(team_sum, Number, plus)

ivec2 chunk_at(int index) { return ivec2(index / size_of(means, 1), index % size_of(means, 1)); }
int pixels_in(ivec2 chunk) { return divided_up(pixels - chunk.y, size_of(means, 1)); }

Number mean_beyond(Number base, ivec2 chunk) {
  precise const Number distance = read(pivots, chunk) - base + read(means, chunk);
  return distance;
}

void main() {
  const int length = start() ? size_of(means, 0) * size_of(means, 1) : 0;
  const Number count = Number(size_of(means, 0)) * pixels;
  const Number base = read(pivots, 0);
  Number sum = 0;
  for (int i = part; i < length; i += kTeam) {
    sum += mean_beyond(base, chunk_at(i)) * pixels_in(chunk_at(i));
  }
  const Number distance = team_sum(sum) / count;
  precise const Number centre = base + distance;
  precise const Number rest = base - centre + distance;
  sum = 0;
  for (int i = part; i < length; i += kTeam) {
    const ivec2 chunk = chunk_at(i);
    const Number deviation = mean_beyond(base, chunk) - distance;
    sum += read(squares, chunk) + deviation * deviation * pixels_in(chunk);
  }
  const Number spread = team_sum(sum) / count;
  const Number factor = 1 / sqrt(spread + number(eps));
  if (is_idle) return;
  for (int channel = part; channel < size_of(of_channels, 0); channel += kTeam) {
    write(of_channels, ivec2(channel, 0), centre);
    write(of_channels, ivec2(channel, 1), rest);
    write(of_channels, ivec2(channel, 2), factor);
  }
  if (!is_leader()) return;
  write(mean, 0, centre);
  write(variance, 0, spread);
  write(inverse_deviation, 0, factor);
}
