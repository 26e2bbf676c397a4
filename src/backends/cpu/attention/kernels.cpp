#include "backends/cpu/attention/attend.h"
#include "core/shape.h"
#include "kernels/_scaled_dot_product_flash_attention_for_cpu.h"
#include "kernels/scaled_dot_product_attention.h"
#include "ops/attention/scale.h"

namespace rush::cpu {
namespace {

// `log_sums` may be undefined.
void flash_attention(const TensorBase& query, const TensorBase& key, const TensorBase& value,
                     double /*dropout_p*/, bool is_causal, const TensorBase& mask,
                     std::optional<double> scale, const TensorBase& result,
                     const TensorBase& log_sums) {
  if (result.numel() == 0) return;
  const IntArrayRef leading = result.sizes().slice(0, result.dim() - 2);
  AttentionProblem problem{.heads = checked_numel(leading),
                           .queries = query.size(-2),
                           .keys = key.size(-2),
                           .key_width = key.size(-1),
                           .value_width = value.size(-1),
                           .scale = static_cast<float>(attention_scale(query, scale)),
                           .is_causal = is_causal,
                           .query = {query, leading},
                           .key = {key, leading},
                           .value = {value, leading},
                           .result = {result, leading}};
  if (mask.defined()) problem.mask = {mask, leading};
  if (log_sums.defined()) {
    DimVector sizes = log_sums.sizes();
    DimVector strides = log_sums.strides();
    sizes.push_back(1);
    strides.push_back(1);
    problem.log_sums = {{log_sums.data_ptr(), kFloat, sizes, strides}, leading};
  }
  attend(problem);
}

bool accepts_flash_attention(const TensorBase& query, const TensorBase& /*key*/,
                             const TensorBase& /*value*/, double dropout_p, bool /*is_causal*/,
                             const TensorBase& /*mask*/, std::optional<double> /*scale*/) {
  return query.dtype() != kDouble && query.size(-1) > 0 && dropout_p == 0;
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

}  // namespace

void register_attention_kernels() {
  kernels::scaled_dot_product_attention.set(kCPU, attention, accepts_attention);
  kernels::_scaled_dot_product_flash_attention_for_cpu.set(kCPU, flash_attention,
                                                           accepts_flash_attention);
}

}  // namespace rush::cpu
