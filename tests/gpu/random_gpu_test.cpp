// The CPU's generator is another one, so samples are compared by their distributions.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include <rushlight/generator.h>

#include "gpu/matches_cpu.h"

namespace rush::testing {
namespace {

constexpr int64_t kSamples = 6000;

Tensor filled(int64_t count, double value, ScalarType dtype = kFloat) {
  return tensor_with({value}, dtype).expand({count}).contiguous();
}

std::vector<double> values_of(const Tensor& tensor) {
  const Tensor copy = on_cpu(tensor).to(kDouble).contiguous();
  return {copy.data_ptr<double>(), copy.data_ptr<double>() + copy.numel()};
}

Tensor draw_on_gpu(const char* name, Stack arguments) {
  for (IValue& argument : arguments) {
    if (argument.is_tensor()) argument = on_gpu(Tensor(argument.to_tensor()));
  }
  return result_of(name, arguments);
}

// Kolmogorov and Smirnov's test, which samples of one distribution fail once in a million times.
::testing::AssertionResult is_distributed_as_on_cpu(const char* name, const Stack& arguments) {
  manual_seed(1);
  std::vector<double> actual = values_of(draw_on_gpu(name, arguments));
  std::vector<double> expected = values_of(result_of(name, arguments));
  if (std::any_of(actual.begin(), actual.end(), [](double x) { return std::isnan(x); })) {
    return ::testing::AssertionFailure() << name << " drew NaN";
  }
  std::sort(actual.begin(), actual.end());
  std::sort(expected.begin(), expected.end());
  const double limit = 2.7 * std::sqrt(2.0 * static_cast<double>(actual.size()));
  for (const auto* samples : {&actual, &expected}) {
    for (size_t i = 0; i < samples->size(); i += 16) {
      const auto rank_in = [x = (*samples)[i]](const std::vector<double>& sorted) {
        return static_cast<double>(std::upper_bound(sorted.begin(), sorted.end(), x) -
                                   sorted.begin());
      };
      if (std::abs(rank_in(actual) - rank_in(expected)) <= limit) continue;
      return ::testing::AssertionFailure()
             << name << " has " << rank_in(actual) << " samples up to " << (*samples)[i]
             << ", the CPU " << rank_in(expected);
    }
  }
  return ::testing::AssertionSuccess();
}

TEST(Random, PhiloxGivesItsPublishedAnswerForZeros) {
  manual_seed(0);
  const Tensor bits = draw_on_gpu("random_.from", {filled(1, 0, kLong), INT64_MIN, IValue()});
  EXPECT_EQ(on_cpu(bits).item<int64_t>(), INT64_MIN + 0x6627e8d5e169c58d);
}

// The values are those that PyTorch prints on NVIDIA's GPUs.
TEST(Random, ASeedGivesPyTorchsNumbers) {
  const auto expect_next = [](const char* name, ArrayRef<double> expected) {
    EXPECT_TRUE(
        is_close(draw_on_gpu(name, {filled(4, 0)}), tensor_with(expected), Tolerance{0, 5e-5}));
  };
  manual_seed(0);
  expect_next("uniform_", {0.3990, 0.5167, 0.0249, 0.9401});
  expect_next("uniform_", {0.9722, 0.7910, 0.4690, 0.3300});
  manual_seed(0);
  expect_next("normal_", {-0.9247, -0.4253, -2.6438, 0.1452});
}

TEST(Random, RealDistributions) {
  for (const ScalarType dtype : {kFloat, kDouble, kHalf}) {
    const Tensor target = filled(kSamples, 0, dtype);
    EXPECT_TRUE(is_distributed_as_on_cpu("uniform_", {target, -2.0, 5.0}));
    EXPECT_TRUE(is_distributed_as_on_cpu("normal_", {target, 1.0, 3.0}));
    EXPECT_TRUE(is_distributed_as_on_cpu("log_normal_", {target, 0.5, 0.7}));
    EXPECT_TRUE(is_distributed_as_on_cpu("exponential_", {target, 2.5}));
    EXPECT_TRUE(is_distributed_as_on_cpu("cauchy_", {target, 1.0, 2.0}));
    EXPECT_TRUE(is_distributed_as_on_cpu("geometric_", {target, 0.3}));
  }
  EXPECT_TRUE(is_distributed_as_on_cpu("geometric_", {filled(kSamples, 0, kInt), 0.3}));
}

TEST(Random, WholeNumbers) {
  for (const ScalarType dtype : {kLong, kInt, kByte, kBool, kFloat, kDouble}) {
    EXPECT_TRUE(is_distributed_as_on_cpu("random_", {filled(kSamples, 0, dtype)}));
  }
  EXPECT_TRUE(is_distributed_as_on_cpu("random_.from", {filled(kSamples, 0, kChar), -3, 2}));
  EXPECT_TRUE(is_distributed_as_on_cpu("random_.from", {filled(kSamples, 0, kUInt16), 3, 60000}));
  EXPECT_TRUE(is_distributed_as_on_cpu("random_.from", {filled(kSamples, 0, kLong), -7, 3L << 40}));
}

TEST(Random, DistributionsWithTensorsOfParameters) {
  const auto all = [](double value) { return filled(kSamples, value); };
  for (const double rate : {0.0, 3.0, 50.0}) {
    EXPECT_TRUE(is_distributed_as_on_cpu("poisson", {all(rate)}));
  }
  for (const double shape : {0.0, 0.4, 6.0}) {
    EXPECT_TRUE(is_distributed_as_on_cpu("_standard_gamma", {all(shape)}));
  }
  for (const double chance : {0.05, 0.4, 0.8, 1.0}) {
    EXPECT_TRUE(is_distributed_as_on_cpu("binomial", {all(80), tensor_with({chance})}));
  }
  EXPECT_TRUE(is_distributed_as_on_cpu("rush::_random_slopes",
                                       {random_tensor({kSamples}), 0.1, 0.4, IValue()}));
}

TEST(Random, EachTrialHasItsOwnChance) {
  for (const int64_t count : {kSamples, kSamples + 4, kSamples + 1}) {
    for (const ScalarType dtype : {kBool, kFloat, kLong}) {
      EXPECT_TRUE(is_distributed_as_on_cpu("bernoulli_.float", {filled(count, 0, dtype), 0.3}));
    }
    const Tensor certain = random_tensor({count}, kBool).to(kHalf);
    EXPECT_TRUE(matches_cpu("bernoulli_.Tensor", {filled(count, 7), certain}));
  }
}

TEST(Random, NeighbouringTrialsAreIndependent) {
  manual_seed(2);
  const auto kept = values_of(draw_on_gpu("bernoulli_.float", {filled(kSamples, 0, kBool), 0.5}));
  for (const size_t gap : {1, 2, 4, 8, 2048}) {
    double agreements = 0;
    for (size_t i = gap; i < kept.size(); ++i) agreements += kept[i] == kept[i - gap] ? 1 : 0;
    EXPECT_NEAR(agreements / static_cast<double>(kept.size() - gap), 0.5, 0.04) << gap;
  }
}

TEST(Random, DropoutScalesWhatItKeeps) {
  manual_seed(3);
  const Tensor x = random_tensor({kSamples});
  const Stack results = call("native_dropout", {on_gpu(x), 0.25, true});
  const Tensor kept = on_cpu(Tensor(results[1].to_tensor())).to(kFloat);
  EXPECT_TRUE(is_close(Tensor(results[0].to_tensor()), x.mul(kept).div(0.75)));
  EXPECT_NEAR(kept.mean().item<double>(), 0.75, 0.03);
}

// On the simulator each thread has several rounds of these, and on a GPU several numbers.
TEST(Random, NoNumberIsUsedTwice) {
  const int64_t count = is_simulated() ? 70000 : 3000000;
  std::vector<double> all = values_of(draw_on_gpu("uniform_", {filled(count, 0, kDouble)}));
  const std::vector<double> next = values_of(draw_on_gpu("uniform_", {filled(99, 0, kDouble)}));
  all.insert(all.end(), next.begin(), next.end());
  std::sort(all.begin(), all.end());
  EXPECT_EQ(std::adjacent_find(all.begin(), all.end()), all.end());
}

TEST(Random, RoundingNeverReachesTheUpperBound) {
  for (const ScalarType dtype : {kHalf, kBFloat16, kFloat}) {
    const double high = dtype == kFloat ? 1 + 0x1p-21 : 1 + 0x1p-6;
    const auto values = values_of(draw_on_gpu("uniform_", {filled(500, 0, dtype), 1.0, high}));
    EXPECT_LT(*std::max_element(values.begin(), values.end()), high);
    EXPECT_EQ(*std::min_element(values.begin(), values.end()), 1);
  }
}

TEST(Random, OnlyTheViewIsWritten) {
  for (const int64_t width : {0, 9}) {
    const Tensor view = strided(random_tensor({3, width}));
    EXPECT_TRUE(matches_cpu("uniform_", {view, 2.0, 2.0}));
    EXPECT_TRUE(matches_cpu("bernoulli_.float", {view, 1.0}));
  }
}

TEST(Random, BadParametersAreErrors) {
  for (const double bad : {-0.5, std::numeric_limits<double>::quiet_NaN()}) {
    EXPECT_TRUE(fails_like_cpu("poisson", {tensor_with({1, bad})}, "must not be negative"));
    EXPECT_TRUE(fails_like_cpu("bernoulli", {tensor_with({1, bad})}, "from 0 to 1"));
  }
  EXPECT_TRUE(fails_like_cpu("bernoulli", {tensor_with({1.5})}, "from 0 to 1"));
}

}  // namespace
}  // namespace rush::testing
