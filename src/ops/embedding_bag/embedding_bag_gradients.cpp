#include "ops/embedding_bag/embedding_bag_gradients.h"

#include <rushlight/ops/_embedding_bag.h>
#include <rushlight/ops/arange.h>
#include <rushlight/ops/constant_pad_nd.h>
#include <rushlight/ops/embedding.h>
#include <rushlight/ops/searchsorted.h>
#include <rushlight/tensor_operators.h>

namespace rush::gradients {
namespace {

struct Membership {
  Tensor bags;        // For each index, a bag that exists.
  Tensor is_ignored;  // Whether it is padding, or lies past the last bag.
};

Membership membership_of(const BagContents& contents, int64_t bag_count) {
  const Tensor positions =
      arange(contents.indices.numel(), contents.indices.options().dtype(kLong));
  const Tensor bags =
      searchsorted(contents.offsets.to(kLong), positions, false, /*right=*/true) - 1;
  return {bags.clamp_max(bag_count - 1),
          (bags >= bag_count) | (contents.indices.to(kLong) == contents.padding_row)};
}

}  // namespace

// A row's gradient is itself a bag: the sum of the gradients of the bags that the row is in.
Tensor bagged_weight_gradient(const Tensor& grad, int64_t rows, const BagContents& contents,
                              const BagCombination& combination) {
  const DimVector sizes{rows, grad.size(1)};
  if (grad.numel() == 0 || contents.indices.numel() == 0) return grad.new_zeros(sizes);
  const Tensor bag_sizes = combination.bag_sizes.unsqueeze(1);
  if (combination.mode == BagMode::Max) {
    return grad.new_zeros(sizes).scatter_add_(0, combination.winners, grad.where(bag_sizes > 0, 0));
  }
  const Membership membership = membership_of(contents, grad.size(0));
  // Ignored indices are sorted last, where they lie past the last offset.
  const Tensor keys = contents.indices.to(kLong).masked_fill(membership.is_ignored, rows);
  const Tensor order = keys.argsort(/*stable=*/true, 0);
  const Tensor uses =
      keys.new_zeros({rows + 1}).scatter_add_(0, keys, keys.new_ones({}).expand(keys.sizes()));
  const Tensor starts = constant_pad_nd(uses.cumsum(0), {1, -1});
  const Tensor shares = combination.mode == BagMode::Mean ? grad / bag_sizes.clamp_min(1) : grad;
  std::optional<Tensor> factors;
  if (combination.factors.defined()) factors = combination.factors.index_select(0, order);
  const Tensor sums = std::get<0>(_embedding_bag(
      shares.contiguous(), membership.bags.index_select(0, order), starts, false,
      static_cast<int64_t>(BagMode::Sum), false, factors, /*include_last_offset=*/true));
  if (!combination.scale_grad_by_freq) return sums;
  return sums / uses.slice(0, 0, rows).clamp_min(1).unsqueeze(1);
}

Tensor bag_factors_gradient(const Tensor& grad, const Tensor& weight, const BagContents& contents) {
  if (grad.numel() == 0) return grad.new_zeros(contents.indices.sizes());
  const Membership membership = membership_of(contents, grad.size(0));
  return (embedding(grad, membership.bags) * embedding(weight, contents.indices))
      .sum(1)
      .masked_fill(membership.is_ignored, 0);
}

}  // namespace rush::gradients
