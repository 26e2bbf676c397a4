#include "backends/vulkan/primitives/indexed.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/order.h"
#include "backends/vulkan/primitives/requirements.h"
#include "backends/vulkan/runtime/gpu.h"
#include "kernels/_embedding_bag.h"
#include "ops/embedding_bag/bag_mode.h"

namespace rush::vulkan_backend {
namespace {

// Where each of `bags` begins and ends among `count` indices.
View bounds_of(const View& offsets, int64_t bags, int64_t count) {
  const int64_t given = offsets.numel();
  const View edges = View::temporary(given + 1, kLong);
  copy(edges.narrowed(0, 0, given), offsets);
  fill(edges.selected(0, given), count);
  if (given > 0) {
    require_range(offsets.selected(0, 0), 0, 0,
                  {FaultKind::Error, "the first offset must be 0, but is {0}"});
    require_range(
        offsets.selected(0, given - 1), INT64_MIN, count,
        {FaultKind::Error, "the last offset is {0}, but there are only {1} indices", {count}});
  }
  const View lengths = stored(Term(edges.narrowed(0, 1, given)) - offsets);
  require_range(lengths, 0, INT64_MAX, {FaultKind::Error, "offsets must not decrease"});
  const int64_t longest = Gpu::current().adapter().limits.loop_rounds;
  if (count > longest) {
    require_range(
        lengths, 0, longest,
        {FaultKind::Error,
         "a bag has {0} indices, but this Vulkan driver takes at most {1}. Split the bag.",
         {longest}});
  }
  return edges.with({bags, 2}, {1, 1});
}

void embedding_bag(const TensorBase& weight, const TensorBase& indices, const TensorBase& offsets,
                   bool /*scale_grad_by_freq*/, int64_t mode_number, bool /*sparse*/,
                   const TensorBase& per_sample_weights, bool /*include_last_offset*/,
                   int64_t padding_idx, const TensorBase& result, const TensorBase& offset2bag,
                   const TensorBase& bag_size, const TensorBase& max_indices) {
  const BagMode mode{mode_number};
  const int64_t bags = result.size(0);
  const View bounds = bounds_of(offsets, bags, indices.numel());
  require_range(
      indices, 0, weight.size(0) - 1,
      {FaultKind::Error, "index {0} is out of range for a weight of {1} rows", {weight.size(0)}});
  const View rows = stored(where(equal(indices, padding_idx), -1, indices));
  if (offset2bag.numel() > 0) {
    const Term reached =
        places_among(offsets, View::positions(indices.numel()), /*counts_equal=*/true);
    assign(offset2bag, where(reached > bags, -1, reached - 1));
  }

  // A sum's backward pass needs no sizes, and PyTorch gives zeros.
  const View sizes = View(bag_size).narrowed(0, 0, bags);
  fill(bag_size, 0);
  if (mode != BagMode::Sum) {
    const View ones = stored(Term(1).to(kFloat)).expanded(weight.size(0));
    fold_bags({.table = ones, .indices = rows, .bounds = bounds}, sizes);
  }
  if (mode != BagMode::Max) copy(max_indices, bag_size);

  const View totals = mode == BagMode::Mean
                          ? View::temporary(result.sizes(), dtype_of(arithmetic_of(result.dtype())))
                          : result;
  fold_bags({View(weight).lines_along(0), rows, per_sample_weights, bounds.inserted(1),
             mode == BagMode::Max ? View(max_indices) : View()},
            totals);
  if (mode == BagMode::Mean)
    assign(result, totals / maximum(Term(sizes.inserted(1)).to(totals.dtype), 1));
}

}  // namespace

void register_embedding_bag_kernels() { kernels::_embedding_bag.set(kVulkan, embedding_bag); }

}  // namespace rush::vulkan_backend
