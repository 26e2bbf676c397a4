#include <array>

#include <rushlight/ops/_adaptive_avg_pool2d.h>
#include <rushlight/ops/adaptive_avg_pool2d.h>
#include <rushlight/ops/adaptive_max_pool2d.h>
#include <rushlight/ops/avg_pool2d.h>
#include <rushlight/ops/max_pool2d.h>
#include <rushlight/ops/max_pool2d_with_indices.h>

#include "core/check.h"
#include "core/tensor_spec.h"
#include "ops/pooling/sliding_window.h"

namespace rush::rules {
namespace {

void check_images(const TensorBase& self, bool takes_its_dtype) {
  check(self.dim() == 3 || self.dim() == 4,
        "expected sizes [batch, channels, height, width] or [channels, height, width], but got {}",
        self.sizes());
  check(self.size(-2) > 0 && self.size(-1) > 0, "there is nothing to pool in sizes {}",
        self.sizes());
  check<NotImplementedError>(self.is_floating_point() || takes_its_dtype,
                             "cannot pool {}. Convert the input to a floating-point dtype",
                             self.dtype());
}

void check_has_channels(const TensorBase& self) {
  check(self.size(-3) > 0, "only the batch may be empty, but got sizes {}", self.sizes());
}

TensorSpec resized(const TensorBase& self, int64_t height, int64_t width) {
  DimVector sizes = self.sizes();
  sizes[sizes.size() - 2] = height;
  sizes.back() = width;
  return TensorSpec::in_format(sizes, self.dtype(), self.suggest_memory_format());
}

TensorSpec pooled(const TensorBase& self, const std::array<SlidingWindow, 2>& windows,
                  bool ceil_mode) {
  check_has_channels(self);
  const int64_t height = windows[0].places(self.size(-2), ceil_mode);
  const int64_t width = windows[1].places(self.size(-1), ceil_mode);
  check(height > 0 && width > 0,
        "a window that spans {} x {} does not fit an input of {} x {} with padding {} x {}",
        windows[0].reach(), windows[1].reach(), self.size(-2), self.size(-1), windows[0].padding,
        windows[1].padding);
  return resized(self, height, width);
}

std::array<TensorSpec, 2> with_indices(const TensorSpec& values) {
  return {values, {values.sizes, values.strides, kLong}};
}

}  // namespace

TensorSpec max_pool2d(const TensorBase& self, IntArrayRef kernel_size, IntArrayRef stride,
                      IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) {
  check_images(self, self.dtype() != kBool);
  return pooled(self, sliding_windows(kernel_size, stride, padding, dilation), ceil_mode);
}

std::array<TensorSpec, 2> max_pool2d_with_indices(const TensorBase& self, IntArrayRef kernel_size,
                                                  IntArrayRef stride, IntArrayRef padding,
                                                  IntArrayRef dilation, bool ceil_mode) {
  return with_indices(max_pool2d(self, kernel_size, stride, padding, dilation, ceil_mode));
}

TensorSpec avg_pool2d(const TensorBase& self, IntArrayRef kernel_size, IntArrayRef stride,
                      IntArrayRef padding, bool ceil_mode, bool /*count_include_pad*/,
                      std::optional<int64_t> divisor_override) {
  check_images(self, self.dtype() == kLong);
  check(divisor_override != 0, "divisor_override must not be 0");
  return pooled(self, sliding_windows(kernel_size, stride, padding), ceil_mode);
}

TensorSpec _adaptive_avg_pool2d(const TensorBase& self, IntArrayRef output_size) {
  check_images(self, false);
  check(output_size.size() == 1 || output_size.size() == 2,
        "output_size must be one or two numbers, but is {}", output_size);
  check(output_size.front() >= 0 && output_size.back() >= 0,
        "output_size must not be negative, but is {}", output_size);
  return resized(self, output_size.front(), output_size.back());
}

std::array<TensorSpec, 2> adaptive_max_pool2d(const TensorBase& self, IntArrayRef output_size) {
  const TensorSpec values = _adaptive_avg_pool2d(self, output_size);
  if (self.dim() == 4) check_has_channels(self);
  return with_indices(values);
}

}  // namespace rush::rules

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
