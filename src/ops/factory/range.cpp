// Evenly spaced numbers.

#include <cmath>
#include <limits>

#include <rushlight/ops/arange.h>

#include "core/check.h"
#include "core/tensor_spec.h"

namespace rush {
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

}  // namespace

namespace rules {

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
  check(steps >= 0, "the number of steps must not be negative, but got {}", steps);
  check(options.dtype() != kBool || steps <= 1, "a range cannot be of dtype bool");
  if (steps > 0) start.check_fits(options.dtype());
  if (steps > 1) end.check_fits(options.dtype());
  return TensorSpec::contiguous({steps}, options.dtype());
}

}  // namespace rules

namespace composite {

Tensor arange(const Scalar& end, TensorOptions options) { return rush::arange(0, end, 1, options); }

Tensor arange(const Scalar& start, const Scalar& end, TensorOptions options) {
  return rush::arange(start, end, 1, options);
}

}  // namespace composite
}  // namespace rush
