// A task takes one span of the keys of one family, which is a run of heads with the same keys and
// values. It leaves a softmax over that span for each of the family's queries, and these are merged
// at the end. Spans follow from the sizes alone, so any number of threads gives the same bits.

#include "backends/cpu/attention/few_queries.h"

#include <numeric>

#include "backends/cpu/scratch.h"
#include "core/shape.h"
#include "core/thread_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/attention/few_queries.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/attention/query_block-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE::attention {
namespace {

// Spans are short where that gives threads enough tasks to share evenly. The values of the longest
// stay in L2.
constexpr int64_t kShortestSpan = 32;
constexpr int64_t kLongestSpan = 256;
constexpr int64_t kWantedTasks = 32;
// Reading this many elements takes several times as long as handing them to another thread.
constexpr int64_t kLeastElementsPerThread = 1 << 12;
// Keys that are scored at once, and how many are fetched ahead of them.
constexpr int kKeysAtOnce = 4;
constexpr int64_t kKeysAhead = 8;
// So many values stay in L1 while each query takes its sum of them.
constexpr int64_t kValuesAtOnce = 32;

// `source` as float32 with contiguous rows, in the sizes of `buffer`: in place if it is that.
Matrix<const float> as_floats(const Tile& source, const Matrix<float>& buffer) {
  if (source.dtype == kFloat && source.column_stride == 1) {
    return {reinterpret_cast<const float*>(source.data), buffer.rows, buffer.columns,
            source.row_stride};
  }
  read_floats(source, buffer);
  return buffer;
}

// A row past the end does no harm.
template <int kLocality>
HWY_INLINE void prefetch_rows(const Matrix<const float>& matrix, Interval rows) {
  for (int64_t row = rows.first; row < rows.end(); ++row) {
    for (int64_t column = 0; column < matrix.columns; column += kLineFloats) {
      __builtin_prefetch(matrix.data + row * matrix.row_stride + column, 0, kLocality);
    }
  }
}

// Adds up the 128-bit blocks of a vector.
template <class D>
HWY_INLINE hn::Vec<hn::Full128<float>> sum_of_blocks(D /*d*/, hn::Vec<D> v) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return v;
  } else {
    const hn::Half<D> half;
    return sum_of_blocks(half, hn::Add(hn::LowerHalf(half, v), hn::UpperHalf(half, v)));
  }
}

// scores += scale * (query . key), for `kKeys` keys from `first` on.
template <int kKeys>
HWY_INLINE void add_scores(const float* query, const Matrix<const float>& keys, int64_t first,
                           float scale, float* scores) {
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
    const hn::Full128<float> four;
    const auto products = sum_of_blocks(d, fold(fold(sums[0], sums[2]), fold(sums[1], sums[3])));
    const auto biases = hn::LoadU(four, scores + first);
    hn::StoreU(hn::MulAdd(products, hn::Set(four, scale), biases), four, scores + first);
  } else {
    scores[first] += scale * hn::GetLane(hn::SumOfLanes(d, sums[0]));
  }
}

// out += weights x values. `out` has room for whole vectors.
HWY_INLINE void add_weighted(const float* weights, const Matrix<const float>& values, float* out) {
  const Floats d;
  constexpr int kVectors = 4;
  int64_t column = 0;
  for (; column + kVectors * kLanes <= values.columns; column += kVectors * kLanes) {
    Vector sums[kVectors];
    for (int v = 0; v < kVectors; ++v) sums[v] = hn::Load(d, out + column + v * kLanes);
    const float* value = values.data + column;
    for (int64_t row = 0; row < values.rows; ++row, value += values.row_stride) {
      const Vector weight = hn::Set(d, weights[row]);
      for (int v = 0; v < kVectors; ++v) {
        sums[v] = hn::MulAdd(weight, hn::LoadU(d, value + v * kLanes), sums[v]);
      }
    }
    for (int v = 0; v < kVectors; ++v) hn::Store(sums[v], d, out + column + v * kLanes);
  }
  for_each_chunk<float>(column, values.columns, [&](auto chunk) HWY_ATTR {
    Vector sum = hn::Load(d, out + chunk.offset);
    for (int64_t row = 0; row < values.rows; ++row) {
      sum = hn::MulAdd(hn::Set(d, weights[row]), chunk.load(values.at(row, 0)), sum);
    }
    hn::Store(sum, d, out + chunk.offset);
  });
}

