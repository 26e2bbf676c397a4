// Attention with a query in each lane. Scores are computed transposed, as keys x queries, so that
// the softmax never reduces across lanes, and keys and values need no transposing. It is compiled
// once per target.

#if defined(RUSH_BACKENDS_CPU_ATTENTION_MANY_QUERIES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_ATTENTION_MANY_QUERIES_INL_H_
#undef RUSH_BACKENDS_CPU_ATTENTION_MANY_QUERIES_INL_H_
#else
#define RUSH_BACKENDS_CPU_ATTENTION_MANY_QUERIES_INL_H_
#endif

#include <hwy/highway.h>

#include "backends/cpu/attention/query_block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE::attention {

template <class Form>
class ManyQueries {
 public:
  // A block's scores (18 kB) share L1 first with the queries, then with the values.
  static constexpr int64_t kMostKeys = 72;

  static int64_t query_floats(const AttentionProblem& problem) {
    return problem.key_width * kPitch;
  }

  static void read_queries(const AttentionProblem& problem, QueryBlock& block, float* memory) {
    const Matrix<float> columns{memory, problem.key_width, block.rows.count, kPitch};
    if (const int64_t rest = columns.columns % kLanes; rest != 0) {
      for (int64_t i = 0; i < columns.rows; ++i) {
        hn::Store(hn::Zero(Floats()), Floats(), columns.at(i, columns.columns - rest));
      }
    }
    read_floats(transposed(from(problem.query[block.head], block.rows.first)), columns);
    Form::join_rows(columns, {0, columns.rows});
    block.queries = columns.transposed();
  }

  // From copies of them, which it changes.
  static KeyBlock key_block(Interval range, const Matrix<float>& keys, const Matrix<float>& values,
                            PrefetchQueue& upcoming) {
    Form::join_rows(values, {0, range.count});
    return {range, Form::join_columns(keys), values, upcoming};
  }

  // Returns whether the block sees any of the keys. If so, `attend` may follow.
  bool look(const QueryBlock& block, Interval keys) {
    groups_ = divide_up(block.rows.count, kGroupQueries);
    bool sees_any = false;
    is_rectangle_ = true;
    for (int64_t group = 0; group < groups_; ++group) {
      visible_[group] =
          find_visible(block.visibility.of_group(block.rows.first / kGroupQueries + group), keys);
      const Interval seen = visible_[group].keys;
      sees_any |= seen.count > 0;
      is_rectangle_ &= seen.first == visible_[0].keys.first && seen.count == visible_[0].keys.count;
    }
    return sees_any;
  }

  void attend(QueryBlock& block, const KeyBlock& keys) {
    const int64_t queries = block.rows.count;
    if (is_rectangle_) {
      score(block, keys, visible_[0].keys, {0, queries});
    } else {
      score_visible(block, keys);
    }
    if (block.scales_first) scale_and_add_bias(block, keys.range);
    for (int64_t query = 0; query < queries; query += kLanes) {
      const VisibleKeys& visible = visible_[query / kGroupQueries];
      if (visible.keys.count == 0) continue;
      if (visible.words != nullptr) hide(query, visible);
      weigh(block, query, visible.keys);
      Form::join_rows(scores().block({0, kMostKeys}, {query, kLanes}), visible.keys);
    }
    const int64_t step = is_rectangle_ ? queries : kGroupQueries;
    for (int64_t query = 0; query < queries; query += step) {
      const Interval rows{query, std::min(step, queries - query)};
      const Interval seen = visible_[query / kGroupQueries].keys;
      if (seen.count == 0) continue;
      const Matrix<const float> weights = scores().block({0, kMostKeys}, rows);
      multiply<LeftOrder::Columns, Form>(
          {.left = Form::joined_rows(weights, seen).transposed(),
           .right = Form::joined_rows(keys.values, seen),
           .out = block.outputs.block(rows, {0, block.outputs.columns}),
           .upcoming = keys.upcoming,
           .kept = kept_ + query});
    }
  }

 private:
  static constexpr int64_t kPitch = pitch_for(kMostBlockQueries);

  Matrix<float> scores() { return {scores_, kMostKeys, kMostBlockQueries, kPitch}; }

  void score(const QueryBlock& block, const KeyBlock& keys, Interval seen, Interval queries) {
    const Interval width{0, block.queries.columns};
    multiply<LeftOrder::Rows, Form>(
        {.left = keys.keys.block(seen, {0, keys.keys.columns}),
         .right = Form::joined_rows(block.queries.block(queries, width).transposed(), width),
         .out = scores().block(seen, queries),
         .upcoming = keys.upcoming});
  }

