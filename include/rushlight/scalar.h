#pragma once

#include <cstdint>
#include <iosfwd>
#include <type_traits>

#include <rushlight/scalar_type.h>

namespace rush {

/// A number as Python has them: a bool, a 64-bit integer, a double or a pair of doubles.
class Scalar {
 public:
  constexpr Scalar() : Scalar(0) {}
  template <class T>
    requires std::is_integral_v<T>
  constexpr Scalar(T value) : type_(type_of(value)), integer_(static_cast<int64_t>(value)) {}
  template <class T>
    requires std::is_floating_point_v<T> || std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>
  constexpr Scalar(T value) : type_(kDouble), real_(static_cast<double>(value)) {}
  template <detail::Float8Format kFormat>
  Scalar(detail::Float8<kFormat> value) : Scalar(static_cast<float>(value)) {}
  template <ComplexNumber T>
  constexpr Scalar(const T& value)
      : type_(kComplexDouble), real_(value.real()), imag_(value.imag()) {}

  /// `kBool`, `kLong`, `kDouble`, `kComplexDouble`, or `kUInt64` for an integer beyond int64.
  constexpr ScalarType type() const { return type_; }
  constexpr bool isBoolean() const { return type_ == kBool; }
  constexpr bool isFloatingPoint() const { return type_ == kDouble; }
  constexpr bool isComplex() const { return type_ == kComplexDouble; }
  constexpr bool isIntegral(bool include_bool) const { return isIntegralType(type_, include_bool); }

  /// Converts, and throws if the value is outside the range of `T`, or is not real and `T` is.
  template <class T>
  T to() const {
    if constexpr (std::is_same_v<T, bool>) {
      return real_as<bool>() || imag_ != 0;
    } else {
      if (!std::is_same_v<T, double> || isComplex()) check_fits(dtype_of<T>());
      if constexpr (ComplexNumber<T>) {
        using Part = typename T::value_type;
        return T(static_cast<Part>(real_as<double>()), static_cast<Part>(imag_));
      } else if constexpr (std::is_class_v<T>) {
        return T(static_cast<float>(real_as<double>()));
      } else {
        return real_as<T>();
      }
    }
  }
  bool toBool() const { return to<bool>(); }
  int toInt() const { return to<int>(); }
  int64_t toLong() const { return type_ == kLong ? integer_ : to<int64_t>(); }
  uint64_t toUInt64() const { return to<uint64_t>(); }
  float toFloat() const { return to<float>(); }
  double toDouble() const { return to<double>(); }
  Complex<float> toComplexFloat() const { return to<Complex<float>>(); }
  Complex<double> toComplexDouble() const { return {real_as<double>(), imag_}; }

  /// Whether `to` would succeed for the elements of `dtype`.
  bool fits(ScalarType dtype) const;
  void check_fits(ScalarType dtype) const;

  template <class T>
    requires std::is_arithmetic_v<T>
  bool equal(T value) const {
    if (std::is_floating_point_v<T> || !isIntegral(true)) {
      return imag_ == 0 && real_as<double>() == static_cast<double>(value);
    }
    return integer_ == static_cast<int64_t>(value);
  }
  Scalar operator-() const;
  Scalar conj() const { return isComplex() ? Scalar(Complex<double>(real_, -imag_)) : *this; }

 private:
  template <class T>
  static constexpr ScalarType type_of([[maybe_unused]] T value) {
    if constexpr (std::is_unsigned_v<T> && sizeof(T) == 8) {
      if (value > INT64_MAX) return kUInt64;
    }
    return std::is_same_v<T, bool> ? kBool : kLong;
  }

  template <class T>
  T real_as() const {
    if (isFloatingPoint() || isComplex()) return static_cast<T>(real_);
    if (type_ == kUInt64) return static_cast<T>(static_cast<uint64_t>(integer_));
    return static_cast<T>(integer_);
  }

  ScalarType type_;
  union {
    int64_t integer_;
    double real_;
  };
  double imag_ = 0;
};

std::ostream& operator<<(std::ostream& stream, const Scalar& scalar);

}  // namespace rush
