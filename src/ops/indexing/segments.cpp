// Reductions over consecutive runs of one dimension.

#include <rushlight/ops/_assert_async.h>
#include <rushlight/ops/arange.h>
#include <rushlight/ops/constant_pad_nd.h>
#include <rushlight/ops/searchsorted.h>
#include <rushlight/tensor_operators.h>

#include "core/text.h"
#include "ops/indexing/index_checks.h"
#include "ops/indexing/reduce_into.h"
#include "ops/pointwise/pointwise_spec.h"

namespace rush::composite {
namespace {

std::string_view combine_named(std::string_view reduce) {
  if (reduce == "max" || reduce == "amax") return "amax";
  if (reduce == "min" || reduce == "amin") return "amin";
  check(reduce == "sum" || reduce == "mean" || reduce == "prod",
        R"(reduce must be "sum", "prod", "mean", "max" or "min", but got {})",
        rush::quoted(reduce));
  return reduce == "prod" ? "prod" : "sum";
}

Tensor offsets_from(const Tensor& lengths, int64_t total, bool unsafe) {
  if (!unsafe) {
    _assert_async((lengths >= 0).all(), "lengths must not be negative");
    _assert_async((lengths.sum(-1) == total).all(), "lengths must add up to the size of the axis");
  }
  return constant_pad_nd(lengths.cumsum(-1), {1, 0});
}

// `tensor`, which ends at the axis, in a shape that broadcasts over the later dimensions.
Tensor with_rank(Tensor tensor, int64_t rank) {
  while (tensor.dim() < rank) tensor = tensor.unsqueeze(-1);
  return tensor;
}

}  // namespace

Tensor segment_reduce(const Tensor& data, std::string_view reduce, const Tensor& lengths,
                      const Tensor& indices, const Tensor& offsets, int64_t axis, bool unsafe,
                      const std::optional<Scalar>& initial) {
  check(!indices.defined() && (lengths.defined() || offsets.defined()),
        "give the segments by lengths or offsets. For indices, use scatter_reduce.");
  const Tensor& given = offsets.defined() ? offsets : lengths;
  check_index_dtype(given);
  axis = wrap_dim(axis, data.dim());
  check(given.dim() == axis + 1 && data.dim() > 0 &&
            given.sizes().slice(0, axis) == data.sizes().slice(0, axis),
        "segments of sizes {} do not suit axis {} of sizes {}", given.sizes(), axis, data.sizes());
  const std::string_view combine = combine_named(reduce);
  const Tensor cuts = offsets.defined() ? offsets : offsets_from(lengths, data.size(axis), unsafe);

  // There is a slot for what lies before the first cut, and one for what lies after the last.
  const Tensor positions = arange(data.size(axis), cuts.options());
  const Tensor slots =
      searchsorted(cuts, positions.expand(data.sizes().slice(0, axis + 1)), false, /*right=*/true);
  DimVector sizes(data.sizes());
  sizes[axis] = cuts.size(-1) + 1;
  const Scalar start = initial.value_or(identity_of(combine, require_floating(data.dtype())));
  const Tensor totals =
      data.new_full(sizes, start)
          .scatter_reduce_(axis, with_rank(slots, data.dim()).expand(data.sizes()), data, combine)
          .slice(axis, 1, -1);
  if (reduce != "mean") return totals.clone(MemoryFormat::Contiguous);
  // The mean of nothing is 0 / 0, unless there is an initial value.
  const Tensor counts = with_rank(cuts.diff(), data.dim());
  return (totals / (initial ? counts.clamp_min(1) : counts)).contiguous();
}

}  // namespace rush::composite
