#version 460
// Forms: FLOAT32 FLOAT64 INT64
//
// Each element has a subsequence of the generator. The integer form draws whole numbers.

#include "include/operands.glsl"
#include "include/philox.glsl"
#include "shared/distributions.h"

INPUT(0, subsequence)
INPUT(1, first_parameter)
INPUT(2, second_parameter)
OUTPUT(3, result)

CHOICE(0) int kDistribution = kFraction;

PARAMETERS {
  uint64_t seed;
  uint64_t first_position;
  // Of the whole numbers. A count of 0 stands for all.
  uint64_t lowest;
  uint64_t count;
};

uint64_t draws = 0;

uvec4 next_words() {
  return philox(seed, first_position + draws++, uint(read_bits(subsequence, 0)));
}

#if defined(INT64)

Number draw() {
  const Bits bits = packUint2x32(next_words().yx);
  return Number(lowest + (count == 0 ? bits : bits % count));
}

#else

#include "include/exponentials.glsl"
#include "include/trigonometry.glsl"
#include "include/gamma_functions.glsl"

Number fraction_from(uvec2 words) {
  const Number fraction =
      (Number(words.x) * power_of_two(32) + Number(words.y | 1)) * power_of_two(-64);
  return min(fraction, 1 - power_of_two(-kFractionBits - 1));
}

Number fraction() { return fraction_from(next_words().xy); }

// The Box-Muller transform.
Number normal() {
  const uvec4 words = next_words();
  return sqrt(-2 * log_of(fraction_from(words.xz))) * sin_of(2 * kPi * fraction_from(words.yw));
}

#include "include/rejection_samplers.glsl"

Number draw() {
  switch (kDistribution) {
    case kFraction: return fraction();
    case kStandardNormal: return normal();
    case kGamma: return sample_gamma(read(first_parameter, 0));
    case kPoisson: return sample_poisson(read(first_parameter, 0));
    default: return sample_binomial(read(first_parameter, 0), read(second_parameter, 0));
  }
}

#endif

void main() {
  if (start()) write(result, 0, draw());
}