// One query's softmax over some keys: its largest score, and the sums of its weights and of its
// weighted values relative to that. The latter follow it in memory.
struct alignas(64) Softmax {
  float maximum;
  float sum;

  float* values() { return reinterpret_cast<float*>(this + 1); }
};

// Turns scores into weights.
void weigh(float* scores, int64_t count, Softmax& softmax) {
  const Floats d;
  softmax.maximum = row_maximum(scores, count);
  const Vector shift = shift_for(hn::Set(d, softmax.maximum));
  Vector sums = hn::Zero(d);
  for_each_chunk<float>(0, count, [&](auto chunk) HWY_ATTR {
    const Vector weight = weight_of(hn::Sub(chunk.load(scores), shift), 1);
    chunk.store(weight, scores);
    sums = hn::Add(sums, chunk.padded(weight, hn::Zero(d)));
  });
  softmax.sum = hn::GetLane(hn::SumOfLanes(d, sums));
}

// Rows count the queries of all heads.
class FewQueries {
 public:
  explicit FewQueries(const AttentionProblem& problem)
      : problem_(problem),
        family_heads_(std::gcd(problem.key.heads_sharing(), problem.value.heads_sharing())),
        families_(problem.heads / family_heads_),
        span_keys_(std::clamp(problem.keys / divide_up(kWantedTasks, families_), kShortestSpan,
                              kLongestSpan)),
        spans_(std::max<int64_t>(divide_up(problem.keys, span_keys_), 1)),
        softmax_lines_(1 + divide_up(problem.value_width, kLineFloats)),
        softmaxes_(checked_numel({problem.heads, problem.queries, spans_, softmax_lines_})) {
    span_keys_ = round_up(divide_up(problem.keys, spans_), kKeysAtOnce);
  }

  void run() const {
    const int64_t span_elements =
        checked_numel({span_keys_ + 1, problem_.key_width + problem_.value_width});
    parallel_for(0, families_ * spans_, divide_up(kLeastElementsPerThread, span_elements),
                 [&](int64_t first, int64_t end) HWY_ATTR {
                   for (int64_t task = first; task < end; ++task) {
                     attend(task / spans_, task % spans_);
                   }
                 });
    const int64_t head_elements = problem_.queries * spans_ * problem_.value_width;
    parallel_for(0, problem_.heads, divide_up(kLeastElementsPerThread, head_elements),
                 [&](int64_t first, int64_t end) HWY_ATTR {
                   for (int64_t head = first; head < end; ++head) {
                     for (int64_t query = 0; query < problem_.queries; ++query) finish(head, query);
                   }
                 });
  }

 private:
  Softmax& softmax_of(int64_t row, int64_t span) const {
    return softmaxes_[(row * spans_ + span) * softmax_lines_];
  }

  // What the mask adds to a query's scores.
  void read_biases(int64_t head, int64_t query, Interval keys, float* biases) const {
    const Tile mask =
        problem_.mask.defined() ? from(problem_.mask[head], query, keys.first) : Tile{};
    if (!problem_.mask.defined()) {
      std::fill_n(biases, keys.count, 0.0f);
    } else if (mask.dtype == kBool) {
      const auto* const sees = reinterpret_cast<const uint8_t*>(mask.data);
      const auto read = [&](int64_t stride) {
        for (int64_t i = 0; i < keys.count; ++i) {
          biases[i] = sees[i * stride] != 0 ? 0 : kMinusInfinity;
        }
      };
      // A constant stride lets the loop be vectorised.
      mask.column_stride == 1 ? read(1) : read(mask.column_stride);
    } else {
      read_floats(mask, {biases, 1, keys.count});
    }
    if (!problem_.is_causal) return;
    for (int64_t key = std::max(query + 1, keys.first); key < keys.end(); ++key) {
      biases[key - keys.first] = kMinusInfinity;
    }
  }

