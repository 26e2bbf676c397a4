#include "backends/cpu/reduction/lines.h"

namespace rush::cpu {

Lines::Lines(std::initializer_list<const TensorBase*> tensors, int64_t dim) {
  const TensorBase& first = **tensors.begin();
  dim = wrap_dim(dim, first.dim());
  DimVector sizes(first.sizes());
  if (!sizes.empty()) along.size = std::exchange(sizes[dim], 1);

  DimVector strides[kMaxOperands];
  StridedView first_elements[kMaxOperands];
  size_t count = 0;
  for (const TensorBase* tensor : tensors) {
    DimVector& aligned = strides[count] = tensor->strides();
    if (tensor->dim() < first.dim()) aligned.insert(aligned.begin() + dim, 0);
    if (!sizes.empty()) along.strides[count] = aligned[dim];
    operands[count] = *tensor;
    first_elements[count++] = {tensor->data_ptr(), tensor->dtype(), sizes, aligned};
  }
  starts = LoopNest({&first_elements[0], count});
}

LoopNest Lines::in_groups(int64_t group_size) const {
  LoopNest groups;
  groups.add_outer(in_pieces(across(), group_size));
  for (size_t level = 1; level < starts.depth(); ++level) groups.add_outer(starts.axis(level));
  return groups;
}

Tile Lines::tile(size_t operand, const Odometer& group, int64_t position) const {
  const StridedView& view = operands[operand];
  return {view.at(group.offset(operand) + position * along.strides[operand]), view.dtype,
          across().strides[operand], along.strides[operand]};
}

}  // namespace rush::cpu
