#include <array>

#include "core/check.h"
#include "core/tensor_spec.h"
#include "ops/check_like.h"
#include "ops/pooling/sliding_window.h"

namespace rush::rules {
namespace {

using ValuesAndIndices = std::array<TensorSpec, 2>;

// `rank` is the number of pooled dimensions throughout.
void check_input(const TensorBase& self, int64_t rank, bool takes_its_dtype = false) {
  check(self.dim() == rank + 1 || self.dim() == rank + 2,
        "expected sizes [batch, channels, {}], with or without the batch, but got {}",
        rank == 2 ? "height, width" : "depth, height, width", self.sizes());
  for (int64_t dim = -rank; dim < 0; ++dim) {
    check(self.size(dim) > 0, "there is nothing to pool in sizes {}", self.sizes());
  }
  check<NotImplementedError>(self.is_floating_point() || takes_its_dtype,
                             "cannot pool {}. Convert the input to a floating-point dtype",
                             self.dtype());
}

void check_has_channels(const TensorBase& self, int64_t rank) {
  check(self.size(-rank - 1) > 0, "only the batch may be empty, but got sizes {}", self.sizes());
}

// As in PyTorch, images keep their format, and most results of three dimensions are contiguous.
TensorSpec resized(const TensorBase& self, int64_t rank, IntArrayRef output_size) {
  DimVector sizes = self.sizes().slice(0, self.dim() - rank);
  for (int64_t axis = 0; axis < rank; ++axis) {
    sizes.push_back(entry_of("output_size", output_size, axis, rank));
    check(sizes.back() >= 0, "output_size must not be negative, but is {}", output_size);
  }
  return TensorSpec::in_format(sizes, self.dtype(),
                               rank == 2 ? self.suggest_memory_format() : MemoryFormat::Contiguous);
}

TensorSpec pooled(const TensorBase& self, int64_t rank, const PoolingWindow& windows,
                  bool ceil_mode) {
  check_has_channels(self, rank);
  DimVector places;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const SlidingWindow window = windows.along(axis, rank);
    places.push_back(window.places(self.size(axis - rank), ceil_mode));
    check(places.back() > 0,
          "a window that spans {} does not fit dimension {} of sizes {} with a padding of {}",
          window.reach(), self.dim() - rank + axis, self.sizes(), window.padding);
  }
  return resized(self, rank, places);
}

TensorSpec averaged(const TensorBase& self, int64_t rank, const PoolingWindow& windows,
                    bool ceil_mode, std::optional<int64_t> divisor_override) {
  check_input(self, rank, self.dtype() == kLong);
  check(divisor_override != 0, "divisor_override must not be 0");
  return pooled(self, rank, windows, ceil_mode);
}

ValuesAndIndices with_indices(const TensorSpec& values) {
  return {values, {values.sizes, values.strides, kLong}};
}

ValuesAndIndices fractionally_pooled(const TensorBase& self, int64_t rank, IntArrayRef kernel_size,
                                     IntArrayRef output_size, const TensorBase& samples) {
  check_input(self, rank);
  check_has_channels(self, rank);
  const TensorSpec values =
      TensorSpec::contiguous(resized(self, rank, output_size).sizes, self.dtype());
  for (int64_t axis = 0; axis < rank; ++axis) {
    const int64_t size = entry_of("kernel_size", kernel_size, axis, rank);
    check(size > 0, "kernel_size must be positive, but is {}", kernel_size);
    // In three dimensions PyTorch wants one place to spare.
    const int64_t room = self.size(axis - rank) - size + (rank == 2 ? 1 : 0);
    check(entry_of("output_size", output_size, axis, rank) <= room,
          "windows of {} cannot take {} places in sizes {}. Use a smaller output_size", kernel_size,
          output_size, self.sizes());
  }
  const int64_t batch = self.dim() == rank + 2 ? self.size(0) : 1;
  if (batch == 0) return with_indices(values);
  const int64_t channels = self.size(-rank - 1);
  check(samples.dtype() == self.dtype() && samples.dim() == 3 && samples.size(0) >= batch &&
            samples.size(1) == channels && samples.size(2) == rank,
        "random_samples must be {} of sizes [{}, {}, {}], but is {} of sizes {}", self.dtype(),
        batch, channels, rank, samples.dtype(), samples.sizes());
  return with_indices(values);
}

// `output` is what the forward operator made of `self`.
TensorSpec gradient_of(const TensorBase& self, const TensorSpec& output,
                       const TensorBase& grad_output, int64_t rank = 2) {
  check_input(self, rank);
  check_like("grad_output", grad_output, output.sizes, output.dtype);
  return TensorSpec::in_format(self.sizes(), self.dtype(),
                               rank == 2 ? self.suggest_memory_format() : MemoryFormat::Contiguous);
}

TensorSpec unpooled(const TensorBase& self, int64_t rank, const TensorBase& indices,
                    IntArrayRef output_size) {
  check_like("indices", indices, self.sizes(), kLong);
  check_input(self, rank);
  if (self.dim() == rank + 2) check_has_channels(self, rank);
  return resized(self, rank, output_size);
}

}  // namespace

