#include <limits>

#include <rushlight/parallel.h>

#include "backends/cpu/pooling/pool.h"
#include "backends/cpu/staged.h"
#include "core/visit_dtype.h"
#include "kernels/_adaptive_avg_pool2d.h"
#include "kernels/adaptive_max_pool2d.h"
#include "kernels/avg_pool2d.h"
#include "kernels/max_pool2d.h"
#include "kernels/max_pool2d_with_indices.h"

namespace rush::cpu {
namespace {

int64_t lowest_integer(ScalarType dtype) {
  if (isFloatingType(dtype)) return 0;
  return visit_integral(dtype, []<class T>() -> int64_t { return std::numeric_limits<T>::min(); });
}

// `indices` may be undefined.
void pool(Pooling pooling, const TensorBase& self, const PoolAxis& vertical,
          const PoolAxis& horizontal, const TensorBase& result, const TensorBase& indices = {}) {
  // Indices are found in vectors only across channels, which repays rearranging enough of those.
  const bool rearranges = indices.defined() && self.dim() == 4 && self.size(1) >= 8;
  const MemoryFormat format =
      rearranges ? MemoryFormat::ChannelsLast : self.suggest_memory_format();
  const ScalarType dtype = self.is_floating_point() ? compute_dtype(self.dtype()) : kLong;
  const int64_t channels = format == MemoryFormat::ChannelsLast ? self.size(1) : 1;
  const StagedInput input(self, dtype, format);
  const StagedOutput output(result, dtype, format), places(indices, kLong, format);
  const PoolProblem problem{
      .pooling = pooling,
      .dtype = dtype,
      .images = result.numel() / (vertical.places * horizontal.places * channels),
      .channels = channels,
      .vertical = vertical,
      .horizontal = horizontal,
      .input = input.data<void>(),
      .output = output.data<void>(),
      .indices = places.data<int64_t>(),
      .lowest_integer = lowest_integer(self.dtype())};
  const auto pool_rows = dtype == kLong || indices.defined() ? pool_elements : pool_vectors;
  const int64_t rows_read = vertical.spans[vertical.places / 2].count;
  parallel_for(0, problem.output_rows(), grain_for(rows_read * problem.input_row_size()),
               [&](int64_t first, int64_t end) { pool_rows(problem, first, end); });
  output.commit();
  places.commit();
}

void max_pool2d_with_indices(const TensorBase& self, IntArrayRef kernel_size, IntArrayRef stride,
                             IntArrayRef padding, IntArrayRef dilation, bool /*ceil_mode*/,
                             const TensorBase& result, const TensorBase& indices) {
  if (result.numel() == 0) return;
  const auto windows = sliding_windows(kernel_size, stride, padding, dilation);
  const PoolAxis vertical(self.size(-2), result.size(-2), windows[0], false);
  const PoolAxis horizontal(self.size(-1), result.size(-1), windows[1], false);
  pool(Pooling::Maximum, self, vertical, horizontal, result, indices);
}

void max_pool2d(const TensorBase& self, IntArrayRef kernel_size, IntArrayRef stride,
                IntArrayRef padding, IntArrayRef dilation, bool ceil_mode,
                const TensorBase& result) {
  max_pool2d_with_indices(self, kernel_size, stride, padding, dilation, ceil_mode, result, {});
}

void avg_pool2d(const TensorBase& self, IntArrayRef kernel_size, IntArrayRef stride,
                IntArrayRef padding, bool /*ceil_mode*/, bool count_include_pad,
                std::optional<int64_t> divisor_override, const TensorBase& result) {
  if (result.numel() == 0) return;
  const auto windows = sliding_windows(kernel_size, stride, padding);
  const PoolAxis vertical(self.size(-2), result.size(-2), windows[0], count_include_pad);
  const PoolAxis horizontal(self.size(-1), result.size(-1), windows[1], count_include_pad);
  if (divisor_override) {
    for (PoolSpan& span : vertical.spans) span.divisor = 1;
    for (PoolSpan& span : horizontal.spans) span.divisor = *divisor_override;
  }
  pool(Pooling::Average, self, vertical, horizontal, result);
}

void adaptive_pool(Pooling pooling, const TensorBase& self, const TensorBase& result,
                   const TensorBase& indices) {
  if (result.numel() == 0) return;
  const PoolAxis vertical(self.size(-2), result.size(-2));
  const PoolAxis horizontal(self.size(-1), result.size(-1));
  pool(pooling, self, vertical, horizontal, result, indices);
}

void adaptive_avg_pool2d(const TensorBase& self, IntArrayRef, const TensorBase& result) {
  adaptive_pool(Pooling::Average, self, result, {});
}

void adaptive_max_pool2d(const TensorBase& self, IntArrayRef, const TensorBase& result,
                         const TensorBase& indices) {
  adaptive_pool(Pooling::Maximum, self, result, indices);
}

}  // namespace

void register_pooling_kernels() {
  kernels::max_pool2d.set(kCPU, max_pool2d);
  kernels::max_pool2d_with_indices.set(kCPU, max_pool2d_with_indices);
  kernels::avg_pool2d.set(kCPU, avg_pool2d);
  kernels::_adaptive_avg_pool2d.set(kCPU, adaptive_avg_pool2d);
  kernels::adaptive_max_pool2d.set(kCPU, adaptive_max_pool2d);
}

}  // namespace rush::cpu
