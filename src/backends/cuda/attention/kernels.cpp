#include <algorithm>

#include "backends/cuda/attention/problem.h"
#include "backends/cuda/device/pack.h"
#include "backends/cuda/device/strided_layout.h"
#include "core/check.h"
#include "kernels/_attend.h"
#include "kernels/_attend_backward.h"
#include "kernels/_attend_between.h"
#include "kernels/_scaled_dot_product_flash_attention_for_cpu.h"
#include "kernels/scaled_dot_product_attention.h"
#include "ops/attention/scale.h"

namespace rush::cuda_backend {
namespace {

// With more, a tile of 16 rows reads the keys in less time than a block for each query does.
constexpr int64_t kMostFewQueries = 4;
// The kernels count in 32 bits, and step past the end by less than this.
constexpr int64_t kMostRows = int64_t{1} << 30;
// A grid has at most 65535 blocks along z, which take 128 columns or more each.
constexpr int64_t kMostColumns = int64_t{1} << 22;

// The leading dimensions of a result, to which an operand's own broadcast or, in the last, repeat.
class Heads {
 public:
  explicit Heads(const TensorBase& result) : sizes_(result.sizes().slice(0, result.dim() - 2)) {
    for (int64_t dim = std::ssize(sizes_) - 1; dim >= 0; --dim) {
      if (dims_.empty() || sizes_[dim] != 1) dims_.push_back(dim);
      count_ *= sizes_[dim];
    }
    check<NotImplementedError>(std::ssize(dims_) <= kMostHeadDims,
                               "on a CUDA device, heads may lie in up to {} dimensions, but the "
                               "result has sizes {}. Flatten some of them.",
                               kMostHeadDims, result.sizes());
  }

  int64_t count() const { return count_; }
  int size(int i) const { return i < std::ssize(dims_) ? static_cast<int>(sizes_[dims_[i]]) : 1; }

  HeadMatrices of(const TensorBase& operand) const {
    if (!operand.defined()) return {};
    const size_t rank = sizes_.size();
    const DimVector strides = broadcast_strides(operand.sizes(), operand.strides(), rank + 2);
    HeadMatrices matrices{operand.data_ptr(), {}, strides[rank], strides[rank + 1]};
    for (size_t i = 0; i < dims_.size(); ++i) matrices.head_strides[i] = strides[dims_[i]];
    if (operand.dim() >= 3 && operand.size(-3) > 0) {
      matrices.heads_sharing = static_cast<int>(sizes_.back() / operand.size(-3));
    }
    const auto is_whole_packs = [&](int64_t count) {
      return count * operand.element_size() % kPackBytes == 0;
    };
    matrices.is_packed = strides.back() == 1 && is_aligned(matrices.data) &&
                         is_whole_packs(operand.size(-1)) &&
                         std::all_of(strides.begin(), strides.end() - 1, is_whole_packs);
    return matrices;
  }

  // `column` has a number for each query, and no dimension of columns.
  HeadMatrices of_column(const TensorBase& column) const {
    HeadMatrices matrices{column.data_ptr(), {}, column.stride(-1)};
    for (size_t i = 0; i < dims_.size(); ++i) matrices.head_strides[i] = column.stride(dims_[i]);
    return matrices;
  }

