// The samplers of ops/random/rejection_samplers.h, in a form whose terms do not cancel in float32.

// Below this mean, counting events one by one is quick, and the hats do not hold.
const Number kSmallMean = 10;
// A sampler takes a dozen rounds or so, and as good as never this many.
const int kMostRounds = 128;

Number log_poisson(Number k, Number rate) {
  if (k < kLargeArgument) return k * log_of(rate) - rate - positive_lgamma(k + 1);
  return k * log1p_of((rate - k) / k) + (k - rate) - log_of(k) / 2 - kLogOfRootOfTwoPi -
         stirling_error(k);
}

// Hormann's transformed rejection, with the numbers of his algorithms PTRS and BTRS.
struct Hat {
  Number a;
  Number b;
  Number centre;
  Number scale;
  Number squeeze;
};

// A binomial mass is that of Poisson successes and failures, up to a factor.
Number log_mass(Number k, Number mean, Number trials) {
  return log_poisson(k, mean) + (isinf(trials) ? 0 : log_poisson(trials - k, trials - mean));
}

// `log_unit` is the logarithm of the mass that the hat's scale is relative to.
Number sample_under(Hat hat, Number mean, Number trials, Number log_unit) {
  for (int i = 0; i < kMostRounds; ++i) {
    const uvec4 words = next_words();
    const Number u = fraction_from(words.xy) - 0.5;
    const Number v = fraction_from(words.zw);
    const Number margin = 0.5 - abs(u);
    const Number k = floor((2 * hat.a / margin + hat.b) * u + hat.centre);
    if (k < 0 || k > trials) continue;
    if (margin >= 0.07 && v <= hat.squeeze) return k;
    const Number height = v * hat.scale / (hat.a / (margin * margin) + hat.b);
    if (log_of(height) <= log_mass(k, mean, trials) - log_unit) return k;
  }
  return kNaN;
}

Number sample_poisson(Number rate) {
  if (!(rate > 0) || isinf(rate)) return rate;
  if (rate < kSmallMean) {
    Number events = -1;
    for (Number time = 0; time < rate; time -= log_of(fraction())) ++events;
    return events;
  }
  const Number b = 0.931 + 2.53 * sqrt(rate);
  const Hat hat = Hat(0.02483 * b - 0.059, b, rate + 0.43, 1.1239 + 1.1328 / (b - 3.4),
                      0.9277 - 3.6224 / (b - 2));
  return sample_under(hat, rate, kInfinity, 0);
}

// For a chance up to 1/2.
Number sample_rare_successes(Number trials, Number p) {
  const Number mean = trials * p;
  if (mean < kSmallMean) {
    // The waits between successes are geometric.
    Number successes = -1;
    for (Number used = 0; used <= trials; ++successes)
      used += ceil(log_of(fraction()) / log1p_of(-p));
    return successes;
  }
  const Number deviation = sqrt(mean * (1 - p));
  const Number b = 1.15 + 2.53 * deviation;
  const Hat hat = Hat(0.0248 * b + 0.01 * p - 0.0873, b, mean + 0.5, (2.83 + 5.1 / b) * deviation,
                      0.92 - 4.2 / b);
  return sample_under(hat, mean, trials, log_mass(floor(mean + p), mean, trials));
}

Number sample_binomial(Number trials, Number p) {
  if (trials <= 0 || p <= 0) return 0;
  if (p >= 1) return trials;
  if (!is_finite(trials + p)) return trials + p;
  const Number rare = sample_rare_successes(trials, min(p, 1 - p));
  return p > 0.5 ? trials - rare : rare;
}

// Marsaglia and Tsang's method: the cube of a normal number is nearly right.
Number sample_gamma(Number shape) {
  if (shape == 0) return 0;
  const Number shrink = shape < 1 ? exp_of(log_of(fraction()) / shape) : 1;
  const Number mean = (shape < 1 ? shape + 1 : shape) - 1 / Number(3);
  for (int i = 0; i < kMostRounds; ++i) {
    const Number x = normal();
    const Number shift = x / sqrt(9 * mean);
    if (shift <= -1) continue;
    // The cube of 1 + shift, less 1.
    const Number excess = shift * (3 + shift * (3 + shift));
    const Number u = fraction();
    if (u < 1 - 0.0331 * x * x * x * x ||
        log_of(u) < x * x / 2 + mean * (log1p_of(excess) - excess)) {
      return shrink * mean * (1 + shift) * (1 + shift) * (1 + shift);
    }
  }
  return kNaN;
}
