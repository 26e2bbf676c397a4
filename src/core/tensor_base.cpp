#include <rushlight/tensor_base.h>

#include <algorithm>

#include "core/check.h"
#include "core/tensor_spec.h"

namespace rush {
namespace {

MemoryFormat channels_last_for(int64_t rank) {
  if (rank == 4) return MemoryFormat::ChannelsLast;
  return rank == 5 ? MemoryFormat::ChannelsLast3d : MemoryFormat::Contiguous;
}

}  // namespace

bool TensorBase::is_contiguous(MemoryFormat format) const {
  if (format == MemoryFormat::Contiguous || format == MemoryFormat::Preserve) {
    return is_contiguous();
  }
  return format == channels_last_for(dim()) &&
         is_dense_in_order(sizes(), strides(), dim_order_of(format, dim()));
}

bool TensorBase::is_non_overlapping_and_dense() const {
  if (is_contiguous()) return true;
  DimVector order = dim_order_of(MemoryFormat::Contiguous, dim());
  std::sort(order.begin(), order.end(),
            [&](int64_t a, int64_t b) { return stride(a) > stride(b); });
  return is_dense_in_order(sizes(), strides(), order);
}

MemoryFormat TensorBase::suggest_memory_format() const {
  const MemoryFormat format = channels_last_for(dim());
  if (format == MemoryFormat::Contiguous || numel() == 0 || stride(1) == 0) {
    return MemoryFormat::Contiguous;
  }
  const DimVector order = dim_order_of(format, dim());
  int64_t inner_reach = 0;
  for (int64_t i = dim() - 1; i >= 0; --i) {
    // A batch of single elements fits both formats, and counts as contiguous.
    const bool ambiguous = i == 0 && inner_reach == stride(1);
    if (stride(order[i]) < inner_reach || ambiguous) return MemoryFormat::Contiguous;
    inner_reach = stride(order[i]) * size(order[i]);
  }
  return format;
}

void detail::throw_past_the_end(size_t index, size_t size) {
  fail<IndexError>("index {} is out of range for a list of {} items", index, size);
}

void TensorBase::throw_undefined() { fail("expected a tensor, but got an undefined one (None)"); }

void TensorBase::throw_no_memory() {
  fail("a zero tensor has no memory to point to. Clone it to get real zeros.");
}

void TensorBase::throw_no_such_dim(int64_t dim) const {
  check<IndexError>(this->dim() > 0, "dimension {} was asked of a tensor that has none", dim);
  fail_dim_out_of_range(dim, this->dim());
}

void TensorBase::throw_wrong_dtype(ScalarType asked) const {
  fail<TypeError>("expected a {} tensor, but got {}", asked, dtype());
}

TensorSpec TensorSpec::like(const TensorBase& model, ScalarType dtype) {
  const IntArrayRef sizes = model.sizes();
  if (model.is_non_overlapping_and_dense()) return {sizes, model.strides(), dtype};
  return {sizes, dense_strides(sizes, dim_order_of(sizes, model.strides())), dtype};
}

}  // namespace rush
