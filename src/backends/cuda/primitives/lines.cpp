#include "backends/cuda/primitives/lines.h"

#include <rushlight/tensor_base.h>

#include "core/shape.h"

namespace rush::cuda_backend {

Lines::Lines(const TensorBase& input, const TensorBase& result, int64_t dim) {
  DimVector sizes = input.sizes();
  DimVector result_strides = result.strides();
  if (input.dim() > 0) {
    dim = wrap_dim(dim, input.dim());
    if (result.dim() < input.dim()) result_strides.insert(result_strides.begin() + dim, 0);
    length = std::exchange(sizes[dim], 1);
    input_step = input.stride(dim);
    result_step = result_strides[dim];
  }
  const StridedLayout layout =
      merge_dims(sizes, {input.strides(), IntArrayRef(result_strides)}, DimOrder::Memory);
  starts = OffsetMap<2>(layout);
  count = layout.numel();
  side_by_side = layout.strides[0][0] < input_step ? layout.sizes[0] : 1;
}

}  // namespace rush::cuda_backend
