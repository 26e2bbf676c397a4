#include <rushlight/ops/_adaptive_avg_pool2d.h>
#include <rushlight/ops/_adaptive_avg_pool3d.h>
#include <rushlight/ops/adaptive_avg_pool2d.h>
#include <rushlight/ops/adaptive_max_pool2d.h>
#include <rushlight/ops/avg_pool2d.h>
#include <rushlight/ops/max_pool2d.h>
#include <rushlight/ops/max_pool2d_with_indices.h>

#include "core/check.h"

namespace rush::composite {
namespace {

using TwoTensors = std::tuple<Tensor, Tensor>;

// Sequences are pooled as images that are one row high.
Tensor as_images(const Tensor& self) {
  check(self.dim() == 2 || self.dim() == 3,
        "expected sizes [batch, channels, length] or [channels, length], but got {}", self.sizes());
  return self.unsqueeze(-2);
}

DimVector as_pair(const char* name, IntArrayRef along_width, int64_t along_height = 1) {
  check(along_width.size() == 1, "{} must be one number, but is {}", name, along_width);
  return {along_height, along_width[0]};
}

DimVector stride_pair(IntArrayRef stride) {
  return stride.empty() ? DimVector() : as_pair("stride", stride);
}

TwoTensors as_sequences(const TwoTensors& images) {
  return {std::get<0>(images).squeeze(-2), std::get<1>(images).squeeze(-2)};
}

}  // namespace

Tensor adaptive_avg_pool2d(const Tensor& self, IntArrayRef output_size) {
  const bool is_global = output_size == IntArrayRef{1, 1} || output_size == IntArrayRef{1};
  return is_global ? self.mean({-2, -1}, true) : _adaptive_avg_pool2d(self, output_size);
}

Tensor adaptive_avg_pool3d(const Tensor& self, IntArrayRef output_size) {
  const bool is_global = output_size == IntArrayRef{1, 1, 1} || output_size == IntArrayRef{1};
  return is_global ? self.mean({-3, -2, -1}, true) : _adaptive_avg_pool3d(self, output_size);
}

Tensor max_pool1d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) {
  return max_pool2d(as_images(self), as_pair("kernel_size", kernel_size), stride_pair(stride),
                    as_pair("padding", padding, 0), as_pair("dilation", dilation), ceil_mode)
      .squeeze(-2);
}

TwoTensors max_pool1d_with_indices(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,
                                   IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) {
  return as_sequences(max_pool2d_with_indices(as_images(self), as_pair("kernel_size", kernel_size),
                                              stride_pair(stride), as_pair("padding", padding, 0),
                                              as_pair("dilation", dilation), ceil_mode));
}

Tensor avg_pool1d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding, bool ceil_mode, bool count_include_pad) {
  return avg_pool2d(as_images(self), as_pair("kernel_size", kernel_size), stride_pair(stride),
                    as_pair("padding", padding, 0), ceil_mode, count_include_pad)
      .squeeze(-2);
}

TwoTensors adaptive_max_pool1d(const Tensor& self, IntArrayRef output_size) {
  return as_sequences(adaptive_max_pool2d(as_images(self), as_pair("output_size", output_size)));
}

Tensor adaptive_avg_pool1d(const Tensor& self, IntArrayRef output_size) {
  return rush::adaptive_avg_pool2d(as_images(self), as_pair("output_size", output_size))
      .squeeze(-2);
}

}  // namespace rush::composite
