#include "ops/attention/attention_rules.h"

#include "core/check.h"
#include "core/visit_dtype.h"
#include "ops/attention/scale.h"
#include "ops/check_like.h"

namespace rush {
namespace {

struct Operands {
  const TensorBase& query;
  const TensorBase& key;
  const TensorBase& value;
  const TensorBase& mask;
  bool grouped;  // Whether several query heads may share a head of the key or the value.
};

IntArrayRef leading_sizes(const TensorBase& tensor) {
  return tensor.sizes().slice(0, tensor.dim() - 2);
}

// The leading sizes of the key or the value, once its heads have been repeated.
DimVector ungrouped_sizes(const Operands& operands, const TensorBase& shared) {
  DimVector sizes = leading_sizes(shared);
  if (!operands.grouped) return sizes;
  const int64_t heads = operands.query.size(-3);
  check(sizes.back() == heads || (sizes.back() > 0 && heads % sizes.back() == 0),
        "the {} heads of the key or the value must divide the query's {}", sizes.back(), heads);
  sizes.back() = heads;
  return sizes;
}

DimVector result_sizes(const Operands& operands) {
  const auto& [query, key, value, mask, grouped] = operands;
  check(query.is_floating_point() && key.dtype() == query.dtype() && value.dtype() == query.dtype(),
        "query, key and value must have one floating-point dtype, but are {}, {} and {}",
        query.dtype(), key.dtype(), value.dtype());
  const int64_t rank = grouped ? 3 : 2;
  check(query.dim() >= rank && key.dim() >= rank && value.dim() >= rank,
        "query, key and value need at least {} dimensions, but have sizes {}, {} and {}", rank,
        query.sizes(), key.sizes(), value.sizes());
  check(query.size(-1) == key.size(-1), "the query {} and the key {} must have the same last size",
        query.sizes(), key.sizes());
  check(key.size(-2) == value.size(-2), "the key {} and the value {} must have the same length",
        key.sizes(), value.sizes());

  DimVector scores = broadcast_sizes(leading_sizes(query), ungrouped_sizes(operands, key));
  DimVector result = broadcast_sizes(scores, ungrouped_sizes(operands, value));
  scores.append({query.size(-2), key.size(-2)});
  result.append({query.size(-2), value.size(-1)});
  if (mask.defined()) {
    check(mask.dtype() == kBool || mask.dtype() == kFloat || mask.dtype() == query.dtype(),
          "attn_mask must be bool, float32 or the query's {}, but is {}", query.dtype(),
          mask.dtype());
    check(broadcasts_to(mask.sizes(), scores), "attn_mask {} does not broadcast to the scores' {}",
          mask.sizes(), scores);
  }
  return result;
}

// PyTorch's result is laid out like the query if its fused kernel takes the call, and is otherwise
// contiguous. The views that follow in an exported graph rely on that.
bool keeps_query_layout(const Operands& operands, IntArrayRef sizes) {
  const auto& [query, key, value, mask, grouped] = operands;
  const int64_t rank = query.dim();
  if (rank != 3 && rank != 4) return false;
  if (query.sizes() != sizes || key.sizes() != value.sizes() || key.dim() != rank) return false;
  if (rank == 4 && (key.size(0) != query.size(0) || (mask.defined() && mask.dim() == 3))) {
    return false;
  }
  return key.size(-2) > 0 && query.stride(-1) == 1 && key.stride(-1) == 1 && value.stride(-1) == 1;
}

// Two numbers for each query.
TensorSpec statistics_for(IntArrayRef result, ScalarType dtype) {
  DimVector sizes = result;
  sizes.back() = 2;
  return TensorSpec::contiguous(sizes, compute_dtype(dtype));
}

// In the operand's layout, so that the views which made it need no copy on the way back.
TensorSpec gradient_by_head(const TensorBase& operand, const TensorBase& result) {
  DimVector sizes = leading_sizes(result);
  sizes.append({operand.size(-2), operand.size(-1)});
  const bool keeps_layout = sizes == operand.sizes() && operand.stride(-1) == 1;
  return keeps_layout ? TensorSpec::like(operand) : TensorSpec::contiguous(sizes, operand.dtype());
}

}  // namespace

namespace rules {

TensorSpec scaled_dot_product_attention(const TensorBase& query, const TensorBase& key,
                                        const TensorBase& value, const TensorBase& attn_mask,
                                        double dropout_p, bool is_causal,
                                        std::optional<double> /*scale*/, bool enable_gqa) {
  check(dropout_p >= 0 && dropout_p <= 1, "dropout_p must be from 0 to 1, but is {}", dropout_p);
  check(!is_causal || !attn_mask.defined(),
        "attn_mask and is_causal cannot both be given. Make the mask causal instead");
  const Operands operands{query, key, value, attn_mask, enable_gqa};
  const DimVector sizes = result_sizes(operands);
  if (dropout_p == 0 && keeps_query_layout(operands, sizes)) return TensorSpec::like(query);
  return TensorSpec::contiguous(sizes, query.dtype());
}

std::array<TensorSpec, 2> _scaled_dot_product_flash_attention_for_cpu(
    const TensorBase& query, const TensorBase& key, const TensorBase& value, double dropout_p,
    bool /*is_causal*/, const TensorBase& attn_mask, std::optional<double> /*scale*/) {
  check(dropout_p == 0, "dropout_p must be 0, but is {}. Use scaled_dot_product_attention",
        dropout_p);
  check(!attn_mask.defined() || attn_mask.dtype() != kBool,
        "attn_mask must not be bool. Use scaled_dot_product_attention");
  const DimVector sizes = result_sizes({query, key, value, attn_mask, true});
  check(query.dim() == 4 && key.dim() == 4 && value.dim() == 4 && query.sizes() == sizes,
        "expected sizes [batch, heads, length, width] with one batch and one width, but got {}, {} "
        "and {}",
        query.sizes(), key.sizes(), value.sizes());
  const IntArrayRef rows = query.sizes().slice(0, 3);
  return {TensorSpec::like(query),
          {rows, dense_strides(rows, {0, 2, 1}), compute_dtype(query.dtype())}};
}

TensorSpec _attend_between(const TensorBase& query, const TensorBase& key, const TensorBase& value,
                           const TensorBase& first, const TensorBase& last,
                           std::optional<double> scale, bool enable_gqa) {
  TensorSpec result =
      scaled_dot_product_attention(query, key, value, {}, 0, false, scale, enable_gqa);
  DimVector column = result.sizes;
  column.back() = 1;
  for (const TensorBase* bound : {&first, &last}) {
    if (!bound->defined()) continue;
    check(bound->dtype() == kLong && broadcasts_to(bound->sizes(), column),
          "first and last must be int64 and broadcast to {}, but one is {} {}", column,
          bound->dtype(), bound->sizes());
  }
  return result;
}

TensorSpec _attend_in_bfloat16(const TensorBase& query, const TensorBase& key,
                               const TensorBase& value, const TensorBase& attn_mask, bool is_causal,
                               std::optional<double> scale, bool enable_gqa) {
  return scaled_dot_product_attention(query, key, value, attn_mask, 0, is_causal, scale,
                                      enable_gqa);
}

std::array<TensorSpec, 2> _attend(const TensorBase& query, const TensorBase& key,
                                  const TensorBase& value, const TensorBase& mask, bool is_causal,
                                  std::optional<double> scale, bool enable_gqa) {
  const TensorSpec result =
      scaled_dot_product_attention(query, key, value, mask, 0, is_causal, scale, enable_gqa);
  check(is_tiled_attention(query), "expected queries with elements, of float32 or a half type");
  return {result, statistics_for(result.sizes, result.dtype)};
}

std::array<TensorSpec, 3> _attend_backward(const TensorBase& grad, const TensorBase& query,
                                           const TensorBase& key, const TensorBase& value,
                                           const TensorBase& mask, const TensorBase& attended,
                                           const TensorBase& statistics, bool is_causal,
                                           std::optional<double> /*scale*/, bool enable_gqa) {
  check(!is_causal || !mask.defined() || mask.dtype() != kBool,
        "a bool mask and is_causal cannot both be given. Make the mask causal instead");
  const DimVector sizes = result_sizes({query, key, value, mask, enable_gqa});
  check_like("the gradient", grad, sizes, query.dtype());
  check_like("the result", attended, sizes, query.dtype());
  const TensorSpec expected = statistics_for(sizes, query.dtype());
  check_like("statistics", statistics, expected.sizes, expected.dtype);
  return {gradient_by_head(query, grad), gradient_by_head(key, grad),
          gradient_by_head(value, grad)};
}

}  // namespace rules
}  // namespace rush
