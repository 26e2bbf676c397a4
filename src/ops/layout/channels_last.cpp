#include <algorithm>

#include <rushlight/ops/cat.h>
#include <rushlight/ops/empty.h>

#include "core/shape.h"
#include "ops/view/reshape_views.h"

namespace rush::composite {

Tensor _channels_last_cat(TensorList tensors, int64_t dim) {
  const auto is_like_first = [&](const Tensor& tensor) {
    return tensor.dim() >= 3 && tensor.dim() == tensors[0].dim();
  };
  const auto has_channels_innermost = [](const Tensor& tensor) {
    return tensor.size(1) > 1 && tensor.stride(1) == 1;
  };
  if (!std::all_of(tensors.begin(), tensors.end(), is_like_first) ||
      std::none_of(tensors.begin(), tensors.end(), has_channels_innermost)) {
    return cat(tensors, dim);
  }
  std::vector<Tensor> pixels;
  for (const Tensor& tensor : tensors) pixels.push_back(tensor.movedim(1, -1));
  dim = wrap_dim(dim, tensors[0].dim());
  return cat(pixels, dim == 1 ? -1 : std::max<int64_t>(dim - 1, 0)).movedim(-1, 1);
}

Tensor _channels_last_reshape(const Tensor& self, IntArrayRef shape) {
  DimVector sizes = infer_sizes(shape, self.numel());
  if (sizes.size() < 3 || self.is_contiguous() || strides_for_view(self, sizes)) {
    return self.reshape(shape);
  }
  std::rotate(sizes.begin() + 1, sizes.begin() + 2, sizes.end());
  const Tensor result = empty(sizes, self.options()).movedim(-1, 1);
  if (!strides_for_view(result, self.sizes())) return self.reshape(shape);
  result.view(self.sizes()).copy_(self);
  return result;
}

}  // namespace rush::composite
