#include "core/thread_pool.h"
#include "internal_ops/_attend_between.h"
#include "internal_ops/_attend_in_bfloat16.h"
#include "layer_support.h"

namespace rush::cpu::testing {
namespace {

// Operands of sizes [batch, heads, length, width].
struct Attention {
  Tensor query;
  Tensor key;
  Tensor value;
  Tensor mask = {};
  bool is_causal = false;
  std::optional<double> scale = {};

  Tensor run() const {
    return scaled_dot_product_attention(query, key, value, mask, 0, is_causal, scale, true);
  }

  Doubles bias() const {
    const DimVector sizes{query.size(0), query.size(1), query.size(2), key.size(2)};
    if (!mask.defined()) return Doubles(checked_numel(sizes));
    Doubles terms = doubles(mask.expand(sizes));
    for (double& term : terms) term = mask.dtype() == kBool ? std::log(term) : term;
    return terms;
  }

  Doubles expected() const {
    const Doubles q = doubles(query), k = doubles(key), v = doubles(value), biases = bias();
    const int64_t heads = query.size(1), queries = query.size(2), keys = key.size(2);
    const int64_t depth = query.size(3), width = value.size(3);
    const double factor = scale.value_or(1 / std::sqrt(depth));
    Doubles result(query.size(0) * heads * queries * width);
    for (int64_t row = 0; row < query.size(0) * heads * queries; ++row) {
      const auto first_row_of = [&](const Tensor& shared) {
        const int64_t sample = row / queries / heads % shared.size(0);
        return (sample * shared.size(1) + row / queries % heads * shared.size(1) / heads) * keys;
      };
      const double* own_keys = k.data() + first_row_of(key) * depth;
      const double* own_values = v.data() + first_row_of(value) * width;
      Doubles scores(is_causal ? std::min(keys, row % queries + 1) : keys);
      double largest = -kInfinity;
      for (size_t j = 0; j < scores.size(); ++j) {
        for (int64_t i = 0; i < depth; ++i)
          scores[j] += q[row * depth + i] * own_keys[j * depth + i];
        scores[j] = scores[j] * factor + biases[row * keys + j];
        largest = std::max(largest, scores[j]);
      }
      if (largest == -kInfinity) continue;
      double sum = 0;
      for (double& score : scores) sum += score = std::exp(score - largest);
      for (size_t j = 0; j < scores.size(); ++j) {
        const double weight = scores[j] / sum;
        for (int64_t i = 0; i < width; ++i)
          result[row * width + i] += weight * own_values[j * width + i];
      }
    }
    return result;
  }

