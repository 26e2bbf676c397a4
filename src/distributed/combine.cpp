#include "distributed/combine.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/visit_dtype.h"

namespace rush::distributed::detail {
namespace {

using enum ReduceOp;
using Parts = std::span<const std::byte* const>;

// The totals of a block stay in L1 while the parts pass by.
constexpr int64_t kBlock = 512;

template <class T, class Total, class Step>
void fold(Parts parts, std::byte* out, int64_t count, bool averages, Step step) {
  Total totals[kBlock];
  for (int64_t first = 0; first < count; first += kBlock) {
    const int64_t length = std::min(kBlock, count - first);
    const T* values = reinterpret_cast<const T*>(parts[0]) + first;
    for (int64_t i = 0; i < length; ++i) totals[i] = static_cast<Total>(values[i]);
    for (const std::byte* part : parts.subspan(1)) {
      values = reinterpret_cast<const T*>(part) + first;
      for (int64_t i = 0; i < length; ++i)
        totals[i] = static_cast<Total>(step(totals[i], static_cast<Total>(values[i])));
    }
    if constexpr (!std::is_integral_v<T>) {
      const Total divisor(static_cast<float>(parts.size()));
      for (int64_t i = 0; averages && i < length; ++i) totals[i] = totals[i] / divisor;
    }
    T* const results = reinterpret_cast<T*>(out) + first;
    for (int64_t i = 0; i < length; ++i) results[i] = static_cast<T>(totals[i]);
  }
}

// A NaN wins, on either side.
constexpr auto kSmaller = [](auto a, auto b) { return b < a || std::isnan(b) ? b : a; };
constexpr auto kLarger = [](auto a, auto b) { return b > a || std::isnan(b) ? b : a; };

template <class T>
void combine_integers(Parts parts, std::byte* out, int64_t count, ReduceOp op) {
  // Unsigned arithmetic wraps, and that of short types would be done in `int`.
  using Wrapping = std::common_type_t<std::make_unsigned_t<T>, unsigned>;
  if (op == SUM) return fold<T, Wrapping>(parts, out, count, false, std::plus());
  if (op == PRODUCT) return fold<T, Wrapping>(parts, out, count, false, std::multiplies());
  if (op == MIN) return fold<T, T>(parts, out, count, false, kSmaller);
  if (op == MAX) return fold<T, T>(parts, out, count, false, kLarger);
  if (op == BAND) return fold<T, T>(parts, out, count, false, std::bit_and());
  if (op == BOR) return fold<T, T>(parts, out, count, false, std::bit_or());
  fold<T, T>(parts, out, count, false, std::bit_xor());
}

template <class T>
void combine_reals(Parts parts, std::byte* out, int64_t count, ReduceOp op) {
  using Total = std::conditional_t<std::is_same_v<T, double>, double, float>;
  if (op == MIN) return fold<T, Total>(parts, out, count, false, kSmaller);
  if (op == MAX) return fold<T, Total>(parts, out, count, false, kLarger);
  if (op == PRODUCT) return fold<T, Total>(parts, out, count, false, std::multiplies());
  fold<T, Total>(parts, out, count, op == AVG, std::plus());
}

}  // namespace

const char* name_of(ReduceOp op) {
  constexpr const char* kNames[] = {"SUM", "AVG", "PRODUCT", "MIN", "MAX", "BAND", "BOR", "BXOR"};
  return kNames[static_cast<size_t>(op)];
}

void check_reducible(ScalarType dtype, ReduceOp op) {
  const bool is_integer = isIntegralType(dtype, /*include_bool=*/true);
  const bool is_bitwise = op == BAND || op == BOR || op == BXOR;
  const bool suits_complex = op == SUM || op == AVG || (op == PRODUCT && dtype != kComplexHalf);
  check<TypeError>(is_integer ? op != AVG : !is_bitwise && (!isComplexType(dtype) || suits_complex),
                   "{} cannot combine {} tensors. Use another operation or dtype.", name_of(op),
                   dtype);
}

void combine(Parts parts, std::byte* out, int64_t count, ScalarType dtype, ReduceOp op) {
  if (dtype == kBool) {
    return combine(parts, out, count, kByte, op == SUM ? MAX : op);
  }
  if (isComplexType(dtype) && op == PRODUCT) {
    return visit_complex(
        dtype, [&]<class T>() { fold<T, T>(parts, out, count, false, std::multiplies()); });
  }
  if (isComplexType(dtype)) return combine(parts, out, 2 * count, toRealValueType(dtype), op);
  visit_any_dtype(dtype, [&]<class T>() {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      combine_integers<T>(parts, out, count, op);
    } else if constexpr (!std::is_integral_v<T> && !isComplexType(dtype_of<T>())) {
      combine_reals<T>(parts, out, count, op);
    }
  });
}

}  // namespace rush::distributed::detail
