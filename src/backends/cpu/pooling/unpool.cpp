// The way back from pooled elements to the pixels that they came from.

#include <algorithm>

#include <rushlight/parallel.h>

#include "backends/cpu/staged.h"
#include "core/visit_dtype.h"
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

}  // namespace

void register_unpooling_kernels() {
  kernels::max_unpool2d.set(kCPU, max_unpool2d);
  kernels::max_unpool3d.set(kCPU, max_unpool3d);
  kernels::max_pool2d_with_indices_backward.set(kCPU, max_pool2d_with_indices_backward);
}

}  // namespace rush::cpu
