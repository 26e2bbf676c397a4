// Recurrent gates, distances, and random choices.

#include <algorithm>
#include <cmath>
#include <vector>

#include <rushlight/generator.h>

#include "gpu/matches_cpu.h"

namespace rush::testing {
namespace {

// For half types the CPU rounds after each step of the formula, so the reference is in float32.
void expect_gates(const char* name, IntArrayRef gate_counts, ScalarType dtype) {
  Stack exact;
  Stack on_device;
  for (const int64_t gates : gate_counts) {
    const Tensor values = random_tensor({5, gates * 61}, dtype);
    exact.emplace_back(values.to(kFloat));
    on_device.emplace_back(on_gpu(on_device.size() % 2 == 0 ? values : strided(values)));
  }
  const Stack expected = call(name, exact);
  const Stack actual = call(name, on_device);
  for (size_t i = 0; i < expected.size(); ++i) {
    EXPECT_TRUE(is_close(Tensor(actual[i].to_tensor()), Tensor(expected[i].to_tensor()).to(dtype)))
        << name << ", result " << i;
  }
}

TEST(GpuRecurrentGates, MatchForwardAndBackward) {
  for (const ScalarType dtype : {kFloat, kHalf, kBFloat16}) {
    expect_gates("rush::_lstm_gates", {4, 1}, dtype);
    expect_gates("rush::_lstm_gates_backward", {1, 1, 4, 1}, dtype);
    expect_gates("rush::_gru_gates", {3, 3, 1}, dtype);
    expect_gates("rush::_gru_gates_backward", {1, 3, 3, 1}, dtype);
  }
  EXPECT_TRUE(matches_cpu("rush::_lstm_gates",
                          {random_tensor({2, 12}, kFloat, -200, 200), random_tensor({2, 3})}));
  EXPECT_TRUE(matches_cpu("rush::_lstm_gates", {random_tensor({0, 12}), random_tensor({0, 3})}));
}

constexpr double kOrders[] = {0, 0.5, 1, 2, 3, INFINITY};

TEST(GpuDistances, MatchForEveryOrderAndLength) {
  for (const double order : kOrders) {
    for (const int64_t length : {0, 3, 17, 150}) {
      const Tensor points = random_tensor({2, 5, length}, kDouble);
      const Tensor others = column_major(random_tensor({2, 7, length}, kDouble));
      EXPECT_TRUE(matches_cpu("rush::_distances", {points, others, order}));
      EXPECT_TRUE(matches_cpu("_pdist_forward", {others[0], order}));
    }
    for (const ScalarType dtype : {kFloat, kBFloat16}) {
      const Tensor points = random_tensor({4, 9}, dtype);
      points[1][8].fill_(NAN);
      EXPECT_TRUE(matches_cpu("rush::_distances", {points, random_tensor({6, 9}, dtype), order}));
    }
  }
  EXPECT_TRUE(matches_cpu("_pdist_forward", {random_tensor({1, 3})}));
}

TEST(GpuDistances, HaveGradientsEvenWherePointsMeet) {
  for (const double order : {1.0, 1.5, 2.0, double{INFINITY}}) {
    for (const ScalarType dtype : {kFloat, kDouble, kHalf}) {
      if (std::isinf(order) && dtype == kHalf) continue;
      const Tensor points = random_tensor({2, 5, 9}, dtype);
      const Tensor others = random_tensor({2, 7, 9}, dtype);
      others[0][3].copy_(points[0][1]);
      const Tensor distances = result_of("rush::_distances", {points, others, order});
      EXPECT_TRUE(matches_cpu("_cdist_backward", {strided(random_tensor({2, 5, 7}, dtype)), points,
                                                  others, order, distances}));
    }
  }
}

std::vector<int64_t> values_of(const Tensor& tensor) {
  const Tensor values = on_cpu(tensor).to(kLong).contiguous();
  return {values.data_ptr<int64_t>(), values.data_ptr<int64_t>() + values.numel()};
}

std::vector<int64_t> draw(const Tensor& weights, int64_t count, bool replacement) {
  return values_of(result_of("multinomial", {on_gpu(weights), count, replacement}));
}

// Each count is within five standard deviations.
void expect_shares(const std::vector<int64_t>& samples, ArrayRef<double> shares) {
  const auto total = static_cast<double>(samples.size());
  for (int64_t i = 0; i < std::ssize(shares); ++i) {
    EXPECT_NEAR(static_cast<double>(std::ranges::count(samples, i)), total * shares[i],
                5 * std::sqrt(total * shares[i] * (1 - shares[i])))
        << "category " << i;
  }
}

TEST(GpuMultinomial, DrawsInProportion) {
  manual_seed(1);
  const std::vector<double> shares{0, 0.5, 0.125, 0, 0.375, 0};
  for (const ScalarType dtype : kFloatDtypes) {
    expect_shares(draw(strided(tensor_with({0, 4, 1, 0, 3, 0}, dtype)), 2000, true), shares);
  }
  expect_shares(draw(tensor_with({0, 16e307, 4e307, 0, 12e307, 0}, kDouble), 2000, true), shares);
  const Tensor rows = tensor_with(shares).expand({800, 6});
  expect_shares(draw(rows, 1, false), shares);

  const std::vector<int64_t> pairs = draw(rows, 2, false);
  std::vector<int64_t> firsts;
  std::vector<int64_t> after_the_likeliest;
  for (size_t i = 0; i < pairs.size(); i += 2) {
    firsts.push_back(pairs[i]);
    if (pairs[i] == 1) after_the_likeliest.push_back(pairs[i + 1]);
  }
  expect_shares(firsts, shares);
  expect_shares(after_the_likeliest, {0, 0, 0.25, 0, 0.75, 0});
}

TEST(GpuMultinomial, KeepsToEachRowOfManyCategories) {
  for (const int64_t categories : {1, 700, 9000}) {
    const Tensor weights = random_tensor({3, categories}).zero_();
    const std::vector<int64_t> only{0, categories - 1, categories / 2};
    for (int64_t row = 0; row < 3; ++row) weights[row][only[row]].fill_(1e-30);
    EXPECT_EQ(draw(weights, 1, false), only);
    EXPECT_EQ(draw(weights, 2, true),
              (std::vector{only[0], only[0], only[1], only[1], only[2], only[2]}));
  }
  std::vector<int64_t> all = draw(tensor_with({0, 2, 0, 1}), 4, false);
  std::sort(all.begin(), all.begin() + 2);
  EXPECT_EQ(all, (std::vector<int64_t>{1, 3, 0, 2}));
}

TEST(GpuMultinomial, ReportsBadWeights) {
  for (const int count : {1, 2}) {
    for (const bool replacement : {false, true}) {
      for (const double bad : {-1.0, double{NAN}, double{INFINITY}}) {
        EXPECT_TRUE(fails_like_cpu("multinomial", {tensor_with({1, bad, 1}), count, replacement},
                                   "finite and not negative"));
      }
      EXPECT_TRUE(fails_like_cpu("multinomial",
                                 {tensor_with({1, 1, 0, 0}).view({2, 2}), count, replacement},
                                 "cannot all be 0"));
    }
  }
}

std::vector<int64_t> permutation(int64_t n, ScalarType dtype = kLong) {
  return values_of(result_of("randperm", {n, dtype, IValue(), Device(kGpu)}));
}

TEST(GpuRandperm, HoldsEachNumberOnceAndFollowsTheSeed) {
  for (const ScalarType dtype : {kLong, kInt, kHalf}) {
    manual_seed(2);
    std::vector<int64_t> first = permutation(700, dtype);
    EXPECT_NE(permutation(700, dtype), first);
    manual_seed(2);
    EXPECT_EQ(permutation(700, dtype), first);
    std::ranges::sort(first);
    for (int64_t i = 0; i < 700; ++i) ASSERT_EQ(first[i], i);
  }
  EXPECT_TRUE(permutation(0).empty());
}

TEST(GpuRandperm, GivesEveryOrderAlike) {
  manual_seed(3);
  std::vector<int64_t> orders;
  for (int i = 0; i < 360; ++i) {
    const std::vector<int64_t> drawn = permutation(3);
    orders.push_back(2 * drawn[0] + (drawn[1] < drawn[2] ? 0 : 1));
  }
  expect_shares(orders, std::vector<double>(6, 1.0 / 6));
}

}  // namespace
}  // namespace rush::testing
