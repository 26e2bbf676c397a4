#pragma once

// The composites check their arguments, and lay out their results, as the kernels' rules do.

#include <array>
#include <optional>

#include "core/tensor_spec.h"

namespace rush::rules {

TensorSpec scaled_dot_product_attention(const TensorBase& query, const TensorBase& key,
                                        const TensorBase& value, const TensorBase& attn_mask,
                                        double dropout_p, bool is_causal,
                                        std::optional<double> scale, bool enable_gqa);

std::array<TensorSpec, 2> _scaled_dot_product_flash_attention_for_cpu(
    const TensorBase& query, const TensorBase& key, const TensorBase& value, double dropout_p,
    bool is_causal, const TensorBase& attn_mask, std::optional<double> scale);

TensorSpec _attend_between(const TensorBase& query, const TensorBase& key, const TensorBase& value,
                           const TensorBase& first, const TensorBase& last,
                           std::optional<double> scale, bool enable_gqa);

}  // namespace rush::rules
