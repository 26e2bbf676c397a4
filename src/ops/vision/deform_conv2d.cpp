#include <rushlight/ops/convolution.h>

#include "core/check.h"
#include "internal_ops/_deformed_windows.h"

namespace rush::composite {

// Once each window is a row of an image, an ordinary convolution does the rest.
Tensor torchvision_deform_conv2d(const Tensor& input, const Tensor& weight, const Tensor& offset,
                                 const Tensor& mask, const Tensor& bias, int64_t stride_h,
                                 int64_t stride_w, int64_t pad_h, int64_t pad_w, int64_t dilation_h,
                                 int64_t dilation_w, int64_t groups, int64_t offset_groups,
                                 bool use_mask) {
  check(weight.dim() == 4 && weight.dtype() == input.dtype(),
        "weight must be {} with 4 dimensions, but is {} of sizes {}", input.dtype(), weight.dtype(),
        weight.sizes());
  const Tensor windows = _deformed_windows(
      input, offset, use_mask ? std::optional(mask) : std::nullopt, weight.sizes().slice(2),
      {stride_h, stride_w}, {pad_h, pad_w}, {dilation_h, dilation_w}, offset_groups);
  const Tensor rows = weight.flatten(2).unsqueeze(2).to(windows.dtype());
  return convolution(windows, rows, bias.to(windows.dtype()), 1, 0, 1, false, 0, groups)
      .squeeze(-1)
      .unflatten(-1, offset.sizes().slice(2))
      .to(input.dtype())
      .contiguous();
}

}  // namespace rush::composite
