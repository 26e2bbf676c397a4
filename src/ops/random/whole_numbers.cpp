#include "ops/random/whole_numbers.h"

#include <cmath>
#include <limits>

#include "core/visit_dtype.h"

namespace rush {
namespace {

// A bound beyond the exact numbers might be crossed by a sample that is rounded. As in PyTorch, it
// then moves inwards by the gap between floating-point numbers there.
template <class T>
WholeNumbers safe_from_rounding(WholeNumbers range) {
  const auto rounded = [](int64_t value) {
    return static_cast<long double>(
        static_cast<ComputeType<T>>(T(static_cast<ComputeType<T>>(value))));
  };
  const auto gap_at = [](int64_t value) {
    return std::ldexp(
        1.0L, std::ilogb(static_cast<long double>(value)) + 1 - std::numeric_limits<T>::digits);
  };
  check(std::isfinite(rounded(range.first) - rounded(range.last)),
        "{} cannot hold the numbers from {} to {}", dtype_of<T>(), range.first, range.last);
  const int64_t second = range.first + (range.first < INT64_MAX);
  if (rounded(second) < range.first) {
    range.first = static_cast<int64_t>(rounded(second) + gap_at(second));
  }
  if (rounded(range.last) > range.last) {
    range.last = static_cast<int64_t>(rounded(range.last) - gap_at(range.last)) - 1;
  }
  return range;
}

}  // namespace

WholeNumbers WholeNumbers::exact_in(ScalarType dtype) {
  if (isBarebonesUnsignedType(dtype)) {
    return {0, dtype == kUInt64 ? INT64_MAX : (int64_t{1} << 8 * elementSize(dtype)) - 1};
  }
  return visit_dtype(dtype, []<class T>() -> WholeNumbers {
    using Limits = std::numeric_limits<T>;
    if constexpr (std::is_integral_v<T>) {
      return {Limits::min(), Limits::max()};
    } else {
      return {-(int64_t{1} << Limits::digits), int64_t{1} << Limits::digits};
    }
  });
}

WholeNumbers WholeNumbers::to_draw(ScalarType dtype, int64_t from, std::optional<int64_t> to) {
  check(!to || from < *to, "the range from {} to {} is empty", from, to.value_or(0));
  const WholeNumbers exact = exact_in(dtype);
  WholeNumbers range{from, to ? *to - 1 : exact.last};
  const bool is_exact = range.first >= exact.first && range.last <= exact.last;
  if (!is_exact && isFloatingType(dtype)) {
    range = visit_floating(dtype, [&]<class T>() { return safe_from_rounding<T>(range); });
  }
  check((is_exact || isFloatingType(dtype)) && range.first <= range.last,
        "{} cannot hold the whole numbers from {} to {}", dtype, from, to ? *to - 1 : exact.last);
  return range;
}

}  // namespace rush
