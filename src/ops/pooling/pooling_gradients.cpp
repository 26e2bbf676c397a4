#include "ops/pooling/pooling_gradients.h"

#include <rushlight/ops/max_pool2d_with_indices.h>
#include <rushlight/ops/max_pool2d_with_indices_backward.h>

namespace rush::gradients {

Tensor add_at_pixels(const Tensor& values, const Tensor& indices, const Tensor& images,
                     int64_t rank) {
  const Tensor sums = values.new_zeros(images.sizes());
  sums.flatten(-rank).scatter_add_(-1, indices.flatten(-rank), values.flatten(-rank));
  return sums.contiguous(images.suggest_memory_format());
}

Tensor take_at_pixels(const Tensor& images, const Tensor& indices, int64_t rank) {
  return images.flatten(-rank).gather(-1, indices.flatten(-rank)).view(indices.sizes());
}

}  // namespace rush::gradients

namespace rush::composite {

Tensor _max_pool2d_backward(const Tensor& grad_output, const Tensor& self, IntArrayRef kernel_size,
                            IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,
                            bool ceil_mode) {
  const Tensor input = self.detach();
  const Tensor indices = std::get<1>(
      max_pool2d_with_indices(input, kernel_size, stride, padding, dilation, ceil_mode));
  return max_pool2d_with_indices_backward(grad_output, input, kernel_size, stride, padding,
                                          dilation, ceil_mode, indices);
}

}  // namespace rush::composite
