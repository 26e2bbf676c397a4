// The way back from pooled elements to the pixels that they came from.

#include <algorithm>

#include <rushlight/parallel.h>

#include "backends/cpu/pooling/pool.h"
#include "backends/cpu/staged.h"
#include "core/visit_dtype.h"
#include "kernels/_adaptive_avg_pool2d_backward.h"
#include "kernels/avg_pool2d_backward.h"
#include "kernels/max_pool2d_with_indices_backward.h"
#include "kernels/max_unpool2d.h"
#include "kernels/max_unpool3d.h"

namespace rush::cpu {
namespace {

enum class OnRepeat { Replace, Add };

// Puts each of `values` at its index, which counts pixels along the last `rank` dimensions.
void place_values(const TensorBase& values, const TensorBase& indices, int64_t rank,
                  OnRepeat on_repeat, const TensorBase& result) {
  if (values.numel() == 0) return;
  const int64_t channels = checked_numel(values.sizes().slice(0, values.dim() - rank));
  const int64_t count = values.numel() / channels;
  const int64_t pixels = result.numel() / channels;
  const StagedInput sources(values, values.dtype()), places(indices, kLong);
  const StagedOutput output(result, values.dtype());
  visit_floating(values.dtype(), [&]<class T>() {
    using Wide = ComputeType<T>;
    parallel_for(0, channels, grain_for(pixels), [&](int64_t first, int64_t end) {
      for (int64_t channel = first; channel < end; ++channel) {
        T* const image = output.data<T>() + channel * pixels;
        std::fill_n(image, pixels, T(0.0F));
        for (int64_t i = channel * count; i < (channel + 1) * count; ++i) {
          const int64_t index = places.data<int64_t>()[i];
          check(index >= 0 && index < pixels, "the index {} is outside the {} pixels of a channel",
                index, pixels);
          const T value = sources.data<T>()[i];
          image[index] = on_repeat == OnRepeat::Add ? T(Wide(image[index]) + Wide(value)) : value;
        }
      }
    });
  });
  output.commit();
}

void max_unpool2d(const TensorBase& self, const TensorBase& indices, IntArrayRef,
                  const TensorBase& result) {
  place_values(self, indices, 2, OnRepeat::Replace, result);
}

void max_unpool3d(const TensorBase& self, const TensorBase& indices, IntArrayRef, IntArrayRef,
                  IntArrayRef, const TensorBase& result) {
  place_values(self, indices, 3, OnRepeat::Replace, result);
}

void max_pool2d_with_indices_backward(const TensorBase& grad_output, const TensorBase& /*self*/,
                                      IntArrayRef, IntArrayRef, IntArrayRef, IntArrayRef, bool,
                                      const TensorBase& indices, const TensorBase& result) {
  place_values(grad_output, indices, 2, OnRepeat::Add, result);
}

template <class T>
void spread_image(const PoolAxis& vertical, const PoolAxis& horizontal, const T* averages,
                  T* image) {
  std::fill_n(image, vertical.extent * horizontal.extent, 0);
  for (const PoolSpan& rows : vertical.spans) {
    for (const PoolSpan& columns : horizontal.spans) {
      const T share = *averages++ / static_cast<T>(rows.divisor * columns.divisor);
      for (int64_t y = rows.first; y < rows.first + rows.count; ++y) {
        T* const row = image + y * horizontal.extent + columns.first;
        for (int64_t x = 0; x < columns.count; ++x) row[x] += share;
      }
    }
  }
}

// Shares each average among the pixels of its window.
void spread_averages(const PoolGeometry& geometry, const TensorBase& averages,
                     const TensorBase& result) {
  if (result.numel() == 0) return;
  const PoolAxis vertical(geometry, -2);
  const PoolAxis horizontal(geometry, -1);
  const int64_t pixels = vertical.extent * horizontal.extent;
  const ScalarType dtype = compute_dtype(result.dtype());
  const StagedInput input(averages, dtype);
  const StagedOutput output(result, dtype);
  parallel_for(0, result.numel() / pixels, grain_for(pixels), [&](int64_t first, int64_t end) {
    for (int64_t image = first; image < end; ++image) {
      const int64_t from = image * vertical.places * horizontal.places;
      if (dtype == kDouble) {
        spread_image(vertical, horizontal, input.data<double>() + from,
                     output.data<double>() + image * pixels);
      } else {
        spread_image(vertical, horizontal, input.data<float>() + from,
                     output.data<float>() + image * pixels);
      }
    }
  });
  output.commit();
}

void avg_pool2d_backward(const TensorBase& grad_output, const TensorBase& self,
                         IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                         bool /*ceil_mode*/, bool count_include_pad,
                         std::optional<int64_t> divisor_override, const TensorBase& result) {
  const PoolingWindow windows{kernel_size, stride, padding};
  spread_averages(
      {self.sizes(), grad_output.sizes(), 2, windows, count_include_pad, divisor_override},
      grad_output, result);
}

void adaptive_avg_pool2d_backward(const TensorBase& grad_output, const TensorBase& self,
                                  const TensorBase& result) {
  spread_averages({self.sizes(), grad_output.sizes(), 2}, grad_output, result);
}

}  // namespace

void register_unpooling_kernels() {
  kernels::max_unpool2d.set(kCPU, max_unpool2d);
  kernels::max_unpool3d.set(kCPU, max_unpool3d);
  kernels::max_pool2d_with_indices_backward.set(kCPU, max_pool2d_with_indices_backward);
  kernels::avg_pool2d_backward.set(kCPU, avg_pool2d_backward);
  kernels::_adaptive_avg_pool2d_backward.set(kCPU, adaptive_avg_pool2d_backward);
}

}  // namespace rush::cpu
