// Attention's backward pass, a head to a task. Each block of weights P is computed anew from the
// scores and their statistics. With dO the result's gradient, and D the row sums of dO * O:
//
//   dV += P^T dO      dS = scale P * (dO V^T - D)      dK += dS^T Q      dQ += dS K
//
// As in the forward pass, P and dS are kept transposed, with a query in each lane.

#include "backends/cpu/attention/attend_backward.h"

#include <new>

#include "backends/cpu/gemm/packing.h"
#include "core/shape.h"
#include "core/thread_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/attention/attend_backward.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/attention/query_block-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE::attention {
namespace {

constexpr int64_t kMostKeys = 72;
constexpr int64_t kStripeKeys = 12;
constexpr int64_t kMostGroups = kMostBlockQueries / kGroupQueries;
constexpr int64_t kPitch = pitch_for(kMostBlockQueries);

// Scratch memory for rows that hold whole vectors, whose padding is zero.
class Buffer {
 public:
  Buffer(int64_t rows, int64_t columns)
      : memory_(checked_numel({rows, pitch_for(columns)})),
        matrix_{memory_.data(), rows, columns, pitch_for(columns)} {
    if (columns % kLanes != 0) clear();
  }

  void clear() const { std::fill(memory_.begin(), memory_.end(), 0.0f); }
  Matrix<float> rows(Interval some) const { return matrix_.block(some, {0, matrix_.columns}); }
  Matrix<float> columns(Interval some) const { return matrix_.block({0, matrix_.rows}, some); }

 private:
  Scratch<float> memory_;
  Matrix<float> matrix_;
};

// A block of the queries or of dO, both as it is and transposed: products need each.
struct BothWays {
  explicit BothWays(int64_t width)
      : plain(kMostBlockQueries, width), turned(width, kMostBlockQueries) {}

  void read(const Tile& source, int64_t count) const {
    read_floats(source, plain.rows({0, count}));
    if (count % kLanes != 0) turned.clear();
    copy_to_rows<float>(plain.rows({0, count}).transposed(), turned.columns({}).data, kPitch);
  }

  Buffer plain;
  Buffer turned;
};

// Keys and queries, counted within their blocks.
struct Patch {
  Interval keys;
  Interval queries;
  bool is_masked;
};

// It is too large for a small stack.
struct Workspace {
  alignas(64) float weights[kMostKeys * kPitch];
  alignas(64) float of_scores[kMostKeys * kPitch];
  alignas(64) float bias[kMostKeys * kPitch];
  // Rows of the largest scores and of the logarithms of the sums.
  alignas(64) float statistics[2 * kMostBlockQueries];
  alignas(64) float dots[kMostBlockQueries];
  float ones[kMostKeys];
  PrefetchQueue upcoming;
};

class HeadPass {
 public:
  HeadPass(const AttentionProblem& problem, const AttentionGradients& gradients,
           HeadVisibility visibility, int64_t head)
      : problem_(problem),
        gradients_(gradients),
        visibility_(visibility),
        head_(head),
        has_bias_(problem.mask.defined() && problem.mask[0].dtype != kBool),
        work_(*new(memory_.data()) Workspace) {
    std::fill_n(work_.ones, kMostKeys, 1.0f);
  }

  void run() {
    const Interval all{0, problem_.keys};
    read_floats(problem_.key[head_], keys_.rows(all));
    read_floats(problem_.value[head_], values_.rows(all));
    of_keys_.clear();
    of_values_.clear();
    const int64_t key_step = even_block(problem_.keys, kMostKeys, kStripeKeys);
    const int64_t step = even_block(problem_.queries, kMostBlockQueries, kGroupQueries);
    for (int64_t first = 0; first < problem_.queries; first += step) {
      rows_ = {first, std::min(step, problem_.queries - first)};
      read_queries();
      queue_upcoming();
      for (int64_t key = 0; key < problem_.keys; key += key_step)
        differentiate_block({key, std::min(key_step, problem_.keys - key)});
      write_floats(of_queries_.rows({0, rows_.count}), from(gradients_.query[head_], first));
    }
    write_floats(of_keys_.rows(all), gradients_.key[head_]);
    write_floats(of_values_.rows(all), gradients_.value[head_]);
  }

