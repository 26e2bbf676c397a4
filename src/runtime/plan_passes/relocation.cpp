#include "runtime/plan_passes/relocation.h"

namespace rush {

Relocation::Relocation(const TensorBase& whole, const ViewSpec& place)
    : offset_(place.offset), dtype_(place.dtype) {
  const auto add_axis = [&](int64_t size, int64_t old_stride, int64_t new_stride) {
    sizes_.push_back(size);
    old_strides_.push_back(old_stride);
    new_strides_.push_back(new_stride);
  };
  const DimVector order = dim_order_of(whole.sizes(), whole.strides());
  for (size_t i = order.size(); i-- > 0;) {
    const int64_t dim = order[i];
    if (whole.size(dim) == 1) continue;
    if (!sizes_.empty() && sizes_.back() * new_strides_.back() == place.strides[dim]) {
      sizes_.back() *= whole.size(dim);
    } else {
      add_axis(whole.size(dim), whole.stride(dim), place.strides[dim]);
    }
  }
  if (sizes_.empty()) add_axis(1, 1, 1);
}

std::optional<ViewSpec> Relocation::of(const TensorBase& view) const {
  if (view.dtype() != dtype_ || view.numel() == 0) return std::nullopt;
  ViewSpec moved{view.sizes(), view.strides(), offset_, dtype_};
  // Along each axis, the furthest index that the view reaches.
  DimVector reach(sizes_.size());
  for (size_t axis = 0; axis < sizes_.size(); ++axis) {
    reach[axis] = view.storage_offset() / old_strides_[axis] % sizes_[axis];
    moved.offset += reach[axis] * new_strides_[axis];
  }
  for (size_t dim = 0; dim < moved.sizes.size(); ++dim) {
    int64_t& stride = moved.strides[dim];
    if (stride == 0) continue;
    size_t axis = sizes_.size() - 1;
    while (old_strides_[axis] > stride) --axis;
    const int64_t steps = stride / old_strides_[axis];
    // The stride of a dimension of size 1 is free, but kernels tell the layout by it.
    if (moved.sizes[dim] > 1) {
      reach[axis] += (moved.sizes[dim] - 1) * steps;
      if (stride % old_strides_[axis] != 0 || reach[axis] >= sizes_[axis]) return std::nullopt;
    } else if (steps > sizes_[axis]) {
      continue;
    }
    stride = steps * new_strides_[axis];
  }
  return moved;
}

}  // namespace rush
