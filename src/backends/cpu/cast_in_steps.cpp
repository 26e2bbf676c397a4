#include "backends/cpu/cast_in_steps.h"

#include <algorithm>
#include <array>
#include <bit>

#include "backends/cpu/copy.h"
#include "core/dtype_set.h"
#include "core/visit_dtype.h"

namespace rush::cpu {
namespace {

constexpr int64_t kChunk = 256;

TypedRow from_element(TypedRow row, int64_t index) {
  return {row.data + index * row.stride * static_cast<int64_t>(elementSize(row.dtype)), row.dtype,
          row.stride};
}

TypedRow part_of(TypedRow numbers, int part) {
  const ScalarType dtype = toRealValueType(numbers.dtype);
  return {numbers.data + part * elementSize(dtype), dtype, 2 * numbers.stride};
}

template <class From, class To, class Convert>
void convert(TypedRow source, TypedRow target, int64_t count, Convert function) {
  const auto* from = reinterpret_cast<const From*>(source.data);
  auto* to = reinterpret_cast<To*>(target.data);
  for (int64_t i = 0; i < count; ++i) to[i * target.stride] = function(from[i * source.stride]);
}

template <class From, class To>
void convert(TypedRow source, TypedRow target, int64_t count) {
  convert<From, To>(source, target, count, [](From value) { return static_cast<To>(value); });
}

void cast_through(ScalarType middle, TypedRow source, TypedRow target, int64_t count) {
  AnyElement buffer[kChunk];
  const TypedRow staged{buffer[0].bytes, middle, 1};
  for (int64_t done = 0; done < count; done += kChunk) {
    const int64_t length = std::min(kChunk, count - done);
    cast_in_steps(from_element(source, done), staged, length);
    cast_in_steps(staged, from_element(target, done), length);
  }
}

void cast_to_complex(TypedRow source, TypedRow target, int64_t count) {
  AnyElement zero;
  const bool is_complex = isComplexType(source.dtype);
  const TypedRow zeros{zero.bytes, toRealValueType(target.dtype), 0};
  cast_in_steps(is_complex ? part_of(source, 0) : source, part_of(target, 0), count);
  cast_in_steps(is_complex ? part_of(source, 1) : zeros, part_of(target, 1), count);
}

void cast_from_complex(TypedRow source, TypedRow target, int64_t count) {
  if (target.dtype != kBool) return cast_in_steps(part_of(source, 0), target, count);
  if (source.dtype != kComplexDouble) return cast_through(kComplexDouble, source, target, count);
  convert<Complex<double>, bool>(source, target, count,
                                 [](Complex<double> z) { return z.real() != 0 || z.imag() != 0; });
}

template <class Float8>
void widen_float8(TypedRow source, TypedRow target, int64_t count) {
  static const auto kValues = [] {
    std::array<float, 256> values{};
    for (size_t code = 0; code < values.size(); ++code) {
      values[code] = static_cast<float>(std::bit_cast<Float8>(static_cast<uint8_t>(code)));
    }
    return values;
  }();
  convert<uint8_t, float>(source, target, count, [](uint8_t code) { return kValues[code]; });
}

void cast_float8(TypedRow source, TypedRow target, int64_t count) {
  if (target.dtype == kFloat) {
    visit_float8(source.dtype, [&]<class T>() { widen_float8<T>(source, target, count); });
  } else if (source.dtype == kFloat) {
    visit_float8(target.dtype, [&]<class T>() { convert<float, T>(source, target, count); });
  } else {
    cast_through(kFloat, source, target, count);
  }
}

TypedRow as_signed(TypedRow row) {
  row.dtype = row.dtype == kUInt16 ? kShort : row.dtype == kUInt32 ? kInt : kLong;
  return row;
}

void cast_from_unsigned(TypedRow source, TypedRow target, int64_t count) {
  if (source.dtype != kUInt64) {
    if (target.dtype != kLong) return cast_through(kLong, source, target, count);
    if (source.dtype == kUInt16) return convert<uint16_t, int64_t>(source, target, count);
    return convert<uint32_t, int64_t>(source, target, count);
  }
  if (!isFloatingType(target.dtype)) return cast_in_steps(as_signed(source), target, count);
  if (target.dtype == kDouble) return convert<uint64_t, double>(source, target, count);
  if (target.dtype == kFloat) return convert<uint64_t, float>(source, target, count);
  cast_through(kFloat, source, target, count);
}

// Beyond the range, C++ leaves the result undefined. This gives what x86 gives for an int64.
uint64_t truncate_to_unsigned(double value) {
  if (value >= 0 && value < 0x1p64) return static_cast<uint64_t>(value);
  return static_cast<uint64_t>(value > -0x1p63 && value < 0 ? static_cast<int64_t>(value)
                                                            : INT64_MIN);
}

void cast_to_unsigned(TypedRow source, TypedRow target, int64_t count) {
  if (!isFloatingType(source.dtype)) return cast_in_steps(source, as_signed(target), count);
  if (target.dtype != kUInt64) return cast_through(kLong, source, target, count);
  if (source.dtype != kDouble) return cast_through(kDouble, source, target, count);
  convert<double, uint64_t>(source, target, count, truncate_to_unsigned);
}

}  // namespace

void cast_in_steps(TypedRow source, TypedRow target, int64_t count) {
  const ScalarType from = source.dtype;
  const ScalarType to = target.dtype;
  if (from == to || (is_ordinary(from) && is_ordinary(to))) {
    return copy_tile({source.data, from, 0, source.stride}, {target.data, to, 0, target.stride},
                     {1, count});
  }
  if (isQIntType(from) || isQIntType(to)) fail_unsupported_dtype(isQIntType(from) ? from : to);
  if (isComplexType(to)) return cast_to_complex(source, target, count);
  if (isComplexType(from)) return cast_from_complex(source, target, count);
  if (isFloat8Type(from) || isFloat8Type(to)) return cast_float8(source, target, count);
  if (isBarebonesUnsignedType(from)) return cast_from_unsigned(source, target, count);
  cast_to_unsigned(source, target, count);
}

}  // namespace rush::cpu