 private:
  void read_queries() {
    const auto block_of = [&](const HeadMatrices& all) { return from(all[head_], rows_.first); };
    const Interval rows{0, rows_.count};
    queries_.read(block_of(problem_.query), rows.count);
    upstream_.read(block_of(gradients_.result), rows.count);
    std::fill_n(work_.statistics, 2 * kMostBlockQueries, 0.0f);
    read_floats(transposed(block_of(problem_.statistics)),
                {work_.statistics, 2, rows.count, kMostBlockQueries});
    read_floats(block_of(problem_.result), results_.rows(rows));
    std::fill_n(work_.dots, kMostBlockQueries, 0.0f);
    for (int64_t row = 0; row < rows.count; ++row) {
      const float* const result = results_.rows(rows).at(row, 0);
      const float* const gradient = upstream_.plain.rows(rows).at(row, 0);
      work_.dots[row] = sum_chunks<float>(problem_.value_width, [&](auto sum, auto chunk) HWY_ATTR {
        return hn::MulAdd(chunk.load(result), chunk.load(gradient), sum);
      });
    }
    of_queries_.clear();
  }

  // After a head's last block, this thread will probably take the next head.
  void queue_upcoming() {
    PrefetchQueue& queue = work_.upcoming;
    queue.clear();
    queue.add(from(gradients_.query[head_], rows_.first), {rows_.count, problem_.key_width});
    const bool is_last = rows_.end() == problem_.queries;
    const int64_t head = is_last ? head_ + 1 : head_;
    const int64_t first = is_last ? 0 : rows_.end();
    if (head < problem_.heads) {
      const int64_t rows = std::min(kMostBlockQueries, problem_.queries - first);
      queue.add(from(problem_.query[head], first), {rows, problem_.key_width});
      queue.add(from(gradients_.result[head], first), {rows, problem_.value_width});
      queue.add(from(problem_.result[head], first), {rows, problem_.value_width});
    }
    if (!is_last) return;
    queue.add(gradients_.key[head_], {problem_.keys, problem_.key_width});
    queue.add(gradients_.value[head_], {problem_.keys, problem_.value_width});
    if (head == problem_.heads) return;
    queue.add(problem_.key[head], {problem_.keys, problem_.key_width});
    queue.add(problem_.value[head], {problem_.keys, problem_.value_width});
  }

  const VisibilityWord* words_for(int64_t query) const {
    return visibility_.of_group((rows_.first + query) / kGroupQueries);
  }

  void differentiate_block(Interval block) {
    const int64_t groups = divide_up(rows_.count, kGroupQueries);
    Interval seen[kMostGroups];
    bool sees_any = false;
    bool is_masked = false;
    for (int64_t group = 0; group < groups; ++group) {
      const VisibleKeys visible = find_visible(words_for(group * kGroupQueries), block);
      seen[group] = visible.keys;
      sees_any |= visible.keys.count > 0;
      is_masked |= visible.words != nullptr || visible.keys.count < block.count;
    }
    if (!sees_any) return;
    block_ = block;
    if (has_bias_) read_bias();
    if (!is_masked) {
      add_to_keys({{0, block.count}, {0, rows_.count}, false});
      return add_to_queries({0, block.count}, {0, rows_.count});
    }
    // Each stripe of keys gets only the groups of queries that see it: a staircase, if causal.
    for (int64_t key = 0; key < block.count; key += kStripeKeys) {
      const Interval stripe{key, std::min(kStripeKeys, block.count - key)};
      const auto misses = [&](int64_t group) {
        return seen[group].first >= stripe.end() || seen[group].end() <= stripe.first;
      };
      int64_t first = 0;
      int64_t end = groups;
      while (first < end && misses(first)) ++first;
      while (first < end && misses(end - 1)) --end;
      if (first < end) add_to_keys({stripe, queries_of(first, end), true});
    }
    for (int64_t group = 0; group < groups; ++group) {
      if (seen[group].count > 0) add_to_queries(seen[group], queries_of(group, group + 1));
    }
  }

  Interval queries_of(int64_t first_group, int64_t end_group) const {
    const int64_t first = first_group * kGroupQueries;
    return {first, std::min(end_group * kGroupQueries, rows_.count) - first};
  }

  void read_bias() {
    if (rows_.count % kLanes != 0) std::fill_n(work_.bias, block_.count * kPitch, 0.0f);
    read_floats(transposed(from(problem_.mask[head_], rows_.first, block_.first)),
                {work_.bias, block_.count, rows_.count, kPitch});
  }

  static Matrix<float> part_of(float* block, Interval keys, Interval queries) {
    return Matrix<float>{block, kMostKeys, kMostBlockQueries, kPitch}.block(keys, queries);
  }