  // Gives each stripe of keys only the groups of queries that see it: a staircase, if causal.
  void score_visible(const QueryBlock& block, const KeyBlock& keys) {
    constexpr int64_t kStripeKeys = 12;
    for (int64_t key = 0; key < keys.range.count; key += kStripeKeys) {
      const Interval stripe{key, std::min(kStripeKeys, keys.range.count - key)};
      const auto misses = [&](int64_t group) {
        const Interval seen = visible_[group].keys;
        return seen.first >= stripe.end() || seen.end() <= stripe.first;
      };
      int64_t first = 0;
      int64_t end = groups_;
      while (first < end && misses(first)) ++first;
      while (first < end && misses(end - 1)) --end;
      if (first == end) continue;
      const int64_t query = first * kGroupQueries;
      score(block, keys, stripe, {query, std::min(end * kGroupQueries, block.rows.count) - query});
    }
  }

  void scale_and_add_bias(const QueryBlock& block, Interval keys) {
    const Floats d;
    const Tile bias = from(block.bias, 0, keys.first);
    const bool is_one_row = bias.row_stride == 0;
    const Vector scale = hn::Set(d, block.scale);
    if (bias.data == nullptr) {
      std::fill_n(bias_, keys.count, 0.0f);
    } else if (is_one_row) {
      read_floats(bias, {bias_, 1, keys.count, kMostKeys});
    } else {
      read_floats(transposed(bias), {bias_, keys.count, block.rows.count, kPitch});
    }
    for (int64_t query = 0; query < block.rows.count; query += kLanes) {
      const auto is_real = hn::FirstN(d, block.rows.count - query);
      const Interval seen = visible_[query / kGroupQueries].keys;
      for (int64_t key = seen.first; key < seen.end(); ++key) {
        const int64_t i = key * kPitch + query;
        const Vector term = is_one_row ? hn::Set(d, bias_[key])
                                       : hn::IfThenElseZero(is_real, hn::Load(d, bias_ + i));
        hn::Store(hn::MulAdd(hn::Load(d, scores_ + i), scale, term), d, scores_ + i);
      }
    }
  }

  // Adds -inf where a query does not see a key, which keeps a NaN as the formula does.
  void hide(int64_t query, VisibleKeys visible) {
    const Floats d;
    for (int64_t key = visible.keys.first; key < visible.keys.end(); ++key) {
      float* const place = scores_ + key * kPitch + query;
      const Vector score = hn::Load(d, place);
      const auto sees = lanes_seeing(visible.words[key], query);
      hn::Store(hn::IfThenElse(sees, score, hn::Sub(score, hn::Inf(d))), d, place);
    }
  }

  // Turns the scores of a vector of queries into weights, and notes in `kept_` by how much their
  // earlier sums shrink.
  HWY_INLINE void weigh(QueryBlock& block, int64_t query, Interval keys) {
    const Floats d;
    float* const column = scores_ + keys.first * kPitch + query;
    const Vector before = hn::Load(d, block.maxima + query);
    Vector largest[4] = {before, before, before, before};
    int64_t key = 0;
    for (; key + 4 <= keys.count; key += 4) {
      for (int i = 0; i < 4; ++i)
        largest[i] = hn::Max(largest[i], hn::Load(d, column + (key + i) * kPitch));
    }
    for (; key < keys.count; ++key)
      largest[0] = hn::Max(largest[0], hn::Load(d, column + key * kPitch));
    const Vector maximum =
        hn::Max(hn::Max(largest[0], largest[1]), hn::Max(largest[2], largest[3]));

    const Vector shift = shift_for(maximum);
    const float unit = block.unit();
    Vector sum = hn::Zero(d);
#pragma GCC unroll 4
    for (key = 0; key < keys.count; ++key) {
      const Vector weight = weight_of(hn::Sub(hn::Load(d, column + key * kPitch), shift), unit);
      hn::Store(weight, d, column + key * kPitch);
      sum = hn::Add(sum, weight);
    }
    const Vector kept = weight_of(hn::Sub(before, shift), unit);
    hn::Store(kept, d, kept_ + query);
    hn::Store(maximum, d, block.maxima + query);
    hn::Store(hn::MulAdd(hn::Load(d, block.sums + query), kept, sum), d, block.sums + query);
  }

  alignas(64) float scores_[kMostKeys * kPitch];
  alignas(64) float bias_[kMostKeys * kPitch];
  alignas(64) float kept_[kMostBlockQueries];
  VisibleKeys visible_[kMostBlockQueries / kGroupQueries];
  int64_t groups_;
  bool is_rectangle_;  // Whether all groups see the same keys.
};

}  // namespace rush::cpu::HWY_NAMESPACE::attention
HWY_AFTER_NAMESPACE();

#endif