 private:
  IntArrayRef sizes_;
  // The innermost first.
  DimVector dims_;
  int64_t count_ = 1;
};

struct Arguments {
  const TensorBase& query;
  const TensorBase& key;
  const TensorBase& value;
  const TensorBase& mask;
  bool is_causal;
  std::optional<double> scale;
};

// There is at least one head and one query.
AttentionProblem problem_of(const Arguments& arguments, const TensorBase& result) {
  const auto& [query, key, value, mask, is_causal, scale] = arguments;
  const Heads heads(result);
  check<NotImplementedError>(
      std::max(query.size(-2), key.size(-2)) <= kMostRows / heads.count() &&
          std::max(key.size(-1), value.size(-1)) <= kMostColumns,
      "the query {} and the value {} are too large for a CUDA device. Split the batch.",
      query.sizes(), value.sizes());
  AttentionProblem problem{.dtype = query.dtype(),
                           .mask_dtype = mask.defined() ? mask.dtype() : ScalarType::Undefined,
                           .is_causal = is_causal,
                           .scale = static_cast<float>(attention_scale(query, scale)),
                           .heads = static_cast<int>(heads.count()),
                           .queries = static_cast<int>(query.size(-2)),
                           .keys = static_cast<int>(key.size(-2)),
                           .key_width = static_cast<int>(key.size(-1)),
                           .value_width = static_cast<int>(value.size(-1)),
                           .query = heads.of(query),
                           .key = heads.of(key),
                           .value = heads.of(value),
                           .result = heads.of(result),
                           .mask = heads.of(mask)};
  for (int i = 0; i < kMostHeadDims; ++i) problem.head_sizes[i] = heads.size(i);
  return problem;
}

bool fits_tiles(const TensorBase& key, const TensorBase& value) {
  return std::max(key.size(-1), value.size(-1)) <= kWidestTile;
}

void attend(const AttentionProblem& problem) {
  const bool has_few = problem.queries <= kMostFewQueries;
  (has_few || problem.width() > kWidestTile ? attend_by_rows : attend_in_tiles)(problem);
}

// For many wide queries, the composite's two matrix products are faster than `attend_by_rows`.
bool is_worth_fusing(const TensorBase& query, const TensorBase& key, const TensorBase& value) {
  return is_tiled_attention(query) &&
         std::max({query.dim(), key.dim(), value.dim()}) <= kMostHeadDims + 2 &&
         (query.size(-2) <= kMostFewQueries || fits_tiles(key, value));
}

// The sizes say whether heads are grouped.
void attention(const TensorBase& query, const TensorBase& key, const TensorBase& value,
               const TensorBase& mask, double /*dropout_p*/, bool is_causal,
               std::optional<double> scale, bool /*enable_gqa*/, const TensorBase& result) {
  if (result.numel() == 0) return;
  attend(problem_of({query, key, value, mask, is_causal, scale}, result));
}

bool accepts_attention(const TensorBase& query, const TensorBase& key, const TensorBase& value,
                       const TensorBase& /*mask*/, double dropout_p, bool /*is_causal*/,
                       std::optional<double> /*scale*/, bool /*enable_gqa*/) {
  return dropout_p == 0 && is_worth_fusing(query, key, value);
}

template <class... Others>
bool accepts_without_dropout(const TensorBase& query, const TensorBase& key,
                             const TensorBase& value, Others...) {
  return is_worth_fusing(query, key, value);
}

void attention_with_log_sums(const TensorBase& query, const TensorBase& key,
                             const TensorBase& value, double /*dropout_p*/, bool is_causal,
                             const TensorBase& mask, std::optional<double> scale,
                             const TensorBase& result, const TensorBase& log_sums) {
  if (log_sums.numel() == 0) return;
  AttentionProblem problem = problem_of({query, key, value, mask, is_causal, scale}, result);
  problem.log_sums = Heads(result).of_column(log_sums);
  attend(problem);
}

void attention_between(const TensorBase& query, const TensorBase& key, const TensorBase& value,
                       const TensorBase& first, const TensorBase& last, std::optional<double> scale,
                       bool /*enable_gqa*/, const TensorBase& result) {
  if (result.numel() == 0) return;
  AttentionProblem problem = problem_of({query, key, value, {}, false, scale}, result);
  const Heads heads(result);
  problem.first = heads.of(first);
  problem.last = heads.of(last);
  attend(problem);
}

void attention_with_statistics(const TensorBase& query, const TensorBase& key,
                               const TensorBase& value, const TensorBase& mask, bool is_causal,
                               std::optional<double> scale, bool /*enable_gqa*/,
                               const TensorBase& result, const TensorBase& statistics) {
  if (statistics.numel() == 0) return;
  AttentionProblem problem = problem_of({query, key, value, mask, is_causal, scale}, result);
  problem.statistics = Heads(result).of(statistics);
  attend(problem);
}

void attention_backward(const TensorBase& grad, const TensorBase& query, const TensorBase& key,
                        const TensorBase& value, const TensorBase& mask, const TensorBase& result,
                        const TensorBase& statistics, bool is_causal, std::optional<double> scale,
                        bool /*enable_gqa*/, const TensorBase& of_query, const TensorBase& of_key,
                        const TensorBase& of_value) {
  AttentionProblem problem = problem_of({query, key, value, mask, is_causal, scale}, result);
  const Heads heads(result);
  problem.statistics = heads.of(statistics);
  attend_backward(problem,
                  {heads.of(grad), heads.of(of_query), heads.of(of_key), heads.of(of_value)});
}

template <class... Others>
bool accepts_attention_backward(const TensorBase& grad, const TensorBase& query,
                                const TensorBase& key, const TensorBase& value, Others...) {
  return is_worth_fusing(query, key, value) && fits_tiles(key, value) && grad.numel() > 0 &&
         key.size(-2) > 0;
}

}  // namespace

void register_attention_kernels() {
  kernels::_attend.set(kCUDA, attention_with_statistics);
  kernels::_attend_backward.set(kCUDA, attention_backward, accepts_attention_backward);
  kernels::_attend_between.set(kCUDA, attention_between, accepts_without_dropout);
  kernels::scaled_dot_product_attention.set(kCUDA, attention, accepts_attention);
  kernels::_scaled_dot_product_flash_attention_for_cpu.set(kCUDA, attention_with_log_sums,
                                                           accepts_without_dropout);
}

}  // namespace rush::cuda_backend
