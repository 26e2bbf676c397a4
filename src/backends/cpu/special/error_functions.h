#pragma once

// The error function's relatives.

namespace rush::cpu::special {

/// e^(x^2) erfc(x).
double scaled_erfc(double x);
double inverse_erf(double y);
/// The logarithm and the inverse of the standard normal distribution function.
double log_normal_probability(double x);
double normal_quantile(double probability);

}  // namespace rush::cpu::special
