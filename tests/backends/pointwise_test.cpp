#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>

#include <rushlight/ops/gelu.h>
#include <rushlight/ops/silu.h>
#include <rushlight/ops/where.h>
#include <rushlight/tensor_operators.h>

#include "backends/strided_support.h"

namespace rush::testing {
namespace {

using Values = std::vector<double>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

Tensor whole_storage(const Tensor& view) {
  return view.as_strided({span_of(view.sizes(), view.strides())}, {1});
}

TEST(Copy, AgreesWithIndexingAndLeavesGapsAlone) {
  EXPECT_TRUE(rc::check([] {
    const Tensor target = pick_tensor(pick_sizes(), pick_dtype());
    const Tensor source = pick_operand(target.sizes(), pick(0, 1) ? target.dtype() : pick_dtype());
    Values expected = values_of(whole_storage(target));
    const Values values = values_of(source.expand(target.sizes()));
    size_t next = 0;
    for (const int64_t offset : offsets_of(target.sizes(), target.strides())) {
      expected[offset] = stored_as(target.dtype(), values[next++]);
    }
    target.copy_(source);
    RC_ASSERT(first_difference(values_of(whole_storage(target)), expected) == -1);
  }));
}

TEST(Copy, TransposesEveryElementSizeAroundTheSquareSize) {
  for (const ScalarType dtype : {kByte, kShort, kFloat, kDouble}) {
    for (const int64_t rows : {1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 67}) {
      for (const int64_t columns : {2, 5, 8, 16, 17, 35}) {
        Values values(rows * columns);
        for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(i % 251);
        const Tensor source = tensor_of(values, dtype).view({columns, rows}).t();
        ASSERT_EQ(values_of(source.contiguous()), values_of(source)) << rows << " x " << columns;
      }
    }
  }
}

TEST(Copy, RefusesMemoryThatWouldBeOverwrittenBeforeItIsRead) {
  const Tensor x = tensor_of({0, 1, 2, 3}, kFloat);
  EXPECT_THROW(x.narrow(0, 1, 3).copy_(x.narrow(0, 0, 3)), Error);
  EXPECT_THROW(x.narrow(0, 0, 1).expand({4}).copy_(x.clone()), Error);
  EXPECT_EQ(values_of(x.copy_(x)), (Values{0, 1, 2, 3}));
  EXPECT_EQ(values_of(x.fill_(x.select(0, 2))), Values(4, 2));
  EXPECT_THROW(x.to(kByte).fill_(256), Error);
}

template <class T>
void expect_scalar_conversions() {
  // Every pattern, and floats below, at and above the midpoint to the next.
  Values exact;
  Values between;
  for (uint32_t bits = 0; bits < 0x10000; ++bits) {
    exact.push_back(T::from_bits(bits));
    const double gap = T::from_bits(bits + 1) - exact.back();
    between.push_back(static_cast<float>(exact.back() + gap * (0.499 + 0.001 * (bits % 3))));
  }
  between.insert(between.end(), {65519, 65520, 3.4e38f, kInfinity, -kInfinity, 1e-45f, kNaN});
  EXPECT_EQ(first_difference(values_of(tensor_of(exact, dtype_of<T>()).to(kFloat)), exact), -1);
  EXPECT_EQ(first_difference(values_of(tensor_of(between, kFloat).to(dtype_of<T>())),
                             values_of(tensor_of(between, dtype_of<T>()))),
            -1);
}

TEST(Copy, VectorsConvertHalfTypesAsScalarsDo) {
  expect_scalar_conversions<Half>();
  expect_scalar_conversions<BFloat16>();
}

TEST(Pointwise, AgreesWithIndexingForAnyLayoutsAndDtypes) {
  EXPECT_TRUE(rc::check([] {
    const DimVector sizes = pick_sizes();
    const Tensor mask = pick_operand(sizes, kBool);
    const Tensor a = pick_operand(sizes, pick_dtype());
    const Tensor b = pick_operand(sizes, pick(0, 1) ? a.dtype() : pick_dtype());
    const Tensor sum = a + b;
    const Values masks = values_of(mask.expand(sizes));
    const Values left = values_of(a.expand(sizes));
    const Values right = values_of(b.expand(sizes));
    Values sums, less, chosen;
    for (size_t i = 0; i < left.size(); ++i) {
      sums.push_back(sum.dtype() == kBool ? std::max(left[i], right[i]) : left[i] + right[i]);
      less.push_back(left[i] < right[i]);
      chosen.push_back(masks[i] != 0 ? left[i] : right[i]);
    }
    RC_ASSERT(first_difference(values_of(sum.expand(sizes)), sums) == -1);
    RC_ASSERT(first_difference(values_of((a < b).expand(sizes)), less) == -1);
    RC_ASSERT(first_difference(values_of(where(mask, a, b).expand(sizes)), chosen) == -1);
  }));
}

TEST(Pointwise, WritesInPlaceThroughAnyLayoutAndLeavesGapsAlone) {
  EXPECT_TRUE(rc::check([] {
    const Tensor x = pick_tensor(pick_sizes(), pick_dtype());
    const Tensor factor = pick_operand(x.sizes(), x.dtype());
    Values expected = values_of(whole_storage(x));
    const Values factors = values_of(factor.expand(x.sizes()));
    size_t next = 0;
    for (const int64_t offset : offsets_of(x.sizes(), x.strides()))
      expected[offset] *= factors[next++];
    x *= factor;
    RC_ASSERT(first_difference(values_of(whole_storage(x)), expected) == -1);
  }));
}

TEST(Pointwise, StopsAtTheEndOfRowsAroundTheVectorWidth) {
  for (const ScalarType dtype : {kFloat, kHalf, kInt, kByte}) {
    for (int64_t count = 0; count <= 67; ++count) {
      const Tensor guarded = tensor_of(Values(count + 2, 5), dtype);
      guarded.narrow(0, 1, count) += tensor_of(Values(count, 2), dtype);
      Values expected(count + 2, 7);
      expected.front() = expected.back() = 5;
      ASSERT_EQ(values_of(guarded), expected);
    }
  }
}

TEST(Pointwise, HalfTypesRoundOperandsButNotFactors) {
  const Tensor tenth = tensor_of({0.1}, kHalf);
  EXPECT_EQ(values_of(tenth == 0.1), Values{1});
  EXPECT_EQ(values_of(tenth * 1e5), Values{10000});
}

TEST(Integers, TheSmallestOverMinusOneWraps) {
  for (const ScalarType dtype : {kChar, kInt, kLong}) {
    const double smallest = -std::ldexp(1, static_cast<int>(elementSize(dtype)) * 8 - 1);
    const Tensor x = tensor_of({smallest}, dtype);
    EXPECT_EQ(values_of(x.div(-1, "trunc")), Values{smallest});
    EXPECT_EQ(values_of(x.floor_divide(-1)), Values{smallest});
    EXPECT_EQ(values_of(x.abs()), Values{smallest});
    EXPECT_EQ(values_of(x - 1 + 1), Values{smallest});
    EXPECT_EQ(values_of(x % -1), Values{0});
    EXPECT_EQ(values_of(x.fmod(-1)), Values{0});
  }
}

TEST(Integers, DivisionByZeroIsAnErrorOnAnyThread) {
  for (const ScalarType dtype : {kByte, kShort, kInt, kLong}) {
    Values divisors(40000, 1);
    divisors.back() = 0;
    const Tensor x = tensor_of(divisors, dtype);
    EXPECT_THROW(x.div(x, "trunc"), Error);
    EXPECT_THROW(x.floor_divide(x), Error);
    EXPECT_THROW(x % x, Error);
    EXPECT_THROW(x.fmod(0), Error);
  }
}

TEST(Integers, ShiftsPastTheWidthShiftEveryBitOut) {
  const Tensor counts = tensor_of({1, 7, 8, 32, 64, -1}, kChar);
  EXPECT_EQ(values_of(tensor_of({-3}, kChar) << counts), (Values{-6, -128, 0, 0, 0, 0}));
  EXPECT_EQ(values_of(tensor_of({-3}, kChar) >> counts), (Values{-2, -1, -1, -1, -1, -1}));
}

// Floats of every magnitude, many of ordinary size, and the special ones.
const Values& test_floats() {
  static const Values values = [] {
    Values all{0.0, -0.0, 1, -1, kInfinity, -kInfinity, kNaN, 0x1p-149, 88.7f, 89.3f, -103.5};
    for (uint64_t bits = 1; bits < uint64_t{1} << 32; bits += 400'009) {
      all.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
    }
    for (int i = -4000; i <= 4000; ++i) all.push_back(static_cast<float>(i * std::abs(i) * 1.1e-6));
    return all;
  }();
  return values;
}

// In units of the last place of `expected`, or of `floor` if that is larger.
double ulps_between(double actual, double expected, double floor = 0) {
  const auto rounded = static_cast<float>(expected);
  if (std::isnan(expected)) return std::isnan(actual) ? 0 : kInfinity;
  if (std::isinf(rounded)) return actual == rounded ? 0 : kInfinity;
  if (!std::isfinite(actual)) return kInfinity;
  if (expected == 0 && std::signbit(actual) != std::signbit(expected)) return kInfinity;
  const int exponent = std::ilogb(std::max({std::abs(expected), floor, 0x1p-126}));
  return std::abs(actual - expected) / std::ldexp(1, exponent - 23);
}

void expect_within(double ulps, const Tensor& results, double (*exact)(double), double floor = 0) {
  const Values actual = values_of(results);
  for (size_t i = 0; i < actual.size(); ++i) {
    const double x = test_floats()[i];
    ASSERT_LE(ulps_between(actual[i], exact(x), floor), ulps) << "at " << x << ": " << actual[i];
  }
}

TEST(VectorMath, ElementaryFunctionsAreWithinTheirStatedUlps) {
  const struct {
    const char* name;
    Tensor (Tensor::*function)() const;
    double (*exact)(double);
    double ulps;
  } cases[] = {
      {"exp", &Tensor::exp, std::exp, 3},       {"expm1", &Tensor::expm1, std::expm1, 3},
      {"exp2", &Tensor::exp2, std::exp2, 3},    {"log", &Tensor::log, std::log, 2},
      {"log1p", &Tensor::log1p, std::log1p, 3}, {"log2", &Tensor::log2, std::log2, 1},
      {"log10", &Tensor::log10, std::log10, 1}, {"tanh", &Tensor::tanh, std::tanh, 3},
      {"erf", &Tensor::erf, std::erf, 2},       {"erfc", &Tensor::erfc, std::erfc, 6},
      {"sin", &Tensor::sin, std::sin, 4},       {"cos", &Tensor::cos, std::cos, 4},
      {"tan", &Tensor::tan, std::tan, 6},       {"asin", &Tensor::asin, std::asin, 4},
      {"acos", &Tensor::acos, std::acos, 4},    {"atan", &Tensor::atan, std::atan, 3},
      {"sinh", &Tensor::sinh, std::sinh, 4},    {"cosh", &Tensor::cosh, std::cosh, 4},
      {"asinh", &Tensor::asinh, std::asinh, 4}, {"acosh", &Tensor::acosh, std::acosh, 4},
      {"atanh", &Tensor::atanh, std::atanh, 4},
  };
  const Tensor x = tensor_of(test_floats(), kFloat);
  for (const auto& each : cases) {
    SCOPED_TRACE(each.name);
    expect_within(each.ulps, (x.*each.function)(), each.exact);
  }
}

TEST(VectorMath, ActivationsAreWithinTheirStatedErrors) {
  const Tensor x = tensor_of(test_floats(), kFloat);
  expect_within(4, x.sigmoid(), [](double v) { return 1 / (1 + std::exp(-v)); }, 1e-31);
  expect_within(4, silu(x), [](double v) { return v / (1 + std::exp(-v)); }, 1e-29);
  // As in PyTorch, either infinity gives NaN.
  const auto exact = [](double v) {
    return std::isinf(v) ? kNaN : v * std::erfc(-v / std::sqrt(2)) / 2;
  };
  expect_within(3, gelu(x), exact, 1);
  const auto approximate = [](double v) {
    return v * (1 + std::tanh(std::sqrt(2 / M_PI) * (v + 0.044715 * v * v * v))) / 2;
  };
  expect_within(3, gelu(x, "tanh"), approximate, 1);
}

TEST(VectorMath, FunctionsOfTwoArgumentsHaveTheStandardSpecialCases) {
  Values some{0.0, 0x1p-140, 1e-20f, 0.3f, 0.5, 0.9999f, 1,         1.0001f, 2,
              2.5, 3,        17,     127,  9e4, 1e30f,   kInfinity, kNaN};
  for (size_t i = some.size(); i-- > 0;) some.push_back(-some[i]);
  const Tensor row = tensor_of(some, kFloat);
  const Values powers = values_of(row.unsqueeze(1).pow(row));
  const Values angles = values_of(row.unsqueeze(1).atan2(row));
  size_t i = 0;
  for (const double a : some) {
    for (const double b : some) {
      ASSERT_LE(ulps_between(powers[i], std::pow(a, b)), 1) << a << " to the " << b;
      ASSERT_LE(ulps_between(angles[i++], std::atan2(a, b)), 3) << a << " over " << b;
    }
  }
}

TEST(VectorMath, ExactPowersAndTheirLogarithmsAreExact) {
  const Values whole{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
  const Tensor n = tensor_of(whole, kFloat);
  const Tensor tens = tensor_of({10}, kFloat).pow(n);
  EXPECT_EQ(values_of(tens), (Values{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10}));
  EXPECT_EQ(values_of(tens.log10()), whole);
  EXPECT_EQ(values_of(n.exp2().log2()), whole);
}

}  // namespace
}  // namespace rush::testing
