#include "backends/cpu/reduction/lines.h"

namespace rush::cpu {

Lines::Lines(std::initializer_list<const TensorBase*> tensors, int64_t dim) {
  const TensorBase& first = **tensors.begin();
  dim = wrap_dim(dim, first.dim());
  DimVector sizes(first.sizes());
  if (!sizes.empty()) along.size = std::exchange(sizes[dim], 1);

  StridedView first_elements[kMaxOperands];
  size_t count = 0;
  for (const TensorBase* tensor : tensors) {
    if (!sizes.empty()) along.strides[count] = tensor->stride(dim);
    operands[count] = first_elements[count] = *tensor;
    first_elements[count++].sizes = sizes;
  }
  starts = LoopNest({&first_elements[0], count});
}

}  // namespace rush::cpu
