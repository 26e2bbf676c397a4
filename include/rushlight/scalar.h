#pragma once

#include <cstdint>
#include <iosfwd>
#include <type_traits>

#include <rushlight/scalar_type.h>

namespace rush {

/// A number as Python has them: a bool, a 64-bit integer or a double.
class Scalar {
 public:
  constexpr Scalar() : Scalar(0) {}
  template <class T>
    requires std::is_integral_v<T>
  constexpr Scalar(T value)
      : type_(std::is_same_v<T, bool> ? kBool : kLong), integer_(static_cast<int64_t>(value)) {}
  template <class T>
    requires std::is_floating_point_v<T> || std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>
  constexpr Scalar(T value) : type_(kDouble), real_(static_cast<double>(value)) {}

  /// `kBool`, `kLong` or `kDouble`.
  constexpr ScalarType type() const { return type_; }
  constexpr bool isBoolean() const { return type_ == kBool; }
  constexpr bool isFloatingPoint() const { return type_ == kDouble; }
  constexpr bool isIntegral(bool include_bool) const { return isIntegralType(type_, include_bool); }

  /// Converts, and throws if the value is outside the range of `T`.
  template <class T>
  T to() const {
    if constexpr (!std::is_same_v<T, double> && !std::is_same_v<T, bool>) {
      check_fits(dtype_of<T>());
    }
    if constexpr (std::is_class_v<T>) {
      return T(static_cast<float>(toDouble()));
    } else {
      return isFloatingPoint() ? static_cast<T>(real_) : static_cast<T>(integer_);
    }
  }
  bool toBool() const { return to<bool>(); }
  int toInt() const { return to<int>(); }
  int64_t toLong() const { return isFloatingPoint() ? to<int64_t>() : integer_; }
  float toFloat() const { return to<float>(); }
  double toDouble() const { return to<double>(); }

  /// Whether `to` would succeed for the elements of `dtype`.
  bool fits(ScalarType dtype) const;
  void check_fits(ScalarType dtype) const;

  template <class T>
    requires std::is_arithmetic_v<T>
  bool equal(T value) const {
    if (std::is_floating_point_v<T> || isFloatingPoint()) {
      return toDouble() == static_cast<double>(value);
    }
    return integer_ == static_cast<int64_t>(value);
  }
  Scalar operator-() const;

 private:
  ScalarType type_;
  union {
    int64_t integer_;
    double real_;
  };
};

std::ostream& operator<<(std::ostream& stream, const Scalar& scalar);

}  // namespace rush
