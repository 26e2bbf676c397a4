#include "backends/cpu/cast.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "core/visit_dtype.h"

namespace rush::cpu {
namespace {

// Bools are read as bytes: a file or a reinterpreting view may hold other values than 0 and 1.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

// C++ leaves NaN and values out of range undefined. This gives what PyTorch gives on x86.
template <class Integer, class Real>
Integer truncate(Real value) {
  using Wide =
      std::conditional_t<sizeof(Integer) == 8 || std::is_unsigned_v<Integer>, int64_t, int>;
  constexpr auto kLowest = static_cast<Real>(std::numeric_limits<Wide>::min());
  return static_cast<Integer>(static_cast<Wide>(std::abs(value) < -kLowest ? value : kLowest));
}

template <class From, class To>
To cast(Stored<From> stored) {
  // Unlike a comparison, a minimum leaves the compiler nothing to branch on.
  if constexpr (std::is_same_v<From, bool>) stored = std::min<uint8_t>(stored, 1);
  const Stored<ComputeType<From>> value = stored;
  if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
    return truncate<To>(value);
  } else {
    return static_cast<To>(static_cast<ComputeType<To>>(value));
  }
}

template <class From, class To>
void cast_elements(const void* source, int64_t source_stride, void* target, int64_t target_stride,
                   int64_t count) {
  const auto* __restrict from = static_cast<const Stored<From>*>(source);
  auto* __restrict to = static_cast<To*>(target);
  // The compiler vectorises the first loop. Rows of half types have loops of their own.
  if (!std::is_class_v<From> && !std::is_class_v<To> && source_stride == 1 && target_stride == 1) {
    for (int64_t i = 0; i < count; ++i) to[i] = cast<From, To>(from[i]);
  } else {
    for (int64_t i = 0; i < count; ++i) {
      to[i * target_stride] = cast<From, To>(from[i * source_stride]);
    }
  }
}

}  // namespace

CastLoop cast_loop(ScalarType from, ScalarType to) {
  return visit_dtype(from, [&]<class From>() {
    return visit_dtype(to, []<class To>() -> CastLoop {
      if constexpr (std::is_same_v<From, To>) {
        return nullptr;
      } else {
        return cast_elements<From, To>;
      }
    });
  });
}

}  // namespace rush::cpu
