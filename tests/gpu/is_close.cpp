#include <cmath>
#include <complex>
#include <sstream>
#include <string>

#include "gpu/matches_cpu.h"

namespace rush::testing {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

Tolerance default_tolerance(ScalarType dtype) {
  switch (toRealValueType(dtype)) {
    case kHalf:
      return {.relative = 1e-3, .absolute = 1e-5};
    case kBFloat16:
      return {.relative = 1.6e-2, .absolute = 1e-5};
    case kFloat:
      return {.relative = 1.3e-6, .absolute = 1e-5};
    case kDouble:
      return {.relative = 1e-7, .absolute = 1e-7};
    default:
      return kExactly;
  }
}

bool agree(double actual, double expected, Tolerance tolerance) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return true;
  return std::isfinite(actual) && std::isfinite(expected) &&
         std::abs(actual - expected) <=
             tolerance.absolute + tolerance.relative * std::abs(expected);
}

bool agree(int64_t actual, int64_t expected, Tolerance) { return actual == expected; }

// Each part may be off by as much as the whole number's size allows.
bool agree(std::complex<double> actual, std::complex<double> expected, Tolerance tolerance) {
  const double size = std::abs(expected);
  if (std::isfinite(size)) tolerance = {.absolute = tolerance.absolute + tolerance.relative * size};
  return agree(actual.real(), expected.real(), tolerance) &&
         agree(actual.imag(), expected.imag(), tolerance);
}

std::string describe_position(int64_t index, IntArrayRef sizes) {
  std::string text;
  for (size_t dim = sizes.size(); dim-- > 0; index /= sizes[dim]) {
    text.insert(0, (dim > 0 ? ", " : "") + std::to_string(index % sizes[dim]));
  }
  return "[" + text + "]";
}

template <class T>
AssertionResult compare_as(ScalarType wide, const Tensor& actual, const Tensor& expected,
                           Tolerance tolerance) {
  const auto plain = [&](const Tensor& tensor) {
    return on_cpu(tensor).detach().resolve_conj().resolve_neg().to(wide).contiguous();
  };
  const Tensor actual_values = plain(actual);
  const Tensor expected_values = plain(expected);
  const auto* got = static_cast<const T*>(actual_values.data_ptr());
  const auto* wanted = static_cast<const T*>(expected_values.data_ptr());

  constexpr int64_t kMostShown = 4;
  int64_t wrong = 0;
  std::ostringstream shown;
  shown.precision(toRealValueType(actual.dtype()) == kDouble ? 17 : 9);
  for (int64_t i = 0, count = actual.numel(); i < count; ++i) {
    if (agree(got[i], wanted[i], tolerance) || ++wrong > kMostShown) continue;
    shown << "\n  at " << describe_position(i, actual.sizes()) << ": " << got[i] << ", expected "
          << wanted[i];
  }
  if (wrong == 0) return AssertionSuccess();
  return AssertionFailure() << wrong << " of " << actual.numel() << " elements of "
                            << describe(IValue(actual)) << " differ" << shown.str();
}

}  // namespace

AssertionResult is_close(const Tensor& actual, const Tensor& expected,
                         std::optional<Tolerance> given) {
  if (!actual.defined() && !expected.defined()) return AssertionSuccess();
  if (actual.defined() != expected.defined() || actual.dtype() != expected.dtype() ||
      actual.sizes() != expected.sizes()) {
    return AssertionFailure() << "got " << describe(IValue(actual)) << ", expected "
                              << describe(IValue(expected));
  }
  if (actual.is_quantized()) {
    return is_close(on_cpu(actual).dequantize(), on_cpu(expected).dequantize(), given);
  }
  const Tolerance tolerance = given.value_or(default_tolerance(actual.dtype()));
  if (actual.is_complex()) {
    return compare_as<std::complex<double>>(kComplexDouble, actual, expected, tolerance);
  }
  if (actual.is_floating_point()) return compare_as<double>(kDouble, actual, expected, tolerance);
  return compare_as<int64_t>(kLong, actual, expected, tolerance);
}

}  // namespace rush::testing
