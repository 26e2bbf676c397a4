#pragma once

// The classical orthogonal polynomials. A degree is rounded towards zero, and one that is negative
// gives 0. A recurrence throws if the degree is above 2^24.

namespace rush::cpu::special {

enum class Chebyshev { T, U, V, W };

double chebyshev(Chebyshev kind, double x, double degree);
/// The physicists' H for a `factor` of 2, and the probabilists' He for 1. Their large terms cancel,
/// so only a fused recurrence in the tensor's own precision gives PyTorch's digits.
template <class T>
T hermite(T factor, T x, T degree);
double laguerre(double x, double degree);
double legendre(double x, double degree);

}  // namespace rush::cpu::special
