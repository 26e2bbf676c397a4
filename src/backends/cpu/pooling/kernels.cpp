#include <limits>

#include "backends/cpu/pixel_pitch.h"
#include "backends/cpu/pooling/pool.h"
#include "backends/cpu/staged.h"
#include "core/visit_dtype.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_adaptive_avg_pool2d.h"
#include "kernels/_adaptive_avg_pool3d.h"
#include "kernels/adaptive_max_pool2d.h"
#include "kernels/adaptive_max_pool3d.h"
#include "kernels/avg_pool2d.h"
#include "kernels/avg_pool3d.h"
#include "kernels/max_pool2d.h"
#include "kernels/max_pool2d_with_indices.h"
#include "kernels/max_pool3d.h"
#include "kernels/max_pool3d_with_indices.h"

namespace rush::cpu {
namespace {

int64_t lowest_integer(ScalarType dtype) {
  if (isFloatingType(dtype)) return 0;
  return visit_integral(dtype, []<class T>() -> int64_t { return std::numeric_limits<T>::min(); });
}

MemoryFormat working_format(const TensorBase& self, int64_t rank, bool has_indices) {
  if (rank == 3 && self.dim() == 4) return MemoryFormat::Contiguous;
  // Indices are found in vectors only across channels, which repays rearranging enough of those.
  if (has_indices && self.dim() == rank + 2 && self.size(1) >= 8) {
    return rank == 2 ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d;
  }
  return self.suggest_memory_format();
}

// `indices` may be undefined.
void pool(Pooling pooling, const PoolGeometry& geometry, const TensorBase& self,
          const TensorBase& result, const TensorBase& indices = {}) {
  if (result.numel() == 0) return;
  const PoolAxis vertical(geometry, -2);
  const PoolAxis horizontal(geometry, -1);
  if (geometry.rank == 2 && !indices.defined() && pixel_pitch(self) && pixel_pitch(result)) {
    return pool_images({.pooling = pooling,
                        .dtype = kFloat,
                        .images = self.size(0),
                        .channels = self.size(1),
                        .vertical = vertical,
                        .horizontal = horizontal,
                        .input = self.data_ptr(),
                        .output = result.data_ptr(),
                        .input_pitch = *pixel_pitch(self),
                        .output_pitch = *pixel_pitch(result)});
  }
  const MemoryFormat format = working_format(self, geometry.rank, indices.defined());
  const ScalarType dtype = self.is_floating_point() ? compute_dtype(self.dtype()) : kLong;
  const int64_t channels = format == MemoryFormat::Contiguous ? 1 : self.size(1);
  const StagedInput input(self, dtype, format);
  const StagedOutput output(result, dtype, format), places(indices, kLong, format);
  const PoolProblem problem{
      .pooling = pooling,
      .dtype = dtype,
      .images = checked_numel(self.sizes().slice(0, self.dim() - geometry.rank)) / channels,
      .channels = channels,
      .vertical = vertical,
      .horizontal = horizontal,
      .input = input.data<void>(),
      .output = output.data<void>(),
      .indices = places.data<int64_t>(),
      .lowest_integer = lowest_integer(self.dtype())};
  if (geometry.rank == 2) {
    pool_images(problem);
  } else {
    pool_volumes(problem, PoolAxis(geometry, -3));
  }
  output.commit();
  places.commit();
}

template <int kRank>
void max_pool_with_indices(const TensorBase& self, IntArrayRef kernel_size, IntArrayRef stride,
                           IntArrayRef padding, IntArrayRef dilation, bool /*ceil_mode*/,
                           const TensorBase& result, const TensorBase& indices) {
  const PoolingWindow windows{kernel_size, stride, padding, dilation};
  pool(Pooling::Maximum, {self.sizes(), result.sizes(), kRank, windows}, self, result, indices);
}

template <int kRank>
void max_pool(const TensorBase& self, IntArrayRef kernel_size, IntArrayRef stride,
              IntArrayRef padding, IntArrayRef dilation, bool ceil_mode, const TensorBase& result) {
  max_pool_with_indices<kRank>(self, kernel_size, stride, padding, dilation, ceil_mode, result, {});
}

template <int kRank>
void avg_pool(const TensorBase& self, IntArrayRef kernel_size, IntArrayRef stride,
              IntArrayRef padding, bool /*ceil_mode*/, bool count_include_pad,
              std::optional<int64_t> divisor_override, const TensorBase& result) {
  const PoolingWindow windows{kernel_size, stride, padding};
  pool(Pooling::Average,
       {self.sizes(), result.sizes(), kRank, windows, count_include_pad, divisor_override}, self,
       result);
}

template <int kRank>
void adaptive_avg_pool(const TensorBase& self, IntArrayRef, const TensorBase& result) {
  pool(Pooling::Average, {self.sizes(), result.sizes(), kRank}, self, result);
}

template <int kRank>
void adaptive_max_pool(const TensorBase& self, IntArrayRef, const TensorBase& result,
                       const TensorBase& indices) {
  pool(Pooling::Maximum, {self.sizes(), result.sizes(), kRank}, self, result, indices);
}

}  // namespace

void register_pooling_kernels() {
  kernels::max_pool2d.set(kCPU, max_pool<2>);
  kernels::max_pool3d.set(kCPU, max_pool<3>);
  kernels::max_pool2d_with_indices.set(kCPU, max_pool_with_indices<2>);
  kernels::max_pool3d_with_indices.set(kCPU, max_pool_with_indices<3>);
  kernels::avg_pool2d.set(kCPU, avg_pool<2>);
  kernels::avg_pool3d.set(kCPU, avg_pool<3>);
  kernels::_adaptive_avg_pool2d.set(kCPU, adaptive_avg_pool<2>);
  kernels::_adaptive_avg_pool3d.set(kCPU, adaptive_avg_pool<3>);
  kernels::adaptive_max_pool2d.set(kCPU, adaptive_max_pool<2>);
  kernels::adaptive_max_pool3d.set(kCPU, adaptive_max_pool<3>);
  declare_freedoms(kernels::max_pool2d, kCPU, {.takes_strides = has_pixel_pitches});
  declare_freedoms(kernels::avg_pool2d, kCPU, {.takes_strides = has_pixel_pitches});
  declare_freedoms(kernels::_adaptive_avg_pool2d, kCPU, {.takes_strides = has_pixel_pitches});
}

}  // namespace rush::cpu
