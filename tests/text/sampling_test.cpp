#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include <rushlight/from_data.h>
#include <rushlight/ops/randn.h>
#include <rushlight/ops/zeros.h>
#include <rushlight/sampling.h>

#include "support/errors.h"

namespace rush {
namespace {

using testing::fails_with;

constexpr int kDraws = 3000;
constexpr double kInfinity = INFINITY;

std::vector<double> shares_of(const Tensor& logits, const SamplingOptions& options,
                              IntArrayRef history = {}) {
  const Generator generator(1);
  std::vector<double> shares(logits.numel());
  for (int i = 0; i < kDraws; ++i)
    shares.at(sample_token(logits, options, history, generator)) += 1.0 / kDraws;
  return shares;
}

/// Within four standard deviations, so exactly where a weight is 0.
void expect_in_proportion(const std::vector<double>& shares, const std::vector<double>& weights) {
  double total = 0;
  for (const double weight : weights) total += weight;
  for (size_t id = 0; id < shares.size(); ++id) {
    const double p = weights[id] / total;
    EXPECT_NEAR(shares[id], p, 4 * std::sqrt(p * (1 - p) / kDraws) + 1e-9) << "token " << id;
  }
}

TEST(Sampling, EachOptionShapesTheDistribution) {
  const Tensor logits = tensor({1.0, 8.0, 0.0, 4.0, 0.25, 2.0, 2.0}).log().view({1, 1, -1});
  expect_in_proportion(shares_of(logits, {}), {1, 8, 0, 4, 0.25, 2, 2});
  expect_in_proportion(shares_of(logits, {.temperature = 0.5}), {1, 64, 0, 16, 0.0625, 4, 4});
  expect_in_proportion(shares_of(logits, {.top_k = 2}), {0, 8, 0, 4, 0, 0, 0});
  expect_in_proportion(shares_of(logits, {.top_k = 3}), {0, 8, 0, 4, 0, 2, 2});
  expect_in_proportion(shares_of(logits, {.top_p = 0.75}), {0, 8, 0, 4, 0, 2, 0});
  // Of what top_k leaves, and not of all.
  expect_in_proportion(shares_of(logits, {.top_k = 2, .top_p = 0.6}), {0, 1, 0, 0, 0, 0, 0});
  expect_in_proportion(shares_of(logits, {.repetition_penalty = 2}, {3, 4, 3}),
                       {1, 8, 0, 2, 0.0625, 2, 2});
}

TEST(Sampling, TheNucleusIsThatOfASortedVocabulary) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const Generator generator(seed);
    const Tensor logits = randn({40}, generator);
    const double top_p = 0.04 * static_cast<double>(seed);
    const auto [sorted, ids] = logits.softmax(0, kDouble).sort(0, /*descending=*/true);
    std::set<int64_t> expected;
    double mass = 0;
    for (int64_t i = 0; i == 0 || mass < top_p; ++i) {
      mass += sorted[i].item<double>();
      expected.insert(ids[i].item<int64_t>());
    }
    std::set<int64_t> drawn;
    for (int i = 0; i < 600; ++i)
      drawn.insert(sample_token(logits, {.top_p = top_p}, {}, generator));
    EXPECT_EQ(drawn, expected) << "seed " << seed;
  }
}

TEST(Sampling, ASeedFixesTheTokensAndTheLogitsStayAsTheyWere) {
  const Tensor logits = randn({1000}, Generator(3));
  const Tensor before = logits.clone();
  const auto tokens = [&](uint64_t seed) {
    const Generator generator(seed);
    std::vector<int64_t> ids;
    while (ids.size() < 20)
      ids.push_back(
          sample_token(logits, {.repetition_penalty = 1.5, .top_p = 0.9}, ids, generator));
    return ids;
  };
  EXPECT_EQ(tokens(5), tokens(5));
  EXPECT_NE(tokens(5), tokens(6));
  EXPECT_TRUE(logits.equal(before));
}

TEST(Sampling, ExtremesTakeTheLikeliest) {
  const Tensor logits =
      tensor({{1.0, 0.0}, {3.0, 0.0}, {-kInfinity, 0.0}, {2.0, 0.0}}).select(1, 0);
  EXPECT_EQ(sample_token(logits, {.temperature = 0}), 1);
  EXPECT_EQ(sample_token(logits.to(kBFloat16), {.temperature = 1e-300}), 1);
  EXPECT_EQ(sample_token(logits, {.repetition_penalty = 2, .temperature = 0}, {1}), 3);
  EXPECT_EQ(sample_token(tensor({0.0, kInfinity})), 1);
  expect_in_proportion(shares_of(logits, {.temperature = kInfinity, .top_k = 99}), {1, 1, 0, 1});
}

TEST(Sampling, WrongArgumentsAreRefused) {
  EXPECT_TRUE(fails_with({"logit 1 is NaN"},
                         [] { sample_token(tensor({9.0F, NAN}), {.temperature = 0}); }));
  EXPECT_TRUE(fails_with({"no token"}, [] { sample_token(tensor({-kInfinity})); }));
  EXPECT_TRUE(fails_with({"[2, 3]", "last position"}, [] { sample_token(zeros({2, 3})); }));
  EXPECT_TRUE(fails_with({"int64"}, [] { sample_token(zeros({3}, kLong)); }));
  EXPECT_TRUE(fails_with({"temperature"}, [] { sample_token(zeros({3}), {.temperature = NAN}); }));
  EXPECT_TRUE(fails_with({"top_k"}, [] { sample_token(zeros({3}), {.top_k = -1}); }));
  EXPECT_TRUE(fails_with({"top_p"}, [] { sample_token(zeros({3}), {.top_p = 90}); }));
  EXPECT_TRUE(
      fails_with({"id 3"}, [] { sample_token(zeros({3}), {.repetition_penalty = 2}, {3}); }));
}

}  // namespace
}  // namespace rush
