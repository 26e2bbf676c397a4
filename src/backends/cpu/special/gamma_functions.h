#pragma once

// The gamma function's relatives. At poles and outside their domains they give what PyTorch does.

namespace rush::cpu::special {

/// log |gamma(x)|. Unlike `std::lgamma` it writes no global, so threads may call it.
double log_gamma(double x);
double digamma(double x);
/// The derivative of `digamma` of a whole `order`.
double polygamma(double x, double order);
/// The sum of (q + k)^-s over k from 0.
double hurwitz_zeta(double s, double q);
/// The shares of gamma(a)'s integral below and above x.
double lower_gamma_ratio(double a, double x);
double upper_gamma_ratio(double a, double x);

}  // namespace rush::cpu::special
