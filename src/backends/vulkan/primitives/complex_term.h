#pragma once

// Formulas over complex tensors. Shaders know only real numbers, so each is a pair of terms.

#include "backends/vulkan/primitives/term.h"

namespace rush::vulkan_backend {

struct ComplexTerm {
  /// The view may be real.
  static ComplexTerm of(const View& view);
  static ComplexTerm of(const Scalar& number);

  ComplexTerm with_parts_of(ScalarType part) const { return {real.to(part), imag.to(part)}; }

  Term real;
  Term imag;
};

inline ComplexTerm operator-(const ComplexTerm& z) { return {-z.real, -z.imag}; }
inline ComplexTerm operator+(const ComplexTerm& z, const Term& x) { return {z.real + x, z.imag}; }
inline ComplexTerm operator*(const ComplexTerm& z, const Term& x) {
  return {z.real * x, z.imag * x};
}
inline ComplexTerm operator+(const ComplexTerm& a, const ComplexTerm& b) {
  return {a.real + b.real, a.imag + b.imag};
}
inline ComplexTerm operator-(const ComplexTerm& a, const ComplexTerm& b) {
  return {a.real - b.real, a.imag - b.imag};
}
inline ComplexTerm operator*(const ComplexTerm& a, const ComplexTerm& b) {
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}
ComplexTerm operator/(const ComplexTerm& a, const ComplexTerm& b);

inline ComplexTerm inverse(const ComplexTerm& z) { return ComplexTerm{1, 0} / z; }
inline ComplexTerm conjugate(const ComplexTerm& z) { return {z.real, -z.imag}; }
inline ComplexTerm where(const Term& condition, const ComplexTerm& yes, const ComplexTerm& no) {
  return {where(condition, yes.real, no.real), where(condition, yes.imag, no.imag)};
}
inline Term magnitude(const ComplexTerm& z) { return {kHypot, {z.real, z.imag}}; }
inline Term is_nonzero(const ComplexTerm& z) {
  return either(differ(z.real, 0), differ(z.imag, 0));
}

/// `z` may read the target, element for element. A real target takes the real part, and a bool one
/// whether either part is nonzero.
void assign(const View& target, const ComplexTerm& z);

}  // namespace rush::vulkan_backend
