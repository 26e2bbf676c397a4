// Attention for too few queries to fill the lanes, as in decoding. It is bound by memory, so keys
// and values are read once, in place. It is compiled once per target.

#if defined(RUSH_BACKENDS_CPU_ATTENTION_FEW_QUERIES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_ATTENTION_FEW_QUERIES_INL_H_
#undef RUSH_BACKENDS_CPU_ATTENTION_FEW_QUERIES_INL_H_
#else
#define RUSH_BACKENDS_CPU_ATTENTION_FEW_QUERIES_INL_H_
#endif

#include <hwy/highway.h>

#include "backends/cpu/attention/query_block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE::attention {

// It has the interface of `ManyQueries`.
class FewQueries {
 public:
  static constexpr int64_t kMostQueries = 4;
  static constexpr int64_t kMostKeys = 96;
  static constexpr bool kReadsInPlace = true;

  static int64_t query_floats(const AttentionProblem& problem) {
    return problem.queries * pitch_for(problem.key_width);
  }

  static void read_queries(const AttentionProblem& problem, QueryBlock& block, float* memory) {
    block.queries = {memory, problem.queries, problem.key_width, pitch_for(problem.key_width)};
    read_floats(problem.query[block.head], block.queries);
  }

  bool look(const QueryBlock& block, Interval keys) {
    visible_ = find_visible(block.visibility.of_group(0), keys);
    return visible_.keys.count > 0;
  }

  void attend(QueryBlock& block, const KeyBlock& keys) {
    const Interval seen = visible_.keys;
    const Matrix<float> scores{scores_, block.rows.count, seen.count, kMostKeys};
    for (int64_t row = 0; row < scores.rows; ++row) {
      float* const row_scores = scores.at(row, 0);
      score(block.queries.at(row, 0), keys.keys.block(seen, {0, keys.keys.columns}), row_scores);
      for (int64_t key = 0; block.scales_first && key < seen.count; ++key)
        row_scores[key] *= block.scale;
      if (block.bias.data != nullptr) {
        read_floats(from(block.bias, row, keys.range.first + seen.first), {bias_, 1, seen.count});
        for (int64_t key = 0; key < seen.count; ++key) row_scores[key] += bias_[key];
      }
      for (int64_t key = 0; visible_.words != nullptr && key < seen.count; ++key) {
        if ((visible_.words[seen.first + key] >> row & 1) == 0) row_scores[key] += kMinusInfinity;
      }
      weigh(block, row, row_scores, seen.count);
    }
    multiply<LeftOrder::Rows>({.left = scores,
                               .right = keys.values.block(seen, {0, keys.values.columns}),
                               .out = block.outputs,
                               .upcoming = keys.upcoming,
                               .kept = kept_});
  }

 private:
  template <int kKeys>
  static HWY_INLINE void score_keys(const float* query, const Matrix<const float>& keys,
                                    int64_t first, float* scores) {
    const Floats d;
    Vector sums[kKeys];
    for (Vector& sum : sums) sum = hn::Zero(d);
    const float* const key = keys.data + first * keys.row_stride;
    for_each_chunk<float>(0, keys.columns, [&](auto chunk) HWY_ATTR {
      const Vector factor = chunk.load(query);
      for (int i = 0; i < kKeys; ++i) {
        sums[i] = hn::MulAdd(factor, chunk.load(key + i * keys.row_stride), sums[i]);
      }
    });
    if constexpr (kKeys == 4) {
      // Summing four vectors together takes under half the shuffles of summing each.
      const auto fold = [&](Vector a, Vector b) HWY_ATTR {
        return hn::Add(hn::InterleaveLower(d, a, b), hn::InterleaveUpper(d, a, b));
      };
      store_sum_of_blocks(d, fold(fold(sums[0], sums[2]), fold(sums[1], sums[3])), scores + first);
    } else {
      scores[first] = hn::GetLane(hn::SumOfLanes(d, sums[0]));
    }
  }

  // Adds up the 128-bit blocks of a vector.
  template <class D>
  static HWY_INLINE void store_sum_of_blocks(D d, hn::Vec<D> v, float* target) {
    if constexpr (hn::MaxLanes(D()) == 4) {
      hn::StoreU(v, d, target);
    } else {
      const hn::Half<D> half;
      store_sum_of_blocks(half, hn::Add(hn::LowerHalf(half, v), hn::UpperHalf(half, v)), target);
    }
  }

  static void score(const float* query, const Matrix<const float>& keys, float* scores) {
    int64_t key = 0;
    for (; key + 4 <= keys.rows; key += 4) score_keys<4>(query, keys, key, scores);
    for (; key < keys.rows; ++key) score_keys<1>(query, keys, key, scores);
  }

  void weigh(QueryBlock& block, int64_t row, float* scores, int64_t count) {
    const Floats d;
    const float before = block.maxima[row];
    block.maxima[row] = std::max(before, row_maximum(scores, count));
    const Vector shift = shift_for(hn::Set(d, block.maxima[row]));
    const float unit = block.unit();
    Vector sums = hn::Zero(d);
    for_each_chunk<float>(0, count, [&](auto chunk) HWY_ATTR {
      const Vector weight = weight_of(hn::Sub(chunk.load(scores), shift), unit);
      chunk.store(weight, scores);
      sums = hn::Add(sums, chunk.padded(weight, hn::Zero(d)));
    });
    kept_[row] = hn::GetLane(weight_of(hn::Sub(hn::Set(d, before), shift), unit));
    block.sums[row] = block.sums[row] * kept_[row] + hn::GetLane(hn::SumOfLanes(d, sums));
  }

  alignas(64) float scores_[kMostQueries * kMostKeys];
  alignas(64) float bias_[kMostKeys];
  float kept_[kMostQueries];
  VisibleKeys visible_;
};

}  // namespace rush::cpu::HWY_NAMESPACE::attention
HWY_AFTER_NAMESPACE();

#endif
