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
#include "backends/cpu/attention/span_products-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE::attention {
namespace {

// Spans are short where that gives threads enough tasks to share evenly. The values of the longest
// stay in L2.
constexpr int64_t kShortestSpan = 64;
constexpr int64_t kLongestSpan = 256;
constexpr int64_t kWantedTasks = 32;
// Reading this many elements takes several times as long as handing them to another thread.
constexpr int64_t kLeastElementsPerThread = 1 << 12;

// `source` as float32 with contiguous rows, in the sizes of `buffer`: in place if it is that.
Matrix<const float> as_floats(const Tile& source, const Matrix<float>& buffer) {
  if (source.dtype == kFloat && source.column_stride == 1) {
    return {reinterpret_cast<const float*>(source.data), buffer.rows, buffer.columns,
            source.row_stride};
  }
  read_floats(source, buffer);
  return buffer;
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
                 [&](int64_t first, int64_t end) HWY_ATTR { run_tasks(first, end); });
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

  // Sets `scores` to what is added to the products of a span, and returns the part that is seen.
  Interval start_scores(int64_t first_head, Interval keys, const Matrix<float>& scores) const {
    if (!problem_.mask.defined() && !problem_.is_causal) {
      std::fill_n(scores.data, scores.rows * scores.row_stride, 0.0f);
      return {0, keys.count};
    }
    for (int64_t head = 0, row = 0; head < family_heads_; ++head) {
      for (int64_t query = 0; query < problem_.queries; ++query, ++row) {
        read_biases(first_head + head, query, keys, scores.at(row, 0));
      }
    }
    return visible_part(scores.block({0, scores.rows}, {0, keys.count}));
  }

  // A family's operands, and working memory for one span of them.
  struct Family {
    int64_t first_head;
    Tile keys;
    Tile values;
    Matrix<float> queries;
    Matrix<float> scores;
    float* converted;
  };

  void run_tasks(int64_t first, int64_t end) const {
    const int64_t rows = family_heads_ * problem_.queries;
    const int64_t width = problem_.key_width;
    const Scratch<float> memory(checked_numel({rows + span_keys_, width + problem_.value_width}) +
                                rows * span_keys_);
    Family family{.queries = {memory.data(), rows, width, width},
                  .scores = {&memory[rows * width], rows, span_keys_, span_keys_},
                  .converted = &memory[rows * (width + span_keys_)]};
    family.first_head = first / spans_ * family_heads_;
    family.keys = problem_.key[family.first_head];
    for (int64_t left = end - first, span = first % spans_; left > 0; span = 0) {
      family.values = problem_.value[family.first_head];
      for (int64_t head = 0; head < family_heads_; ++head) {
        read_floats(problem_.query[family.first_head + head],
                    family.queries.block({head * problem_.queries, problem_.queries}, {0, width}));
      }
      const int64_t next_head = family.first_head + family_heads_;
      const Tile next_keys = next_head < problem_.heads ? problem_.key[next_head] : family.keys;
      for (; span < spans_ && left > 0; ++span, --left) {
        const Tile upcoming =
            span + 1 < spans_ ? from(family.keys, (span + 1) * span_keys_) : next_keys;
        attend(family, span, reinterpret_cast<const float*>(upcoming.data));
      }
      family.first_head = next_head;
      family.keys = next_keys;
    }
  }

  // `upcoming` are the keys of the next task.
  void attend(const Family& family, int64_t span, const float* upcoming) const {
    const int64_t first_key = std::min(span * span_keys_, problem_.keys);
    const Interval range{first_key, std::min(span_keys_, problem_.keys - first_key)};
    const Interval seen = start_scores(family.first_head, range, family.scores);
    const Matrix<float> scores = family.scores.block({0, family.scores.rows}, seen);
    const int64_t key_width = problem_.key_width;
    const int64_t value_width = problem_.value_width;
    const Matrix<const float> keys =
        as_floats(from(family.keys, first_key + seen.first),
                  {family.converted, seen.count, key_width, key_width});
    const Matrix<const float> values = as_floats(
        from(family.values, first_key + seen.first),
        {family.converted + seen.count * key_width, seen.count, value_width, value_width});
    add_scores({family.queries, keys, scores, values.data}, problem_.scale);

    const int64_t first_row = family.first_head * problem_.queries;
    for (int64_t row = 0; row < scores.rows; ++row) {
      weigh(scores.at(row, 0), seen.count, softmax_of(first_row + row, span));
    }
    const Matrix<float> sums{softmax_of(first_row, span).values(), scores.rows, value_width,
                             spans_ * softmax_lines_ * kLineFloats};
    weigh_values({scores, values, sums, upcoming});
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
