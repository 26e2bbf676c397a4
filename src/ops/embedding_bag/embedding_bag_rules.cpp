#include <array>

#include "core/check.h"
#include "core/tensor_spec.h"
#include "ops/check_like.h"
#include "ops/embedding_bag/bag_mode.h"

namespace rush::rules {
namespace {

void check_list(const char* name, const TensorBase& list) {
  check(list.dim() == 1 && (list.dtype() == kLong || list.dtype() == kInt),
        "{} must be a 1-d int64 or int32 tensor, but is {} of sizes {}", name, list.dtype(),
        list.sizes());
}

// For a plain sum of consecutive elements, PyTorch does not say which bag each index is in.
bool lists_bags(const TensorBase& weight, BagMode mode, const TensorBase& factors,
                int64_t padding_idx) {
  return mode != BagMode::Sum || weight.dtype() == kDouble || weight.stride(1) != 1 ||
         padding_idx >= 0 || (factors.defined() && factors.stride(0) != 1);
}

}  // namespace

std::array<TensorSpec, 4> _embedding_bag(const TensorBase& weight, const TensorBase& indices,
                                         const TensorBase& offsets, bool /*scale_grad_by_freq*/,
                                         int64_t mode, bool /*sparse*/,
                                         const TensorBase& per_sample_weights,
                                         bool include_last_offset, int64_t padding_idx) {
  check(weight.dim() == 2 && weight.is_floating_point(),
        "weight must be a floating-point matrix, but is {} of sizes {}", weight.dtype(),
        weight.sizes());
  check_list("indices", indices);
  check_list("offsets", offsets);
  const BagMode combination{mode};
  check(combination >= BagMode::Sum && combination <= BagMode::Max,
        "mode must be 0 (sum), 1 (mean) or 2 (max), but is {}", mode);
  if (per_sample_weights.defined()) {
    check(combination == BagMode::Sum, "per_sample_weights need mode 0 (sum), but got {}", mode);
    check_like("per_sample_weights", per_sample_weights, indices.sizes(), weight.dtype());
  }
  const int64_t bags = offsets.numel() - (include_last_offset ? 1 : 0);
  check(bags >= 0, "include_last_offset needs at least one offset");

  const ScalarType integer = promoteTypes(indices.dtype(), offsets.dtype());
  const DimVector sizes{bags, weight.size(1)};
  const bool listed = lists_bags(weight, combination, per_sample_weights, padding_idx);
  return {TensorSpec::contiguous(sizes, weight.dtype()),
          TensorSpec::contiguous(listed ? indices.numel() : 0, integer),
          TensorSpec::contiguous(bags, integer),
          TensorSpec::contiguous(combination == BagMode::Max ? sizes : DimVector{bags}, integer)};
}

}  // namespace rush::rules
