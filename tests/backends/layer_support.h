#pragma once

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <rushlight/from_data.h>
#include <rushlight/functions.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/shape.h"
#include "product_support.h"

namespace rush::cpu::testing {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

using Doubles = std::vector<double>;

/// Mostly float32, which has the most paths.
inline ScalarType draw_floating_dtype() {
  return *rc::gen::element(kFloat, kFloat, kFloat, kFloat, kDouble, kHalf, kBFloat16);
}

/// Contiguous, from -1 to 1.
inline Tensor noise_tensor(IntArrayRef sizes, uint64_t seed, ScalarType dtype = kFloat) {
  return tensor(noise<double>(checked_numel(sizes), seed), dtype).view(sizes);
}
inline Tensor draw_tensor(IntArrayRef sizes, ScalarType dtype) {
  return noise_tensor(sizes, *rc::gen::noShrink(rc::gen::arbitrary<uint64_t>()), dtype);
}

/// The same values, laid out as if the two dimensions were swapped.
inline Tensor with_swapped_layout(const Tensor& values, int64_t a, int64_t b) {
  return values.transpose(a, b).contiguous().transpose(a, b);
}

/// The same images, contiguous, channels-last or neither.
inline Tensor draw_layout(const Tensor& images) {
  const int64_t layout = draw(0, 4);
  if (layout == 0) return with_swapped_layout(images, 2, 3);
  return layout % 2 == 0 ? images : images.contiguous(MemoryFormat::ChannelsLast);
}

inline Doubles doubles(const Tensor& values) {
  const Tensor dense = values.to(kDouble).contiguous();
  return {dense.data_ptr<double>(), dense.data_ptr<double>() + dense.numel()};
}

/// Empty if each element is within `roundings` of float32 (or float64) and one of a half type,
/// relative to `floor` plus its own magnitude. Otherwise it describes the first that is not.
inline std::string mismatch(const Tensor& actual, const Doubles& expected, double roundings,
                            double floor = 1) {
  const ScalarType dtype = actual.dtype();
  const double storing = dtype == kHalf ? 0x1p-11 : dtype == kBFloat16 ? 0x1p-8 : 0;
  const double relative = roundings * (dtype == kDouble ? 0x1p-53 : 0x1p-24) + storing;
  const Doubles values = doubles(actual);
  if (values.size() != expected.size()) return format_message("sizes are {}", actual.sizes());
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] == expected[i] || (std::isnan(values[i]) && std::isnan(expected[i]))) continue;
    const double limit = relative * (floor + std::abs(expected[i]));
    if (std::isfinite(limit) && std::abs(values[i] - expected[i]) <= limit) continue;
    return format_message("element {} of {} is {}, not {}", i, actual.sizes(), values[i],
                          expected[i]);
  }
  return "";
}

}  // namespace rush::cpu::testing
