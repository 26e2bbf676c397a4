#include <algorithm>
#include <cmath>
#include <limits>

#include "core/check.h"
#include "core/tensor_spec.h"

namespace rush::rules {
namespace {

constexpr const char* kTooLong = "the range from {} to {} in steps of {} has too many elements";

// Exact, even where doubles cannot tell the bounds apart.
int64_t count_steps(int64_t start, int64_t end, int64_t step) {
  if (start == end) return 0;
  const auto distance = [](uint64_t from, uint64_t to) { return to - from; };
  const uint64_t span = step > 0 ? distance(start, end) : distance(end, start);
  const uint64_t count = (span - 1) / (step > 0 ? distance(0, step) : distance(step, 0)) + 1;
  check(count <= std::numeric_limits<int64_t>::max(), kTooLong, start, end, step);
  return static_cast<int64_t>(count);
}

int64_t count_steps(double start, double end, double step) {
  const double count = std::ceil((end - start) / step);
  check(count < 0x1p63, kTooLong, start, end, step);
  return static_cast<int64_t>(count);
}

template <class Number>
int64_t range_length(Number start, Number end, Number step) {
  check(step > 0 || step < 0, "the step must be a number other than 0, but got {}", step);
  check(std::isfinite(start) && std::isfinite(end), "the range from {} to {} is not finite", start,
        end);
  check(step > 0 ? start <= end : start >= end, "steps of {} do not lead from {} to {}", step,
        start, end);
  return count_steps(start, end, step);
}

// How many elements (i, j) of a matrix have j - i <= offset.
__int128 count_lower(int64_t rows, int64_t columns, __int128 offset) {
  // Row i has i + offset + 1 of them, but at least none and at most all.
  const auto rows_with_at_most = [&](int64_t count) {
    return std::clamp<__int128>(count - offset, 0, rows);
  };
  const __int128 empty = rows_with_at_most(0);
  const __int128 partial = rows_with_at_most(columns) - empty;
  return partial * (empty + offset + 1) + partial * (partial - 1) / 2 +
         (rows - empty - partial) * columns;
}

TensorSpec index_pairs(int64_t rows, int64_t columns, __int128 count, TensorOptions options) {
  const ScalarType dtype = options.dtype_opt().value_or(kLong);
  check<NotImplementedError>(dtype == kInt || dtype == kLong,
                             "indices must be int32 or int64, but got {}", dtype);
  check(count <= std::numeric_limits<int64_t>::max(),
        "the triangle of a {} by {} matrix has too many elements", rows, columns);
  return TensorSpec::contiguous({2, static_cast<int64_t>(count)}, dtype);
}

ScalarType spaced_dtype(const Scalar& start, const Scalar& end, TensorOptions options) {
  if (!start.isComplex() && !end.isComplex()) return options.dtype();
  const ScalarType dtype = options.dtype_opt().value_or(kComplexFloat);
  check(isComplexType(dtype), "a range from {} to {} needs a complex dtype, but got {}", start, end,
        dtype);
  return dtype;
}

void check_matrix(int64_t rows, int64_t columns) {
  check(rows >= 0 && columns >= 0, "sizes must not be negative, but got {} rows and {} columns",
        rows, columns);
}

}  // namespace

TensorSpec empty(IntArrayRef size, TensorOptions options,
                 std::optional<MemoryFormat> memory_format) {
  if (!memory_format) return TensorSpec::contiguous(size, options.dtype());
  return TensorSpec::in_format(size, options.dtype(), *memory_format);
}

TensorSpec empty_strided(IntArrayRef size, IntArrayRef stride, TensorOptions options) {
  return {size, stride, options.dtype()};
}

TensorSpec arange(const Scalar& start, const Scalar& end, const Scalar& step,
                  TensorOptions options) {
  const bool whole = start.isIntegral(true) && end.isIntegral(true) && step.isIntegral(true);
  const ScalarType dtype = options.dtype_opt().value_or(whole ? kLong : kFloat);
  check(dtype != kBool, "a range cannot be of dtype bool");
  const int64_t length = whole ? range_length(start.toLong(), end.toLong(), step.toLong())
                               : range_length(start.toDouble(), end.toDouble(), step.toDouble());
  return TensorSpec::contiguous({length}, dtype);
}

TensorSpec linspace(const Scalar& start, const Scalar& end, int64_t steps, TensorOptions options) {
  const ScalarType dtype = spaced_dtype(start, end, options);
  check(steps >= 0, "the number of steps must not be negative, but got {}", steps);
  check(dtype != kBool || steps <= 1, "a range cannot be of dtype bool");
  if (steps > 0) start.check_fits(dtype);
  if (steps > 1) end.check_fits(dtype);
  return TensorSpec::contiguous({steps}, dtype);
}

TensorSpec tril_indices(int64_t row, int64_t col, int64_t offset, TensorOptions options) {
  check_matrix(row, col);
  return index_pairs(row, col, count_lower(row, col, offset), options);
}

TensorSpec triu_indices(int64_t row, int64_t col, int64_t offset, TensorOptions options) {
  check_matrix(row, col);
  // It is the lower triangle of the transpose.
  return index_pairs(row, col, count_lower(col, row, -__int128{offset}), options);
}

}  // namespace rush::rules
