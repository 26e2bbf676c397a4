#include "backends/cuda/images/image_view.h"

#include <rushlight/tensor_base.h>

#include "backends/cuda/device/pack.h"
#include "core/check.h"

namespace rush::cuda_backend {
namespace {

constexpr int64_t kLongestExtent = int64_t{1} << 29;

}  // namespace

ImageView::ImageView(const TensorBase& tensor, int64_t rank)
    : data(tensor.data_ptr()), dtype(tensor.dtype()) {
  // The stride of a dimension of size 1 may be anything, and must not stand in the way of packs.
  const auto stride_of = [&](int64_t dim) { return tensor.size(dim) > 1 ? tensor.stride(dim) : 0; };
  for (int64_t back = 1; back <= rank; ++back) {
    check<NotImplementedError>(
        tensor.size(-back) <= kLongestExtent,
        "on CUDA, a side of an image may have at most {} pixels, but the sizes are {}. Split it.",
        kLongestExtent, tensor.sizes());
    extents[kImageAxes - back] = static_cast<int>(tensor.size(-back));
    strides[kImageAxes - back] = stride_of(-back);
  }
  channels = tensor.size(-rank - 1);
  channel_stride = stride_of(-rank - 1);
  if (tensor.dim() < rank + 2) return;
  batch = tensor.size(0);
  image_stride = stride_of(0);
}

bool ImageView::has_packs_of(int count) const {
  const int64_t steps = channels | image_stride | strides[0] | strides[1] | strides[2];
  return channel_stride == 1 && steps % count == 0 && is_aligned(data);
}

SiteMap::SiteMap(const ImageView& view, int group)
    : channels_(view.channels), group_(group), is_channels_last_(view.channel_stride == 1) {
  const int64_t groups = (view.channels + group - 1) / group;
  const auto [depth, height, width] = view.extents;
  unravel_ = is_channels_last_ ? Unravel<5>({view.batch, depth, height, width, groups})
                               : Unravel<5>({view.batch, groups, depth, height, width});
}

}  // namespace rush::cuda_backend
