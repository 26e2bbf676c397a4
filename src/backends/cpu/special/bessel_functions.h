#pragma once

// The Bessel functions that the C library lacks. An order is 0 or 1.

namespace rush::cpu::special {

double bessel_i(int order, double x);
/// e^-|x| I(x).
double scaled_bessel_i(int order, double x);
double bessel_k(int order, double x);
/// e^x K(x).
double scaled_bessel_k(int order, double x);
double airy_ai(double x);

}  // namespace rush::cpu::special
