#include <array>

#include "core/check.h"
#include "core/make_tensor.h"
#include "core/visit_dtype.h"
#include "ops/check_like.h"
#include "ops/convolution/window.h"

namespace rush::rules {
namespace {

void check_floating(const char* name, const TensorBase& tensor) {
  check<NotImplementedError>(tensor.is_floating_point(), "{} must be floating-point, but is {}",
                             name, tensor.dtype());
}

void check_images(const TensorBase& input) {
  check(input.dim() == 4, "input must have sizes [batch, channels, height, width], but has {}",
        input.sizes());
  check_floating("input", input);
}

TensorSpec pooled_regions(const TensorBase& input, const TensorBase& rois, int64_t height,
                          int64_t width) {
  check_images(input);
  check(rois.dim() == 2 && rois.size(1) == 5,
        "rois must have a row (image, x1, y1, x2, y2) for each box, but has sizes {}",
        rois.sizes());
  check_like("rois", rois, rois.sizes(), input.dtype());
  check(height >= 0 && width >= 0, "the output's sizes must not be negative, but are {} x {}",
        height, width);
  return TensorSpec::contiguous({rois.size(0), input.size(1), height, width}, input.dtype());
}

}  // namespace

void torchvision_nms(const TensorBase& dets, const TensorBase& scores, double /*iou_threshold*/) {
  check(dets.dim() == 2 && dets.size(1) == 4,
        "dets must have a row (x1, y1, x2, y2) for each box, but has sizes {}", dets.sizes());
  check_floating("dets", dets);
  check_like("scores", scores, dets.size(0), dets.dtype());
}

TensorSpec torchvision_roi_align(const TensorBase& input, const TensorBase& rois,
                                 double /*spatial_scale*/, int64_t pooled_height,
                                 int64_t pooled_width, int64_t sampling_ratio, bool /*aligned*/) {
  constexpr int64_t kMostSamples = 1 << 16;
  check(sampling_ratio <= kMostSamples, "sampling_ratio must be at most {}, but is {}",
        kMostSamples, sampling_ratio);
  return pooled_regions(input, rois, pooled_height, pooled_width);
}

TensorSpec _roi_align_backward(const TensorBase& values, const TensorBase& rois,
                               IntArrayRef input_sizes, double spatial_scale,
                               int64_t sampling_ratio, bool aligned) {
  check_images(values);
  TensorSpec input = TensorSpec::contiguous(input_sizes, values.dtype());
  const TensorSpec pooled =
      torchvision_roi_align(allocate_tensor(input, kMeta), rois, spatial_scale, values.size(2),
                            values.size(3), sampling_ratio, aligned);
  check_like("values", values, pooled.sizes, pooled.dtype);
  return input;
}

std::array<TensorSpec, 2> torchvision_roi_pool(const TensorBase& input, const TensorBase& rois,
                                               double /*spatial_scale*/, int64_t pooled_height,
                                               int64_t pooled_width) {
  const TensorSpec values = pooled_regions(input, rois, pooled_height, pooled_width);
  check(checked_numel(input.sizes().slice(2)) <= INT32_MAX,
        "int32 indices cannot count the pixels of an input of sizes {}", input.sizes());
  return {values, {values.sizes, values.strides, kInt}};
}

TensorSpec _deformed_windows(const TensorBase& input, const TensorBase& offset,
                             const TensorBase& mask, IntArrayRef kernel_size, IntArrayRef stride,
                             IntArrayRef padding, IntArrayRef dilation, int64_t offset_groups) {
  check_images(input);
  check(kernel_size.size() == 2, "kernel_size must be two numbers, but is {}", kernel_size);
  check(offset_groups > 0 && input.size(1) % offset_groups == 0,
        "offset_groups must be a positive divisor of the input's {} channels, but is {}",
        input.size(1), offset_groups);
  const DimVector weight_sizes{1, input.size(1), kernel_size[0], kernel_size[1]};
  DimVector sizes =
      convolution_result(input, {}, {weight_sizes, stride, padding, dilation}, input.dtype()).sizes;
  const int64_t taps = checked_numel(kernel_size);
  sizes[1] = checked_numel({offset_groups, taps});
  if (mask.defined()) check_like("mask", mask, sizes, input.dtype());
  sizes[1] = checked_numel({sizes[1], 2});
  check_like("offset", offset, sizes, input.dtype());
  return TensorSpec::in_format(
      {input.size(0), input.size(1), checked_numel({sizes[2], sizes[3]}), taps},
      compute_dtype(input.dtype()), MemoryFormat::ChannelsLast);
}

}  // namespace rush::rules
