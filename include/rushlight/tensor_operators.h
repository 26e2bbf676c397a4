#pragma once

// C++ operators on tensors. They mean what they do in PyTorch: `/` is true division, `%` has the
// divisor's sign, and a comparison gives a tensor of bools.

#include <rushlight/tensor.h>

namespace rush {

inline Tensor operator-(const Tensor& x) { return x.neg(); }
inline Tensor operator~(const Tensor& x) { return x.bitwise_not(); }

inline Tensor operator+(const Tensor& a, const Tensor& b) { return a.add(b); }
inline Tensor operator+(const Tensor& a, const Scalar& b) { return a.add(b); }
inline Tensor operator+(const Scalar& a, const Tensor& b) { return b.add(a); }
inline Tensor& operator+=(const Tensor& a, const Tensor& b) { return a.add_(b); }
inline Tensor& operator+=(const Tensor& a, const Scalar& b) { return a.add_(b); }

inline Tensor operator-(const Tensor& a, const Tensor& b) { return a.sub(b); }
inline Tensor operator-(const Tensor& a, const Scalar& b) { return a.sub(b); }
Tensor operator-(const Scalar& a, const Tensor& b);
inline Tensor& operator-=(const Tensor& a, const Tensor& b) { return a.sub_(b); }
inline Tensor& operator-=(const Tensor& a, const Scalar& b) { return a.sub_(b); }

inline Tensor operator*(const Tensor& a, const Tensor& b) { return a.mul(b); }
inline Tensor operator*(const Tensor& a, const Scalar& b) { return a.mul(b); }
inline Tensor operator*(const Scalar& a, const Tensor& b) { return b.mul(a); }
inline Tensor& operator*=(const Tensor& a, const Tensor& b) { return a.mul_(b); }
inline Tensor& operator*=(const Tensor& a, const Scalar& b) { return a.mul_(b); }

inline Tensor operator/(const Tensor& a, const Tensor& b) { return a.div(b); }
inline Tensor operator/(const Tensor& a, const Scalar& b) { return a.div(b); }
Tensor operator/(const Scalar& a, const Tensor& b);
inline Tensor& operator/=(const Tensor& a, const Tensor& b) { return a.div_(b); }
inline Tensor& operator/=(const Tensor& a, const Scalar& b) { return a.div_(b); }

inline Tensor operator%(const Tensor& a, const Tensor& b) { return a.remainder(b); }
inline Tensor operator%(const Tensor& a, const Scalar& b) { return a.remainder(b); }
Tensor operator%(const Scalar& a, const Tensor& b);
inline Tensor& operator%=(const Tensor& a, const Tensor& b) { return a.remainder_(b); }
inline Tensor& operator%=(const Tensor& a, const Scalar& b) { return a.remainder_(b); }

inline Tensor operator&(const Tensor& a, const Tensor& b) { return a.bitwise_and(b); }
inline Tensor operator&(const Tensor& a, const Scalar& b) { return a.bitwise_and(b); }
inline Tensor operator&(const Scalar& a, const Tensor& b) { return b.bitwise_and(a); }
inline Tensor& operator&=(const Tensor& a, const Tensor& b) { return a.bitwise_and_(b); }
inline Tensor& operator&=(const Tensor& a, const Scalar& b) { return a.bitwise_and_(b); }

inline Tensor operator|(const Tensor& a, const Tensor& b) { return a.bitwise_or(b); }
inline Tensor operator|(const Tensor& a, const Scalar& b) { return a.bitwise_or(b); }
inline Tensor operator|(const Scalar& a, const Tensor& b) { return b.bitwise_or(a); }
inline Tensor& operator|=(const Tensor& a, const Tensor& b) { return a.bitwise_or_(b); }
inline Tensor& operator|=(const Tensor& a, const Scalar& b) { return a.bitwise_or_(b); }

inline Tensor operator^(const Tensor& a, const Tensor& b) { return a.bitwise_xor(b); }
inline Tensor operator^(const Tensor& a, const Scalar& b) { return a.bitwise_xor(b); }
inline Tensor operator^(const Scalar& a, const Tensor& b) { return b.bitwise_xor(a); }
inline Tensor& operator^=(const Tensor& a, const Tensor& b) { return a.bitwise_xor_(b); }
inline Tensor& operator^=(const Tensor& a, const Scalar& b) { return a.bitwise_xor_(b); }

inline Tensor operator<<(const Tensor& a, const Tensor& b) { return a.bitwise_left_shift(b); }
inline Tensor operator<<(const Tensor& a, const Scalar& b) { return a.bitwise_left_shift(b); }
inline Tensor& operator<<=(const Tensor& a, const Tensor& b) { return a.bitwise_left_shift_(b); }
inline Tensor& operator<<=(const Tensor& a, const Scalar& b) { return a.bitwise_left_shift_(b); }

inline Tensor operator>>(const Tensor& a, const Tensor& b) { return a.bitwise_right_shift(b); }
inline Tensor operator>>(const Tensor& a, const Scalar& b) { return a.bitwise_right_shift(b); }
inline Tensor& operator>>=(const Tensor& a, const Tensor& b) { return a.bitwise_right_shift_(b); }
inline Tensor& operator>>=(const Tensor& a, const Scalar& b) { return a.bitwise_right_shift_(b); }

inline Tensor operator==(const Tensor& a, const Tensor& b) { return a.eq(b); }
inline Tensor operator==(const Tensor& a, const Scalar& b) { return a.eq(b); }
inline Tensor operator==(const Scalar& a, const Tensor& b) { return b.eq(a); }

inline Tensor operator!=(const Tensor& a, const Tensor& b) { return a.ne(b); }
inline Tensor operator!=(const Tensor& a, const Scalar& b) { return a.ne(b); }
inline Tensor operator!=(const Scalar& a, const Tensor& b) { return b.ne(a); }

inline Tensor operator<(const Tensor& a, const Tensor& b) { return a.lt(b); }
inline Tensor operator<(const Tensor& a, const Scalar& b) { return a.lt(b); }
inline Tensor operator<(const Scalar& a, const Tensor& b) { return b.gt(a); }

inline Tensor operator<=(const Tensor& a, const Tensor& b) { return a.le(b); }
inline Tensor operator<=(const Tensor& a, const Scalar& b) { return a.le(b); }
inline Tensor operator<=(const Scalar& a, const Tensor& b) { return b.ge(a); }

inline Tensor operator>(const Tensor& a, const Tensor& b) { return a.gt(b); }
inline Tensor operator>(const Tensor& a, const Scalar& b) { return a.gt(b); }
inline Tensor operator>(const Scalar& a, const Tensor& b) { return b.lt(a); }

inline Tensor operator>=(const Tensor& a, const Tensor& b) { return a.ge(b); }
inline Tensor operator>=(const Tensor& a, const Scalar& b) { return a.ge(b); }
inline Tensor operator>=(const Scalar& a, const Tensor& b) { return b.le(a); }

}  // namespace rush