  // The columns from the first in which any row is not -inf to the last.
  static Interval visible_part(const Matrix<float>& biases) {
    int64_t first = biases.columns;
    int64_t end = 0;
    for (int64_t row = 0; row < biases.rows; ++row) {
      const float* const own = biases.at(row, 0);
      int64_t key = 0;
      while (key < first && own[key] == kMinusInfinity) ++key;
      first = key;
      for (key = biases.columns; key > end && own[key - 1] == kMinusInfinity;) --key;
      end = key;
    }
    return first < end ? Interval{first, end - first} : Interval{};
  }

  // Memory is busiest when it serves two streams, so the values are fetched meanwhile.
  HWY_INLINE void score(const Matrix<const float>& queries, const Matrix<const float>& keys,
                        const Matrix<const float>& values, const Matrix<float>& scores) const {
    const float scale = problem_.scale;
    int64_t key = 0;
    for (; key + kKeysAtOnce <= keys.rows; key += kKeysAtOnce) {
      prefetch_rows<3>(keys, {key + kKeysAhead, kKeysAtOnce});
      prefetch_rows<2>(values, {key, kKeysAtOnce});
      for (int64_t row = 0; row < queries.rows; ++row) {
        add_scores<kKeysAtOnce>(queries.at(row, 0), keys, key, scale, scores.at(row, 0));
      }
    }
    prefetch_rows<2>(values, {key, keys.rows - key});
    for (; key < keys.rows; ++key) {
      for (int64_t row = 0; row < queries.rows; ++row) {
        add_scores<1>(queries.at(row, 0), keys, key, scale, scores.at(row, 0));
      }
    }
  }

  void attend(int64_t family, int64_t span) const {
    const int64_t first_head = family * family_heads_;
    const int64_t first_row = first_head * problem_.queries;
    const int64_t rows = family_heads_ * problem_.queries;
    const int64_t key_width = problem_.key_width;
    const int64_t value_width = problem_.value_width;
    const int64_t first_key = std::min(span * span_keys_, problem_.keys);
    const Interval range{first_key, std::min(span_keys_, problem_.keys - first_key)};

    const Scratch<float> memory(checked_numel({rows + span_keys_, key_width + value_width}) +
                                rows * span_keys_);
    const Matrix<float> biases{memory.data(), rows, range.count, span_keys_};
    const Matrix<float> queries{biases.data + rows * span_keys_, rows, key_width, key_width};
    for (int64_t head = 0, row = 0; head < family_heads_; ++head) {
      read_floats(problem_.query[first_head + head],
                  queries.block({row, problem_.queries}, {0, key_width}));
      for (int64_t query = 0; query < problem_.queries; ++query, ++row) {
        read_biases(first_head + head, query, range, biases.at(row, 0));
      }
    }

    const Interval seen = visible_part(biases);
    const Matrix<float> scores = biases.block({0, rows}, seen);
    float* const buffer = queries.data + rows * key_width;
    const Matrix<const float> keys =
        as_floats(from(problem_.key[first_head], range.first + seen.first),
                  {buffer, seen.count, key_width, key_width});
    const Matrix<const float> values =
        as_floats(from(problem_.value[first_head], range.first + seen.first),
                  {buffer + seen.count * key_width, seen.count, value_width, value_width});
    score(queries, keys, values, scores);

    for (int64_t row = 0; row < rows; ++row) {
      Softmax& softmax = softmax_of(first_row + row, span);
      weigh(scores.at(row, 0), seen.count, softmax);
      std::fill_n(softmax.values(), round_up(value_width, kLanes), 0.0f);
    }
    for (int64_t key = 0; key < seen.count; key += kValuesAtOnce) {
      const Matrix<const float> some =
          values.block({key, std::min(kValuesAtOnce, seen.count - key)}, {0, value_width});
      for (int64_t row = 0; row < rows; ++row) {
        add_weighted(scores.at(row, key), some, softmax_of(first_row + row, span).values());
      }
    }
  }

