#include "backends/cpu/attention/attend.h"
#include "backends/cpu/attention/attend_backward.h"
#include "backends/cpu/attention/key_range.h"
#include "backends/cpu/copy.h"
#include "core/shape.h"
#include "kernels/_attend.h"
#include "kernels/_attend_backward.h"
#include "kernels/_attend_between.h"
#include "kernels/_attend_in_bfloat16.h"
#include "kernels/_scaled_dot_product_flash_attention_for_cpu.h"
#include "kernels/scaled_dot_product_attention.h"
#include "ops/attention/scale.h"

namespace rush::cpu {
namespace {

struct Arguments {
  const TensorBase& query;
  const TensorBase& key;
  const TensorBase& value;
  const TensorBase& mask;
  bool is_causal;
  std::optional<double> scale;
};

IntArrayRef leading_sizes(const TensorBase& result) {
  return result.sizes().slice(0, result.dim() - 2);
}

AttentionProblem problem_of(const Arguments& arguments, const TensorBase& result) {
  const auto& [query, key, value, mask, is_causal, scale] = arguments;
  const IntArrayRef leading = leading_sizes(result);
  return {.heads = checked_numel(leading),
          .queries = query.size(-2),
          .keys = key.size(-2),
          .key_width = key.size(-1),
          .value_width = value.size(-1),
          .scale = static_cast<float>(attention_scale(query, scale)),
          .is_causal = is_causal,
          .query = {query, leading},
          .key = {key, leading},
          .value = {value, leading},
          .mask = mask.defined() ? HeadMatrices(mask, leading) : HeadMatrices(),
          .result = {result, leading}};
}

// `log_sums` may be undefined.
void flash_attention(const TensorBase& query, const TensorBase& key, const TensorBase& value,
                     double /*dropout_p*/, bool is_causal, const TensorBase& mask,
                     std::optional<double> scale, const TensorBase& result,
                     const TensorBase& log_sums) {
  if (result.numel() == 0) return;
  AttentionProblem problem = problem_of({query, key, value, mask, is_causal, scale}, result);
  if (log_sums.defined()) {
    DimVector sizes = log_sums.sizes();
    DimVector strides = log_sums.strides();
    sizes.push_back(1);
    strides.push_back(1);
    problem.log_sums = {{log_sums.data_ptr(), kFloat, sizes, strides}, leading_sizes(result)};
  }
  attend(std::move(problem));
}

bool accepts_flash_attention(const TensorBase& query, const TensorBase& /*key*/,
                             const TensorBase& /*value*/, double dropout_p, bool /*is_causal*/,
                             const TensorBase& /*mask*/, std::optional<double> /*scale*/) {
  return is_tiled_attention(query) && dropout_p == 0;
}

// The sizes say whether heads are grouped.
void attention(const TensorBase& query, const TensorBase& key, const TensorBase& value,
               const TensorBase& mask, double dropout_p, bool is_causal,
               std::optional<double> scale, bool /*enable_gqa*/, const TensorBase& result) {
  flash_attention(query, key, value, dropout_p, is_causal, mask, scale, result, {});
}

bool accepts_attention(const TensorBase& query, const TensorBase& key, const TensorBase& value,
                       const TensorBase& mask, double dropout_p, bool is_causal,
                       std::optional<double> scale, bool /*enable_gqa*/) {
  return accepts_flash_attention(query, key, value, dropout_p, is_causal, mask, scale);
}

void attention_between(const TensorBase& query, const TensorBase& key, const TensorBase& value,
                       const TensorBase& first, const TensorBase& last, std::optional<double> scale,
                       bool /*enable_gqa*/, const TensorBase& result) {
  if (result.numel() == 0) return;
  attend_between(problem_of({query, key, value, {}, false, scale}, result), {first, last},
                 leading_sizes(result));
}

void attention_in_bfloat16(const TensorBase& query, const TensorBase& key, const TensorBase& value,
                           const TensorBase& mask, bool is_causal, std::optional<double> scale,
                           bool /*enable_gqa*/, const TensorBase& result) {
  if (result.numel() == 0) return;
  AttentionProblem problem = problem_of({query, key, value, mask, is_causal, scale}, result);
  problem.allows_bfloat16 = true;
  attend(std::move(problem));
}

template <class... Others>
bool has_tiled_query(const TensorBase& query, Others...) {
  return is_tiled_attention(query);
}

void attention_with_statistics(const TensorBase& query, const TensorBase& key,
                               const TensorBase& value, const TensorBase& mask, bool is_causal,
                               std::optional<double> scale, bool /*enable_gqa*/,
                               const TensorBase& result, const TensorBase& statistics) {
  if (result.numel() == 0) return fill_elements(statistics, 0);
  AttentionProblem problem = problem_of({query, key, value, mask, is_causal, scale}, result);
  problem.statistics = {statistics, leading_sizes(result)};
  attend(std::move(problem));
}

void attention_backward(const TensorBase& grad, const TensorBase& query, const TensorBase& key,
                        const TensorBase& value, const TensorBase& mask, const TensorBase& result,
                        const TensorBase& statistics, bool is_causal, std::optional<double> scale,
                        bool /*enable_gqa*/, const TensorBase& of_query, const TensorBase& of_key,
                        const TensorBase& of_value) {
  const IntArrayRef leading = leading_sizes(result);
  AttentionProblem problem = problem_of({query, key, value, mask, is_causal, scale}, result);
  problem.statistics = {statistics, leading};
  attend_backward(problem,
                  {{grad, leading}, {of_query, leading}, {of_key, leading}, {of_value, leading}});
}

template <class... Others>
bool accepts_attention_backward(const TensorBase& grad, const TensorBase& query,
                                const TensorBase& key, Others...) {
  return is_tiled_attention(query) && grad.numel() > 0 && key.size(-2) > 0;
}

}  // namespace

void register_attention_kernels() {
  kernels::_attend.set(kCPU, attention_with_statistics);
  kernels::_attend_backward.set(kCPU, attention_backward, accepts_attention_backward);
  kernels::_attend_between.set(kCPU, attention_between, has_tiled_query);
  kernels::_attend_in_bfloat16.set(kCPU, attention_in_bfloat16, has_tiled_query);
  kernels::scaled_dot_product_attention.set(kCPU, attention, accepts_attention);
  kernels::_scaled_dot_product_flash_attention_for_cpu.set(kCPU, flash_attention,
                                                           accepts_flash_attention);
}

}  // namespace rush::cpu