  // Scores of a few units carry a few dozen roundings, which become the weights' relative error.
  std::string error() const { return mismatch(run(), expected(), 64); }
};

Attention plain(int64_t queries, int64_t keys, int64_t width = 16, int64_t heads = 2) {
  return {noise_tensor({1, heads, queries, width}, 1), noise_tensor({1, heads, keys, width}, 2),
          noise_tensor({1, heads, keys, width}, 3)};
}

Tensor draw_operand(IntArrayRef sizes, ScalarType dtype) {
  const Tensor values = draw_tensor(sizes, dtype);
  const int64_t layout = draw(0, 4);
  return layout < 2 ? values : with_swapped_layout(values, 2, layout < 4 ? 1 : 3);
}

// Scattered, or a diagonal band, which hides whole blocks and whole rows.
Tensor draw_visibility(IntArrayRef sizes) {
  if (draw_flag()) return draw_tensor(sizes, kFloat) > 0.2 * static_cast<double>(draw(-5, 5));
  const Tensor distance = arange(sizes[3]) - arange(sizes[2]).unsqueeze(1) - draw(-40, 80);
  return (distance.abs() < draw(0, 70)).expand(sizes);
}

Tensor draw_mask(DimVector sizes, ScalarType dtype) {
  for (int64_t& size : sizes) size = draw(0, 3) == 0 ? 1 : size;
  Tensor mask = draw_visibility(sizes);
  if (draw_flag()) {
    mask = where(mask, draw_tensor(sizes, draw_flag() ? dtype : kFloat) * 4, -kInfinity);
  }
  return draw(0, 3) == 0 ? with_swapped_layout(mask, 2, 3) : mask;
}

RC_GTEST_PROP(Attention, MatchesTheFormula, ()) {
  const ScalarType dtype = draw_floating_dtype();
  const int64_t batch = draw(1, 2), heads = draw(1, 4);
  const int64_t queries = draw_flag() ? draw(1, 7) : draw(1, 140), keys = draw(0, 200);
  const int64_t depth = draw(1, 35), width = draw_flag() ? 16 * draw(1, 5) : draw(1, 35);
  const auto draw_shared = [&](int64_t columns, int64_t samples) {
    const int64_t sharing = draw(1, heads);
    return draw_operand({samples, heads % sharing == 0 ? heads / sharing : heads, keys, columns},
                        dtype);
  };
  Attention attention{draw_operand({batch, heads, queries, depth}, dtype),
                      draw_shared(depth, draw(1, batch)), draw_shared(width, draw(1, batch))};
  if (draw_flag()) attention.scale = 0.25 * static_cast<double>(draw(-4, 4));
  if (draw(0, 2) > 0) {
    attention.mask = draw_mask({batch, heads, queries, keys}, dtype);
  } else {
    attention.is_causal = draw_flag();
  }
  RC_ASSERT(attention.error() == "");
}

TEST(Attention, CoversEveryLengthAroundItsBlocks) {
  for (const int64_t length : {1, 4, 5, 15, 16, 17, 63, 64, 65, 71, 72, 73, 96, 97, 145, 530}) {
    Attention attention = plain(length, length, 8, 1);
    EXPECT_EQ(attention.error(), "") << length;
    attention.is_causal = true;
    EXPECT_EQ(attention.error(), "") << length << ", causal";
  }
}

// Operands that bfloat16 holds exactly leave only the rounding of the weights, by 2^-8 at most.
RC_GTEST_PROP(Attention, MayRoundItsOperandsToBFloat16, ()) {
  const int64_t queries = draw(1, 90), keys = draw(1, 160), depth = draw(1, 70);
  const auto operand = [](IntArrayRef sizes) { return draw_tensor(sizes, kBFloat16).to(kFloat); };
  Attention attention{operand({1, 2, queries, depth}), operand({1, 2, keys, depth}),
                      operand({1, 2, keys, draw(1, 70)})};
  attention.is_causal = draw_flag();
  if (!attention.is_causal && draw_flag()) {
    const Tensor distances = arange(keys) - arange(queries).unsqueeze(1);
    attention.mask = (distances - draw(0, 30)).abs() <= draw(0, 40);
  }
  const Tensor result = _attend_in_bfloat16(attention.query, attention.key, attention.value,
                                            attention.mask, attention.is_causal, {}, false);
  RC_ASSERT(mismatch(result, attention.expected(), 0x1p16) == "");
}

// Each sequence has filled its own part of the cache, and the rest must not be read.
RC_GTEST_PROP(Attention, ReadsOnlyTheFilledPartOfACache, ()) {
  const int64_t batch = draw(1, 2), shared = draw(1, 3), capacity = draw(1, 700);
  const int64_t queries = draw_flag() ? 1 : draw(1, 6), width = draw_flag() ? 64 : draw(1, 70);
  const int64_t first = draw_flag() ? 0 : draw(0, capacity - 1), end = draw(first + 1, capacity);
  Attention attention{draw_tensor({batch, shared * draw(1, 4), queries, width}, kFloat),
                      noise_tensor({batch, shared, capacity, width}, 2),
                      noise_tensor({batch, shared, capacity, width}, 3)};
  const Tensor keys = arange(capacity);
  const Tensor lags = arange(batch * queries).view({batch, 1, queries, 1}) * draw(0, 50);
  attention.mask = (keys >= first).logical_and(keys < (end - lags).clamp_min(first + 1));
  if (draw_flag()) {
    const double hidden = draw_flag() ? -kInfinity : std::numeric_limits<float>::lowest();
    attention.mask = where(attention.mask, 0.0, hidden).to(kFloat);
  }
  const Doubles expected = attention.expected();
  const Tensor is_empty = (keys < first).logical_or(keys >= end).unsqueeze(1);
  attention.key.masked_fill_(is_empty, kNotANumber);
  attention.value.masked_fill_(is_empty, kNotANumber);
  RC_ASSERT(mismatch(attention.run(), expected, 64) == "");
}

RC_GTEST_PROP(Attention, TakesBoundsInPlaceOfAMask, ()) {
  const int64_t queries = draw_flag() ? draw(1, 5) : draw(1, 40), keys = draw(0, 150);
  const ScalarType dtype = draw_floating_dtype();
  Attention attention{draw_operand({2, 4, queries, 8}, dtype), draw_operand({2, 2, keys, 8}, dtype),
                      draw_operand({2, 2, keys, 8}, dtype), arange(keys).view({1, keys}) >= 0};
  Tensor bounds[2];
  for (const int side : {0, 1}) {
    if (draw(0, 3) == 0) continue;
    DimVector sizes{draw_flag() ? 2 : 1, draw_flag() ? 4 : 1, draw_flag() ? queries : 1, 1};
    for (int64_t dropped = draw(0, 4); dropped > 0; --dropped) sizes.erase(sizes.begin());
    const Tensor bound = (draw_tensor(sizes, kFloat) * 60).to(kLong) + draw(-20, 60) + 60 * side;
    if (draw(0, 9) == 0) bound.fill_(draw_flag() ? INT64_MIN : INT64_MAX);
    attention.mask =
        attention.mask.logical_and(side == 0 ? arange(keys) >= bound : arange(keys) <= bound);
    bounds[side] = bound;
  }
  const Tensor result = _attend_between(attention.query, attention.key, attention.value, bounds[0],
                                        bounds[1], std::nullopt, true);
  RC_ASSERT(mismatch(result, attention.expected(), 64) == "");
}

TEST(Attention, KeepsAllKeysForARowThatHidesThemAllWithTheLowestFloat) {
  for (const int64_t queries : {2, 20}) {
    Attention attention = plain(queries, 200);
    attention.mask = zeros({queries, 200}).fill_(std::numeric_limits<float>::lowest());
    attention.mask.narrow(0, 1, queries - 1).narrow(1, 0, 10).zero_();
    EXPECT_EQ(attention.error(), "");
  }
}

TEST(Attention, SurvivesScoresThatKeepGrowing) {
  for (const int64_t queries : {1, 20}) {
    Attention attention = plain(queries, 300);
    attention.query = zeros_like(attention.query);
    attention.mask = arange(300, kFloat) * 2;
    EXPECT_EQ(attention.error(), "");
  }
}

TEST(Attention, GivesZerosForARowThatSeesNoKey) {
  for (const int64_t queries : {2, 20}) {
    Attention attention = plain(queries, 100);
    attention.mask = (arange(queries) != 1).unsqueeze(1).expand({queries, 100}).contiguous();
    EXPECT_EQ(doubles(attention.run().select(2, 1)), Doubles(32, 0.0));
    EXPECT_EQ(attention.error(), "");
  }
}

TEST(Attention, AveragesTheValuesForARowMaskedByTheLowestFloat) {
  for (const int64_t queries : {2, 20}) {
    Attention attention = plain(queries, 100);
    attention.mask = zeros({queries, 100});
    attention.mask.select(0, 1).fill_(std::numeric_limits<float>::lowest());
    const Doubles mean = doubles(attention.value.to(kDouble).mean({2}));
    EXPECT_EQ(mismatch(attention.run().select(2, 1), mean, 16), "");
  }
}

TEST(Attention, KeepsANaNOfTheQueryInItsOwnRow) {
  for (const int64_t length : {2, 3, 20, 100}) {
    for (const Tensor& mask : {Tensor(), arange(length) > 0, arange(length) < 0}) {
      Attention attention = plain(length, length);
      attention.mask = mask;
      Doubles expected = attention.expected();
      attention.query.data_ptr<float>()[16 + 5] = kNotANumber;
      std::fill_n(&expected[16], 16, kNotANumber);
      EXPECT_EQ(mismatch(attention.run(), expected, 64), "") << length;
    }
  }
}

TEST(Attention, LaysItsResultOutLikeTheQuery) {
  const Tensor heads = noise_tensor({2, 9, 3, 8}, 1).transpose(1, 2);
  for (const ScalarType dtype : {kFloat, kDouble}) {
    const Tensor x = heads.to(dtype);
    EXPECT_TRUE(scaled_dot_product_attention(x, x, x).transpose(1, 2).is_contiguous());
  }
}

TEST(Attention, GivesTheSameBitsOnAnyNumberOfThreads) {
  Attention prompt = plain(300, 300, 24, 1);
  prompt.is_causal = true;
  for (const Attention& attention : {prompt, plain(1, 900, 64, 3)}) {
    const Tensor shared = attention.run();
    const ThreadLimit limit(1);
    EXPECT_EQ(doubles(shared), doubles(attention.run()));
  }
}

}  // namespace
}  // namespace rush::cpu::testing
