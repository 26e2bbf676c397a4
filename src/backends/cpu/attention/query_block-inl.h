// The online softmax of some queries of one head, which meet the keys a block at a time. It is
// compiled once per target.

#if defined(RUSH_BACKENDS_CPU_ATTENTION_QUERY_BLOCK_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_ATTENTION_QUERY_BLOCK_INL_H_
#undef RUSH_BACKENDS_CPU_ATTENTION_QUERY_BLOCK_INL_H_
#else
#define RUSH_BACKENDS_CPU_ATTENTION_QUERY_BLOCK_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/cpu/attention/attend.h"
#include "backends/cpu/attention/product-inl.h"
#include "backends/cpu/attention/visibility.h"
#include "backends/cpu/vector_loop-inl.h"
#include "backends/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE::attention {

inline constexpr float kMinusInfinity = -std::numeric_limits<float>::infinity();
inline constexpr int64_t kLineFloats = 16;
inline constexpr int64_t kMostBlockQueries = 64;

// A row stride of an odd number of cache lines spreads a column over all the sets of a cache.
constexpr int64_t pitch_for(int64_t width) { return round_up(width, kLineFloats) | kLineFloats; }

// e^(unit x) for x <= 0. Weights below 2^-92 are dropped, or their products would be denormal, and
// slow.
HWY_INLINE Vector weight_of(Vector x, float unit) {
  const Floats d;
  const Vector power = hn::Mul(x, hn::Set(d, unit * math_detail::kLog2E));
  return hn::IfThenZeroElse(hn::Lt(power, hn::Set(d, -92.0f)), math_detail::bounded_exp2(d, power));
}

// What is subtracted from scores. While all are -inf it must be finite, to give weights of 0.
HWY_INLINE Vector shift_for(Vector maximum) {
  return at_least(maximum, hn::Set(Floats(), std::numeric_limits<float>::lowest()));
}

// Of the vector of queries that starts at `query`, those whose bits are set in `word`.
HWY_INLINE hn::Mask<Floats> lanes_seeing(VisibilityWord word, int64_t query) {
  const hn::RebindToUnsigned<Floats> du;
  alignas(64) static constexpr uint32_t kBits[kGroupQueries] = {
      1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
  const auto bits = hn::Load(du, kBits + query % kGroupQueries);
  return hn::RebindMask(Floats(), hn::TestBit(hn::Set(du, word), bits));
}

// Keys and values as the products take them, with contiguous rows. Those of `values` hold whole
// vectors.
struct KeyBlock {
  Interval range;
  Matrix<const float> keys;
  Matrix<const float> values;
  PrefetchQueue& upcoming;
};

// Each query's softmax is kept as its largest score so far, and as the sums of its weights and of
// its weighted values relative to that.
struct QueryBlock {
  int64_t head;
  Interval rows;
  HeadVisibility visibility;
  Tile bias;  // The block's rows of a floating-point mask. Its data is null if there is none.
  // The scale is applied where that is free: within the exponential. Only if a bias must be added,
  // or if the scale would not keep the order of the scores, are they multiplied by it first.
  bool scales_first;
  float scale;
  Matrix<float> queries;
  Matrix<float> outputs;
  HWY_ALIGN float maxima[kMostBlockQueries];
  HWY_ALIGN float sums[kMostBlockQueries];

  // What is left to multiply scores and `maxima` by.
  float unit() const { return scales_first ? 1 : scale; }

  void start(const AttentionProblem& problem) {
    const bool has_bias = problem.mask.defined() && problem.mask[0].dtype != kBool;
    bias = has_bias ? from(problem.mask[head], rows.first) : Tile{};
    scale = problem.scale;
    scales_first = has_bias || !(scale > 0 && scale <= 0x1p64f);
    std::fill_n(maxima, kMostBlockQueries, kMinusInfinity);
    std::fill_n(sums, kMostBlockQueries, 0.0f);
    std::fill_n(outputs.data, outputs.rows * outputs.row_stride, 0.0f);
  }

  void finish(const AttentionProblem& problem) {
    const Floats d;
    const Tile result = from(problem.result[head], rows.first);
    const bool is_direct = result.dtype == kFloat && result.column_stride == 1;
    for (int64_t row = 0; row < rows.count; ++row) {
      const Vector factor = hn::Set(d, sums[row] != 0 ? 1 / sums[row] : unattended(row));
      float* const output = outputs.at(row, 0);
      float* const target =
          is_direct ? reinterpret_cast<float*>(result.data) + row * result.row_stride : output;
      for_each_chunk<float>(0, outputs.columns, [&](auto chunk) HWY_ATTR {
        chunk.store(hn::Mul(chunk.load(output), factor), target);
      });
    }
    if (!is_direct) write_floats(outputs, result);
    if (!problem.log_sums.defined() && !problem.statistics.defined()) return;
    float pairs[kMostBlockQueries][2];
    for (int64_t row = 0; row < rows.count; ++row) {
      const bool attends = sums[row] != 0;
      pairs[row][0] = attends ? maxima[row] * unit() : 0;
      pairs[row][1] = attends ? std::log(sums[row]) : 0;
      sums[row] = pairs[row][0] + pairs[row][1];
    }
    if (problem.log_sums.defined()) {
      write_floats({sums, rows.count, 1, 1}, from(problem.log_sums[head], rows.first));
    } else {
      write_floats({pairs[0], rows.count, 2, 2}, from(problem.statistics[head], rows.first));
    }
  }

 private:
  // A query that sees no key gives zeros, unless it holds a NaN, whose scores were never computed.
  float unattended(int64_t row) const {
    for (int64_t i = 0; i < queries.columns; ++i) {
      if (std::isnan(*queries.at(row, i))) return *queries.at(row, i);
    }
    return 0;
  }
};

}  // namespace rush::cpu::HWY_NAMESPACE::attention
HWY_AFTER_NAMESPACE();

#endif
