#include "runtime/plan_passes/walk.h"

#include "core/make_tensor.h"

namespace rush {

Walk::Walk(const TensorBase& tensor, IntArrayRef sizes, IntArrayRef strides, IntArrayRef order)
    : tensor_(&tensor) {
  for (size_t i = order.size(); i-- > 0;) add_outer(sizes[order[i]], strides[order[i]]);
}

void Walk::add_outer(int64_t size, int64_t stride) {
  if (size == 1) return;
  if (!sizes_.empty() && sizes_.back() * strides_.back() == stride) {
    sizes_.back() *= size;
  } else {
    sizes_.push_back(size);
    strides_.push_back(stride);
  }
}

Walk Walk::repeating(int64_t count) const {
  Walk longer(*tensor_);
  longer.add_outer(count, 0);
  for (size_t i = 0; i < sizes_.size(); ++i) longer.add_outer(sizes_[i], strides_[i]);
  return longer;
}

int64_t Walk::stride_after(int64_t steps) const {
  for (size_t i = 0; i < sizes_.size(); steps /= sizes_[i++]) {
    if (steps < sizes_[i]) return steps * strides_[i];
  }
  return 0;
}

bool Walk::is_transposed() const {
  return !strides_.empty() && strides_[0] > 1 &&
         std::find(strides_.begin(), strides_.end(), 1) != strides_.end();
}

TensorBase Walk::view(IntArrayRef sizes) const {
  ViewSpec spec{sizes, DimVector(sizes.size()), tensor_->storage_offset(), tensor_->dtype()};
  int64_t steps = 1;
  for (size_t dim = sizes.size(); dim-- > 0; steps *= sizes[dim]) {
    spec.strides[dim] = stride_after(steps);
    if (spec.strides[dim] == 0) spec.sizes[dim] = 1;
  }
  return make_view(*tensor_, std::move(spec));
}

bool Walk::operator==(const Walk& other) const {
  return shares_storage_with(other) && tensor_->dtype() == other.tensor_->dtype() &&
         tensor_->storage_offset() == other.tensor_->storage_offset() && sizes_ == other.sizes_ &&
         strides_ == other.strides_;
}

bool CommonLoops::split_after(int64_t steps) {
  const int64_t* next = std::lower_bound(ends_.begin(), ends_.end(), steps);
  if (*next == steps) return true;
  if (*next % steps != 0 || (next != ends_.begin() && steps % next[-1] != 0)) return false;
  ends_.insert(next, steps);
  return true;
}

bool CommonLoops::add(const Walk& walk) {
  int64_t steps = 1;
  return std::all_of(walk.sizes().begin(), walk.sizes().end(),
                     [&](int64_t size) { return split_after(steps *= size); });
}

bool CommonLoops::add(const CommonLoops& other) {
  return other.steps() == steps() && std::all_of(other.ends_.begin(), other.ends_.end(),
                                                 [&](int64_t end) { return split_after(end); });
}

DimVector CommonLoops::sizes() const {
  DimVector sizes(ends_.size() == 1 ? 1 : 0, 1);
  for (size_t i = ends_.size(); i-- > 0;) sizes.push_back(ends_[i] / (i == 0 ? 1 : ends_[i - 1]));
  return sizes;
}

}  // namespace rush