  void add_to_keys(const Patch& patch) {
    const Interval keys{block_.first + patch.keys.first, patch.keys.count};
    const Interval queries = patch.queries;
    const Matrix<float> weights = part_of(work_.weights, patch.keys, queries);
    const Matrix<float> of_scores = part_of(work_.of_scores, patch.keys, queries);
    PrefetchQueue& queue = work_.upcoming;
    constexpr auto product = multiply<LeftOrder::Rows>;
    product({keys_.rows(keys), queries_.turned.columns(queries), weights, queue});
    product({values_.rows(keys), upstream_.turned.columns(queries), of_scores, queue});
    for (int64_t query = queries.first; query < queries.end(); query += kLanes) weigh(patch, query);
    product({weights, upstream_.plain.rows(queries), of_values_.rows(keys), queue, work_.ones});
    product({of_scores, queries_.plain.rows(queries), of_keys_.rows(keys), queue, work_.ones});
  }

  void add_to_queries(Interval keys, Interval queries) {
    multiply<LeftOrder::Columns>({part_of(work_.of_scores, keys, queries).transposed(),
                                  keys_.rows({block_.first + keys.first, keys.count}),
                                  of_queries_.rows(queries), work_.upcoming, work_.ones});
  }

  // For a vector of queries, turns Q K^T into P, and dO V^T into dS.
  HWY_FLATTEN void weigh(const Patch& patch, int64_t query) const {
    const Floats d;
    const Vector scale = hn::Set(d, problem_.scale);
    const Vector maximum = hn::Load(d, work_.statistics + query);
    const Vector log_sum = hn::Load(d, work_.statistics + kMostBlockQueries + query);
    const Vector dot = hn::Load(d, work_.dots + query);
    const VisibilityWord* const words = patch.is_masked ? words_for(query) + block_.first : nullptr;
    const float* const bias = has_bias_ ? work_.bias : nullptr;
    float* const weights = work_.weights;
    float* const of_scores = work_.of_scores;
    for (int64_t key = patch.keys.first, end = patch.keys.end(); key < end; ++key) {
      const int64_t i = key * kPitch + query;
      const Vector score = hn::MulAdd(hn::Load(d, weights + i), scale,
                                      bias != nullptr ? hn::Load(d, bias + i) : hn::Zero(d));
      const Vector exponent = hn::Sub(hn::Sub(score, maximum), log_sum);
      Vector weight = weight_of(at_most(exponent, hn::Zero(d)), 1);
      if (words != nullptr) weight = hn::IfThenElseZero(lanes_seeing(words[key], query), weight);
      hn::Store(weight, d, weights + i);
      hn::Store(hn::Mul(hn::Mul(weight, scale), hn::Sub(hn::Load(d, of_scores + i), dot)), d,
                of_scores + i);
    }
  }

  const AttentionProblem& problem_;
  const AttentionGradients& gradients_;
  const HeadVisibility visibility_;
  const int64_t head_;
  const bool has_bias_;
  const Scratch<Workspace> memory_{1};
  Workspace& work_;

  const Buffer keys_{problem_.keys, problem_.key_width};
  const Buffer values_{problem_.keys, problem_.value_width};
  const Buffer of_keys_{problem_.keys, problem_.key_width};
  const Buffer of_values_{problem_.keys, problem_.value_width};

  Interval rows_;   // The block of queries.
  Interval block_;  // The block of keys.
  const BothWays queries_{problem_.key_width};
  const BothWays upstream_{problem_.value_width};
  const Buffer results_{kMostBlockQueries, problem_.value_width};
  const Buffer of_queries_{kMostBlockQueries, problem_.key_width};
};

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE::attention

namespace rush::cpu::HWY_NAMESPACE {

void differentiate_heads(const AttentionProblem& problem, const AttentionGradients& gradients) {
  const ThreadLimit limit(problem.is_worth_threads() ? 0 : 1);
  const Visibility visibility(problem.mask, problem.is_causal, problem.queries, problem.keys);
  parallel_tasks(problem.heads, [&](int64_t head) HWY_ATTR {
    attention::HeadPass(problem, gradients, visibility.of_head(head), head).run();
  });
}

}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void attend_backward(const AttentionProblem& problem, const AttentionGradients& gradients) {
  RUSH_FOR_THIS_CPU(differentiate_heads)(problem, gradients);
}

}  // namespace rush::cpu
#endif
