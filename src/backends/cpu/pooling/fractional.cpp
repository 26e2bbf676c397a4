// Maximum pooling in windows that lie at uneven steps, which each channel draws for itself.

#include <rushlight/parallel.h>

#include "backends/cpu/pooling/pool.h"
#include "backends/cpu/staged.h"
#include "core/visit_dtype.h"
#include "kernels/fractional_max_pool2d.h"
#include "kernels/fractional_max_pool3d.h"

namespace rush::cpu {
namespace {

template <class T>
void place_windows(PoolAxis& axis, int64_t size, double sample) {
  for (int64_t place = 0; place < axis.places; ++place) {
    axis.spans[place] = {fractional_start<T>(place, axis.places, axis.extent - size, sample), size,
                         1};
  }
  axis.window.reset();
}

template <int kRank>
void fractional_max_pool(const TensorBase& self, IntArrayRef kernel_size,
                         IntArrayRef /*output_size*/, const TensorBase& random_samples,
                         const TensorBase& result, const TensorBase& indices) {
  if (result.numel() == 0) return;
  const ScalarType dtype = compute_dtype(self.dtype());
  const StagedInput input(self, dtype), samples(random_samples, kDouble);
  const StagedOutput output(result, dtype);
  const int64_t channels = checked_numel(self.sizes().slice(0, self.dim() - kRank));
  const int64_t inputs = self.numel() / channels;
  const int64_t outputs = result.numel() / channels;
  const auto place = visit_floating(self.dtype(), []<class T>() { return &place_windows<T>; });
  parallel_for(0, channels, grain_for(inputs), [&](int64_t first, int64_t end) {
    PoolAxis depth(kRank == 3 ? self.size(-3) : 1, kRank == 3 ? result.size(-3) : 1);
    PoolAxis vertical(self.size(-2), result.size(-2));
    PoolAxis horizontal(self.size(-1), result.size(-1));
    PoolAxis* const axes[] = {&depth, &vertical, &horizontal};
    for (int64_t channel = first; channel < end; ++channel) {
      for (int axis = 0; axis < kRank; ++axis) {
        const double sample =
            samples.data<double>()[channel * kRank + fractional_sample_of(axis, kRank)];
        place(*axes[3 - kRank + axis], entry_of("kernel_size", kernel_size, axis, kRank), sample);
      }
      const PoolProblem problem{
          .pooling = Pooling::Maximum,
          .dtype = dtype,
          .images = 1,
          .channels = 1,
          .vertical = vertical,
          .horizontal = horizontal,
          .input = input.data<std::byte>() + channel * inputs * elementSize(dtype),
          .output = output.data<std::byte>() + channel * outputs * elementSize(dtype),
          .indices = indices.data_ptr<int64_t>() + channel * outputs};
      if (kRank == 2) {
        pool_images(problem);
      } else {
        pool_volumes(problem, depth);
      }
    }
  });
  output.commit();
}

}  // namespace

void register_fractional_pooling_kernels() {
  kernels::fractional_max_pool2d.set(kCPU, fractional_max_pool<2>);
  kernels::fractional_max_pool3d.set(kCPU, fractional_max_pool<3>);
}

}  // namespace rush::cpu