  // Merges a row's softmaxes into that of its first span.
  Softmax& merge(int64_t row) const {
    const Floats d;
    Softmax& whole = softmax_of(row, 0);
    float maximum = whole.maximum;
    for (int64_t span = 1; span < spans_; ++span) {
      maximum = std::max(maximum, softmax_of(row, span).maximum);
    }
    const Vector shift = shift_for(hn::Set(d, maximum));
    float sum = 0;
    for (int64_t span = 0; span < spans_; ++span) {
      Softmax& part = softmax_of(row, span);
      const Vector factor = weight_of(hn::Sub(hn::Set(d, part.maximum), shift), 1);
      sum += hn::GetLane(factor) * part.sum;
      for (int64_t i = 0; i < problem_.value_width; i += kLanes) {
        const Vector before = span == 0 ? hn::Zero(d) : hn::Load(d, whole.values() + i);
        hn::Store(hn::MulAdd(factor, hn::Load(d, part.values() + i), before), d,
                  whole.values() + i);
      }
    }
    whole.maximum = maximum;
    whole.sum = sum;
    return whole;
  }

  // A query that sees no key gives zeros, unless it holds a NaN, whose scores were never computed.
  float unattended(int64_t head, int64_t query) const {
    const Scratch<float> row(problem_.key_width);
    read_floats(from(problem_.query[head], query), {row.data(), 1, problem_.key_width});
    const float* found =
        std::find_if(row.begin(), row.end(), [](float x) { return std::isnan(x); });
    return found != row.end() ? *found : 0;
  }

  void finish(int64_t head, int64_t query) const {
    Softmax& whole = merge(head * problem_.queries + query);
    const bool attends = whole.sum != 0;
    const Vector factor = hn::Set(Floats(), attends ? 1 / whole.sum : unattended(head, query));
    const Tile result = from(problem_.result[head], query);
    const bool is_direct = result.dtype == kFloat && result.column_stride == 1;
    float* const target = is_direct ? reinterpret_cast<float*>(result.data) : whole.values();
    for_each_chunk<float>(0, problem_.value_width, [&](auto chunk) HWY_ATTR {
      chunk.store(hn::Mul(chunk.load(whole.values()), factor), target);
    });
    if (!is_direct) write_floats({target, 1, problem_.value_width}, result);

    if (!problem_.log_sums.defined() && !problem_.statistics.defined()) return;
    float pair[2] = {attends ? whole.maximum : 0, attends ? std::log(whole.sum) : 0};
    if (problem_.statistics.defined()) {
      return write_floats({pair, 1, 2}, from(problem_.statistics[head], query));
    }
    pair[0] += pair[1];
    write_floats({pair, 1, 1}, from(problem_.log_sums[head], query));
  }

  const AttentionProblem& problem_;
  int64_t family_heads_;
  int64_t families_;
  int64_t span_keys_;
  int64_t spans_;
  int64_t softmax_lines_;
  Scratch<Softmax> softmaxes_;
};

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE::attention

namespace rush::cpu::HWY_NAMESPACE {

void attend_in_spans(const AttentionProblem& problem) { attention::FewQueries(problem).run(); }

}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void attend_to_few_queries(const AttentionProblem& problem) {
  RUSH_FOR_THIS_CPU(attend_in_spans)(problem);
}

}  // namespace rush::cpu
#endif
