#pragma once

// The classical orthogonal polynomials. A degree is rounded towards zero, and one that is negative
// gives 0. A recurrence throws if the degree is above 2^24.

namespace rush::cpu::special {

enum class Chebyshev { T, U, V, W };

double chebyshev(Chebyshev kind, double x, double degree);
/// The physicists', H, and the probabilists', He.
double hermite_h(double x, double degree);
double hermite_he(double x, double degree);
double laguerre(double x, double degree);
double legendre(double x, double degree);

}  // namespace rush::cpu::special