TensorSpec max_pool2d(const TensorBase& self, IntArrayRef kernel_size, IntArrayRef stride,
                      IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) {
  check_input(self, 2, self.dtype() != kBool);
  check(!dilation.empty(), "dilation must not be empty");
  return pooled(self, 2, {kernel_size, stride, padding, dilation}, ceil_mode);
}

TensorSpec max_pool3d(const TensorBase& self, IntArrayRef kernel_size, IntArrayRef stride,
                      IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) {
  check_input(self, 3, self.dtype() != kBool);
  check(!dilation.empty(), "dilation must not be empty");
  TensorSpec result = pooled(self, 3, {kernel_size, stride, padding, dilation}, ceil_mode);
  const DimVector unbatched_channels_last{1, 2, 3, 0};
  if (self.dim() == 5) {
    result.strides = dense_strides(result.sizes, self.suggest_memory_format());
  } else if (!self.is_contiguous() &&
             is_dense_in_order(self.sizes(), self.strides(), unbatched_channels_last)) {
    result.strides = dense_strides(result.sizes, unbatched_channels_last);
  }
  return result;
}

ValuesAndIndices max_pool2d_with_indices(const TensorBase& self, IntArrayRef kernel_size,
                                         IntArrayRef stride, IntArrayRef padding,
                                         IntArrayRef dilation, bool ceil_mode) {
  return with_indices(max_pool2d(self, kernel_size, stride, padding, dilation, ceil_mode));
}

ValuesAndIndices max_pool3d_with_indices(const TensorBase& self, IntArrayRef kernel_size,
                                         IntArrayRef stride, IntArrayRef padding,
                                         IntArrayRef dilation, bool ceil_mode) {
  return with_indices(max_pool3d(self, kernel_size, stride, padding, dilation, ceil_mode));
}

TensorSpec avg_pool2d(const TensorBase& self, IntArrayRef kernel_size, IntArrayRef stride,
                      IntArrayRef padding, bool ceil_mode, bool /*count_include_pad*/,
                      std::optional<int64_t> divisor_override) {
  return averaged(self, 2, {kernel_size, stride, padding}, ceil_mode, divisor_override);
}

TensorSpec avg_pool3d(const TensorBase& self, IntArrayRef kernel_size, IntArrayRef stride,
                      IntArrayRef padding, bool ceil_mode, bool /*count_include_pad*/,
                      std::optional<int64_t> divisor_override) {
  TensorSpec result =
      averaged(self, 3, {kernel_size, stride, padding}, ceil_mode, divisor_override);
  for (int64_t axis = 0; axis < 3; ++axis) {
    check(entry_of("kernel_size", kernel_size, axis, 3) <= self.size(axis - 3),
          "kernel_size {} is larger than the input, of sizes {}", kernel_size, self.sizes());
  }
  return result;
}

TensorSpec _adaptive_avg_pool2d(const TensorBase& self, IntArrayRef output_size) {
  check_input(self, 2);
  return resized(self, 2, output_size);
}

