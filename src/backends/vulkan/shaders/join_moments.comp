#version 460
// Forms: FLOAT32 FLOAT64
//
// Joins what channel_moments.comp found, over a group of channels or over a batch.

#include "include/operands.glsl"
#include "include/team.glsl"

// Members of the group, chunks.
INPUT(0, means)
INPUT(1, squares)
// The mean and the inverse deviation, for each channel of the group.
OUTPUT(2, of_channels)
OUTPUT(3, mean)
OUTPUT(4, variance)
OUTPUT(5, inverse_deviation)

PARAMETERS {
  Bits eps;
  int pixels;
};

MEETING(team_sum, Number, plus)

void main() {
  const int chunks = size_of(means, 1);
  const int length = start() ? size_of(means, 0) * chunks : 0;
  const Number count = Number(size_of(means, 0)) * pixels;
  Number sum = 0;
  for (int i = part; i < length; i += kTeam) {
    sum += read(means, ivec2(i / chunks, i % chunks)) * divided_up(pixels - i % chunks, chunks);
  }
  const Number centre = team_sum(sum) / count;
  sum = 0;
  for (int i = part; i < length; i += kTeam) {
    const ivec2 place = ivec2(i / chunks, i % chunks);
    const Number deviation = read(means, place) - centre;
    sum += read(squares, place) + deviation * deviation * divided_up(pixels - place.y, chunks);
  }
  const Number spread = team_sum(sum) / count;
  const Number factor = 1 / sqrt(spread + number(eps));
  if (is_idle) return;
  for (int channel = part; channel < size_of(of_channels, 0); channel += kTeam) {
    write(of_channels, ivec2(channel, 0), centre);
    write(of_channels, ivec2(channel, 1), factor);
  }
  if (!is_leader()) return;
  write(mean, 0, centre);
  write(variance, 0, spread);
  write(inverse_deviation, 0, factor);
}
