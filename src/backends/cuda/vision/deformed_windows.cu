#include "backends/cuda/copy/copy.h"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/device/unravel.h"
#include "backends/cuda/runtime/launch.h"
#include "core/make_tensor.h"
#include "kernels/_deformed_windows.h"
#include "ops/convolution/window.h"

namespace rush::cuda_backend {
namespace {

struct WindowAxis {
  int64_t extent;
  int64_t stride;
  int64_t padding;
  int64_t dilation;

  // Where a tap would lie with no offset.
  __device__ int64_t position(int64_t place, int64_t tap) const {
    return place * stride - padding + tap * dilation;
  }
};

// All arrays are dense and channels-last.
template <class T>
struct Deformation {
  const T* images;
  const T* offsets;
  // May be null.
  const T* masks;
  T* result;
  // The result's elements: image, the place's row and column, the tap's, group and channel.
  Unravel<7> elements;
  WindowAxis rows;
  WindowAxis columns;
  int64_t places[2];
  int64_t taps[2];
  int64_t groups;
  int64_t group_channels;
};

// The image has zeros all round it.
template <class T>
__global__ void gather_windows(Deformation<T> job) {
  const int64_t channels = job.groups * job.group_channels;
  for (const int64_t item : ThreadItems(job.elements.count())) {
    const auto at = job.elements(item);
    const int64_t window = (at[0] * job.places[0] + at[1]) * job.places[1] + at[2];
    const int64_t tap = ((window * job.groups + at[5]) * job.taps[0] + at[3]) * job.taps[1] + at[4];
    const T y = static_cast<T>(job.rows.position(at[1], at[3])) + job.offsets[2 * tap];
    const T x = static_cast<T>(job.columns.position(at[2], at[4])) + job.offsets[2 * tap + 1];
    T sum = isnan(y) || isnan(x) ? y + x : 0;
    if (y > -1 && y < static_cast<T>(job.rows.extent) && x > -1 &&
        x < static_cast<T>(job.columns.extent)) {
      const T scale = job.masks != nullptr ? job.masks[tap] : 1;
      const T* const channel = job.images +
                               at[0] * job.rows.extent * job.columns.extent * channels +
                               at[5] * job.group_channels + at[6];
#pragma unroll
      for (int corner = 0; corner < 4; ++corner) {
        const int64_t row = static_cast<int64_t>(floor(y)) + corner / 2;
        const int64_t column = static_cast<int64_t>(floor(x)) + corner % 2;
        if (row < 0 || row >= job.rows.extent || column < 0 || column >= job.columns.extent)
          continue;
        sum += scale * (1 - fabs(y - static_cast<T>(row))) *
               (1 - fabs(x - static_cast<T>(column))) *
               channel[(row * job.columns.extent + column) * channels];
      }
    }
    job.result[item] = sum;
  }
}

TensorBase channels_last_as(const TensorBase& tensor, ScalarType dtype) {
  constexpr MemoryFormat kFormat = MemoryFormat::ChannelsLast;
  if (!tensor.defined() || (tensor.dtype() == dtype && tensor.is_contiguous(kFormat)))
    return tensor;
  TensorBase copy =
      allocate_tensor(TensorSpec::in_format(tensor.sizes(), dtype, kFormat), tensor.device());
  copy_elements(tensor, copy);
  return copy;
}

void deformed_windows(const TensorBase& input, const TensorBase& offset, const TensorBase& mask,
                      IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                      IntArrayRef dilation, int64_t offset_groups, const TensorBase& result) {
  if (result.numel() == 0) return;
  const TensorBase images = channels_last_as(input, result.dtype());
  const TensorBase offsets = channels_last_as(offset, result.dtype());
  const TensorBase masks = channels_last_as(mask, result.dtype());
  const auto axis = [&](int64_t i) {
    return WindowAxis{input.size(2 + i), along(stride, i), along(padding, i), along(dilation, i)};
  };
  const int64_t group_channels = input.size(1) / offset_groups;
  const auto run = [&]<class T>() {
    launch(gather_windows<T>, grid_stride_geometry(result.numel()),
           Deformation<T>{.images = images.data_ptr<T>(),
                          .offsets = offsets.data_ptr<T>(),
                          .masks = masks.defined() ? masks.data_ptr<T>() : nullptr,
                          .result = result.data_ptr<T>(),
                          .elements = Unravel<7>({input.size(0), offset.size(2), offset.size(3),
                                                  kernel_size[0], kernel_size[1], offset_groups,
                                                  group_channels}),
                          .rows = axis(0),
                          .columns = axis(1),
                          .places = {offset.size(2), offset.size(3)},
                          .taps = {kernel_size[0], kernel_size[1]},
                          .groups = offset_groups,
                          .group_channels = group_channels});
  };
  result.dtype() == kDouble ? run.operator()<double>() : run.operator()<float>();
}

}  // namespace

void register_deformation_kernels() { kernels::_deformed_windows.set(kCUDA, deformed_windows); }

}  // namespace rush::cuda_backend
