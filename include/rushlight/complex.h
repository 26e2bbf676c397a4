#pragma once

#include <type_traits>

namespace rush {

/// `rush::Complex<T>` or `std::complex<T>`, whose heavy header is not needed to tell.
template <class C>
concept ComplexNumber = requires(const C number) {
  typename C::value_type;
  number.real();
  number.imag();
};

/// The element of a complex tensor. It is laid out as `std::complex` is, and converts both ways.
template <class T>
class Complex {
 public:
  using value_type = T;

  Complex() = default;
  constexpr Complex(T real, T imag = T(0)) : real_(real), imag_(imag) {}
  template <ComplexNumber Other>
  constexpr explicit(sizeof(Other) > 2 * sizeof(T)) Complex(const Other& other)
      : real_(static_cast<T>(other.real())), imag_(static_cast<T>(other.imag())) {}
  template <ComplexNumber Other>
    requires(!std::is_same_v<Other, Complex<typename Other::value_type>>)
  constexpr operator Other() const {
    using Part = typename Other::value_type;
    return Other(static_cast<Part>(real_), static_cast<Part>(imag_));
  }

  constexpr T real() const { return real_; }
  constexpr T imag() const { return imag_; }

  friend constexpr bool operator==(Complex a, Complex b) {
    return a.real_ == b.real_ && a.imag_ == b.imag_;
  }
  friend constexpr Complex operator-(Complex a) { return {-a.real_, -a.imag_}; }
  friend constexpr Complex operator+(Complex a, Complex b) {
    return {a.real_ + b.real_, a.imag_ + b.imag_};
  }
  friend constexpr Complex operator-(Complex a, Complex b) {
    return {a.real_ - b.real_, a.imag_ - b.imag_};
  }
  friend constexpr Complex operator*(Complex a, Complex b) {
    return {a.real_ * b.real_ - a.imag_ * b.imag_, a.real_ * b.imag_ + a.imag_ * b.real_};
  }
  /// Smith's method: scaling by the divisor's larger part keeps its square from overflowing.
  friend constexpr Complex operator/(Complex a, Complex b) {
    const T wide = b.real_ < 0 ? -b.real_ : b.real_;
    const T tall = b.imag_ < 0 ? -b.imag_ : b.imag_;
    if (wide == 0 && tall == 0) return {a.real_ / T(0), a.imag_ / T(0)};
    if (wide >= tall) {
      const T slope = b.imag_ / b.real_;
      const T length = b.real_ + b.imag_ * slope;
      return {(a.real_ + a.imag_ * slope) / length, (a.imag_ - a.real_ * slope) / length};
    }
    const T slope = b.real_ / b.imag_;
    const T length = b.imag_ + b.real_ * slope;
    return {(a.real_ * slope + a.imag_) / length, (a.imag_ * slope - a.real_) / length};
  }

  constexpr Complex& operator+=(Complex other) { return *this = *this + other; }
  constexpr Complex& operator-=(Complex other) { return *this = *this - other; }
  constexpr Complex& operator*=(Complex other) { return *this = *this * other; }
  constexpr Complex& operator/=(Complex other) { return *this = *this / other; }

 private:
  T real_;
  T imag_;
};

}  // namespace rush
