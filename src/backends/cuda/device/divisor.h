#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

namespace rush::cuda_backend {

/// Divides by a number that the host knows, with a multiplication and a shift: a GPU has no
/// division instruction. `Index` is `int32_t` or `int64_t`. Dividends are not negative.
template <class Index>
class Divisor {
 public:
  struct Result {
    Index quotient;
    Index remainder;
  };

  Divisor() = default;
  /// `value` is positive.
  explicit Divisor(int64_t value)
      : value_(static_cast<Index>(value)),
        shift_(static_cast<int>(std::bit_width(static_cast<Unsigned>(value - 1)))) {
    const auto excess = (Wide{1} << shift_) - static_cast<Wide>(value);
    factor_ = static_cast<Unsigned>((excess << kBits) / static_cast<Wide>(value) + 1);
  }

  constexpr Index value() const { return value_; }

  constexpr Index quotient(Index dividend) const {
    // The whole factor is 2^kBits + factor_. The sum cannot overflow, as the sign bit is clear.
    const auto bits = static_cast<Unsigned>(dividend);
    const auto high = static_cast<Unsigned>(static_cast<Wide>(bits) * factor_ >> kBits);
    return static_cast<Index>((high + bits) >> shift_);
  }

  constexpr Result divide(Index dividend) const {
    const Index whole = quotient(dividend);
    return {whole, dividend - whole * value_};
  }

 private:
  static constexpr int kBits = 8 * sizeof(Index);
  using Unsigned = std::make_unsigned_t<Index>;
  using Wide = std::conditional_t<kBits == 32, uint64_t, __uint128_t>;

  Index value_ = 1;
  Unsigned factor_ = 1;
  int shift_ = 0;
};

}  // namespace rush::cuda_backend
