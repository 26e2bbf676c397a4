#include "backends/vulkan/primitives/complex_term.h"

namespace rush::vulkan_backend {
namespace {

bool reads(const Term& term, const View& part) {
  bool is_read = false;
  term.with_views([&](const View& view) {
    is_read |= view.address == part.address;
    return Term(view);
  });
  return is_read;
}

}  // namespace

ComplexTerm ComplexTerm::of(const View& view) {
  return {view.real(), view.is_complex() ? Term(view.imag()) : Term(0).to(view.dtype)};
}

ComplexTerm ComplexTerm::of(const Scalar& number) {
  const Complex<double> value = number.toComplexDouble();
  return {value.real(), value.imag()};
}

// Smith's method, which never squares a part. Both its cases are one formula, with parts swapped.
ComplexTerm operator/(const ComplexTerm& a, const ComplexTerm& b) {
  const Term is_wide = abs(b.real) >= abs(b.imag);
  const Term larger = where(is_wide, b.real, b.imag);
  const Term smaller = where(is_wide, b.imag, b.real);
  const Term is_zero = equal(abs(larger) + abs(smaller), 0);
  const Term slope = where(is_zero, 0, smaller / larger);
  const Term length = where(is_zero, 0, larger + smaller * slope);
  const ComplexTerm turned = a * conjugate({where(is_wide, 1, slope), where(is_wide, slope, 1)});
  const ComplexTerm dividend = where(is_zero, a, turned);
  return {dividend.real / length, dividend.imag / length};
}

void assign(const View& target, const ComplexTerm& z) {
  if (target.dtype == kBool) return assign(target, is_nonzero(z));
  if (!target.is_complex()) return assign(target, z.real);
  const View real = target.real();
  // Of two targets only the last may be read, so in place the first is kept aside.
  if (reads(z.imag, real)) {
    const View kept = View::temporary(real.sizes, real.dtype);
    assign({{kept, z.real}, {target.imag(), z.imag}});
    return assign(real, kept);
  }
  assign({{real, z.real}, {target.imag(), z.imag}});
}

}  // namespace rush::vulkan_backend