TensorSpec _adaptive_avg_pool3d(const TensorBase& self, IntArrayRef output_size) {
  check_input(self, 3);
  if (self.dim() == 5) check_has_channels(self, 3);
  return resized(self, 3, output_size);
}

ValuesAndIndices adaptive_max_pool2d(const TensorBase& self, IntArrayRef output_size) {
  const TensorSpec values = _adaptive_avg_pool2d(self, output_size);
  if (self.dim() == 4) check_has_channels(self, 2);
  return with_indices(values);
}

ValuesAndIndices adaptive_max_pool3d(const TensorBase& self, IntArrayRef output_size) {
  return with_indices(_adaptive_avg_pool3d(self, output_size));
}

ValuesAndIndices fractional_max_pool2d(const TensorBase& self, IntArrayRef kernel_size,
                                       IntArrayRef output_size, const TensorBase& random_samples) {
  return fractionally_pooled(self, 2, kernel_size, output_size, random_samples);
}

ValuesAndIndices fractional_max_pool3d(const TensorBase& self, IntArrayRef kernel_size,
                                       IntArrayRef output_size, const TensorBase& random_samples) {
  return fractionally_pooled(self, 3, kernel_size, output_size, random_samples);
}

TensorSpec max_unpool2d(const TensorBase& self, const TensorBase& indices,
                        IntArrayRef output_size) {
  return unpooled(self, 2, indices, output_size);
}

TensorSpec max_unpool3d(const TensorBase& self, const TensorBase& indices, IntArrayRef output_size,
                        IntArrayRef stride, IntArrayRef padding) {
  for (int64_t axis = 0; axis < 3; ++axis) {
    check(entry_of("stride", stride, axis, 3) > 0, "stride must be positive, but is {}", stride);
    entry_of("padding", padding, axis, 3);
  }
  return unpooled(self, 3, indices, output_size);
}

TensorSpec _max_pool2d_backward(const TensorBase& grad_output, const TensorBase& self,
                                IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                                IntArrayRef dilation, bool ceil_mode) {
  return gradient_of(self, max_pool2d(self, kernel_size, stride, padding, dilation, ceil_mode),
                     grad_output);
}

TensorSpec max_pool2d_with_indices_backward(const TensorBase& grad_output, const TensorBase& self,
                                            IntArrayRef kernel_size, IntArrayRef stride,
                                            IntArrayRef padding, IntArrayRef dilation,
                                            bool ceil_mode, const TensorBase& indices) {
  check_like("indices", indices, grad_output.sizes(), kLong);
  return _max_pool2d_backward(grad_output, self, kernel_size, stride, padding, dilation, ceil_mode);
}

TensorSpec avg_pool2d_backward(const TensorBase& grad_output, const TensorBase& self,
                               IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                               bool ceil_mode, bool /*count_include_pad*/,
                               std::optional<int64_t> divisor_override) {
  return gradient_of(self,
                     averaged(self, 2, {kernel_size, stride, padding}, ceil_mode, divisor_override),
                     grad_output);
}

TensorSpec _adaptive_avg_pool2d_backward(const TensorBase& grad_output, const TensorBase& self) {
  check_input(grad_output, 2);
  return gradient_of(self, _adaptive_avg_pool2d(self, {grad_output.size(-2), grad_output.size(-1)}),
                     grad_output);
}

TensorSpec avg_pool3d_backward(const TensorBase& grad_output, const TensorBase& self,
                               IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                               bool ceil_mode, bool count_include_pad,
                               std::optional<int64_t> divisor_override) {
  const TensorSpec output = avg_pool3d(self, kernel_size, stride, padding, ceil_mode,
                                       count_include_pad, divisor_override);
  return gradient_of(self, output, grad_output, 3);
}

TensorSpec _adaptive_avg_pool3d_backward(const TensorBase& grad_output, const TensorBase& self) {
  check_input(grad_output, 3);
  const IntArrayRef places = grad_output.sizes().slice(grad_output.dim() - 3);
  return gradient_of(self, _adaptive_avg_pool3d(self, places), grad_output, 3);
}

}  // namespace rush::rules
