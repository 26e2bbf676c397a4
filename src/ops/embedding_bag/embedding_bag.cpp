#include <rushlight/ops/_embedding_bag.h>
#include <rushlight/ops/_embedding_bag_forward_only.h>

#include "core/check.h"
#include "ops/embedding_bag/bag_mode.h"

namespace rush::composite {

using Bags = std::tuple<Tensor, Tensor, Tensor, Tensor>;

Bags _embedding_bag_forward_only(const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                                 bool scale_grad_by_freq, int64_t mode, bool sparse,
                                 const Tensor& per_sample_weights, bool include_last_offset,
                                 int64_t padding_idx) {
  Bags results = _embedding_bag(weight, indices, offsets, scale_grad_by_freq, mode, sparse,
                                per_sample_weights, include_last_offset, padding_idx);
  // A sum's last two results are unused zeros, of which PyTorch gives one for each offset here.
  if (include_last_offset && BagMode{mode} == BagMode::Sum) {
    std::get<2>(results) = std::get<2>(results).new_zeros(offsets.sizes());
    std::get<3>(results) = std::get<3>(results).new_zeros(offsets.sizes());
  }
  return results;
}

Bags embedding_bag(const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                   bool scale_grad_by_freq, int64_t mode, bool sparse,
                   const Tensor& per_sample_weights, bool include_last_offset) {
  return rush::_embedding_bag_forward_only(weight, indices, offsets, scale_grad_by_freq, mode,
                                           sparse, per_sample_weights, include_last_offset);
}

Bags embedding_bag(const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                   bool scale_grad_by_freq, int64_t mode, bool sparse,
                   const Tensor& per_sample_weights, bool include_last_offset,
                   std::optional<int64_t> padding_idx) {
  int64_t padding_row = -1;
  if (padding_idx) {
    const int64_t rows = weight.size(0);
    check(*padding_idx >= -rows && *padding_idx < rows,
          "padding_idx is {}, but the weight has {} rows", *padding_idx, rows);
    padding_row = *padding_idx < 0 ? *padding_idx + rows : *padding_idx;
  }
  return rush::_embedding_bag_forward_only(weight, indices, offsets, scale_grad_by_freq, mode,
                                           sparse, per_sample_weights, include_last_offset,
                                           padding_row);
}

}  // namespace rush::composite
