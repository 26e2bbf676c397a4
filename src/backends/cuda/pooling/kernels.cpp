#include <optional>

#include "backends/cuda/pooling/pool.h"
#include "backends/cuda/runtime/transfer.h"
#include "core/check.h"
#include "core/make_tensor.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_adaptive_avg_pool2d.h"
#include "kernels/_adaptive_avg_pool2d_backward.h"
#include "kernels/_adaptive_avg_pool3d.h"
#include "kernels/_adaptive_avg_pool3d_backward.h"
#include "kernels/_max_pool2d_backward.h"
#include "kernels/adaptive_max_pool2d.h"
#include "kernels/adaptive_max_pool3d.h"
#include "kernels/avg_pool2d.h"
#include "kernels/avg_pool2d_backward.h"
#include "kernels/avg_pool3d.h"
#include "kernels/avg_pool3d_backward.h"
#include "kernels/fractional_max_pool2d.h"
#include "kernels/fractional_max_pool3d.h"
#include "kernels/max_pool2d.h"
#include "kernels/max_pool2d_with_indices.h"
#include "kernels/max_pool2d_with_indices_backward.h"
#include "kernels/max_pool3d.h"
#include "kernels/max_pool3d_with_indices.h"
#include "kernels/max_unpool2d.h"
#include "kernels/max_unpool3d.h"
#include "ops/pooling/sliding_window.h"

namespace rush::cuda_backend {
namespace {

void set_window(PoolAxis& axis, const SlidingWindow& window) {
  // A window that has one place or one tap may come with any stride or dilation.
  const int64_t stride = axis.places > 1 ? window.stride : window.reach();
  const int64_t dilation = window.size > 1 ? window.dilation : 1;
  check<NotImplementedError>(
      (axis.places - 1) * stride + window.reach() + dilation + axis.extent <= INT32_MAX,
      "on CUDA, windows must stay within {} pixels, but one of size {} has a stride of {} and a "
      "dilation of {}",
      INT32_MAX, window.size, window.stride, window.dilation);
  axis.size = static_cast<int>(window.size);
  axis.stride = static_cast<int>(stride);
  axis.padding = static_cast<int>(window.padding);
  axis.dilation = static_cast<int>(dilation);
  axis.by_stride = Divisor<int32_t>(stride);
}

// With no windows. `indices` may be undefined.
PoolProblem problem_of(int64_t rank, const TensorBase& images, const TensorBase& pooled,
                       const TensorBase& indices = {}) {
  PoolProblem problem{.images = ImageView(images, rank), .pooled = ImageView(pooled, rank)};
  if (indices.defined()) problem.indices = ImageView(indices, rank);
  for (int axis = 0; axis < kImageAxes; ++axis) {
    problem.axes[axis].extent = problem.images.extents[axis];
    problem.axes[axis].places = problem.pooled.extents[axis];
  }
  return problem;
}

PoolProblem sliding(PoolProblem problem, int64_t rank, const PoolingWindow& windows) {
  for (int64_t axis = 0; axis < rank; ++axis) {
    set_window(problem.axes[kImageAxes - rank + axis], windows.along(axis, rank));
  }
  return problem;
}

PoolProblem adaptive(PoolProblem problem) {
  for (PoolAxis& axis : problem.axes) {
    axis.is_adaptive = axis.extent % axis.places != 0;
    const int64_t share = axis.extent / axis.places;
    if (!axis.is_adaptive) set_window(axis, {.size = share, .stride = share});
  }
  return problem;
}

PoolProblem averaging(PoolProblem problem, bool count_padding, std::optional<int64_t> divisor) {
  problem.count_padding = count_padding;
  problem.divisor = divisor.value_or(0);
  return problem;
}

const PoolProblem& with_countable_pixels(const PoolProblem& problem) {
  check<NotImplementedError>(
      problem.indices.data == nullptr || problem.images.pixels() <= INT32_MAX,
      "on CUDA, maxima have indices only in images of at most {} pixels, but these have {}",
      INT32_MAX, problem.images.pixels());
  return problem;
}

template <int kRank>
void max_pool_with_indices(const TensorBase& self, IntArrayRef kernel_size, IntArrayRef stride,
                           IntArrayRef padding, IntArrayRef dilation, bool /*ceil_mode*/,
                           const TensorBase& result, const TensorBase& indices) {
  if (result.numel() == 0) return;
  pool_maxima(with_countable_pixels(sliding(problem_of(kRank, self, result, indices), kRank,
                                            {kernel_size, stride, padding, dilation})));
}

template <int kRank>
void max_pool(const TensorBase& self, IntArrayRef kernel_size, IntArrayRef stride,
              IntArrayRef padding, IntArrayRef dilation, bool ceil_mode, const TensorBase& result) {
  max_pool_with_indices<kRank>(self, kernel_size, stride, padding, dilation, ceil_mode, result, {});
}

template <int kRank>
void adaptive_max_pool(const TensorBase& self, IntArrayRef, const TensorBase& result,
                       const TensorBase& indices) {
  if (result.numel() == 0) return;
  pool_maxima(with_countable_pixels(adaptive(problem_of(kRank, self, result, indices))));
}

template <int kRank>
void fractional_max_pool(const TensorBase& self, IntArrayRef kernel_size,
                         IntArrayRef /*output_size*/, const TensorBase& random_samples,
                         const TensorBase& result, const TensorBase& indices) {
  if (result.numel() == 0) return;
  PoolProblem problem = problem_of(kRank, self, result, indices);
  for (int axis = 0; axis < kRank; ++axis) {
    problem.axes[kImageAxes - kRank + axis].size =
        static_cast<int>(entry_of("kernel_size", kernel_size, axis, kRank));
  }
  pool_fractionally(with_countable_pixels(problem), ImageView(random_samples, 1), kRank);
}

template <int kRank>
void avg_pool(const TensorBase& self, IntArrayRef kernel_size, IntArrayRef stride,
              IntArrayRef padding, bool /*ceil_mode*/, bool count_include_pad,
              std::optional<int64_t> divisor_override, const TensorBase& result) {
  if (result.numel() == 0) return;
  pool_averages(
      averaging(sliding(problem_of(kRank, self, result), kRank, {kernel_size, stride, padding}),
                count_include_pad, divisor_override));
}

template <int kRank>
void adaptive_avg_pool(const TensorBase& self, IntArrayRef, const TensorBase& result) {
  if (result.numel() > 0) pool_averages(adaptive(problem_of(kRank, self, result)));
}

template <int kRank>
void avg_pool_backward(const TensorBase& grad_output, const TensorBase& /*self*/,
                       IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                       bool /*ceil_mode*/, bool count_include_pad,
                       std::optional<int64_t> divisor_override, const TensorBase& result) {
  if (result.numel() == 0) return;
  spread_averages(averaging(
      sliding(problem_of(kRank, result, grad_output), kRank, {kernel_size, stride, padding}),
      count_include_pad, divisor_override));
}

template <int kRank>
void adaptive_avg_pool_backward(const TensorBase& grad_output, const TensorBase& /*self*/,
                                const TensorBase& result) {
  if (result.numel() > 0) spread_averages(adaptive(problem_of(kRank, result, grad_output)));
}

// A dilated window may miss the input, and then has no place for its gradient.
bool has_no_dilation(const TensorBase& /*grad_output*/, const TensorBase& /*self*/,
                     IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                     IntArrayRef dilation, bool /*ceil_mode*/) {
  const PoolingWindow windows{kernel_size, stride, padding, dilation};
  return windows.along(0, 2).dilation == 1 && windows.along(1, 2).dilation == 1;
}

// One pass finds the maxima again, and another gathers their gradients.
void max_pool2d_backward(const TensorBase& grad_output, const TensorBase& self,
                         IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                         IntArrayRef dilation, bool /*ceil_mode*/, const TensorBase& result) {
  if (result.numel() == 0) return;
  const TensorBase indices = allocate_tensor(
      TensorSpec::in_format(grad_output.sizes(), kInt, self.suggest_memory_format()),
      result.device());
  PoolProblem problem = with_countable_pixels(sliding(problem_of(2, self, grad_output, indices), 2,
                                                      {kernel_size, stride, padding, dilation}));
  PoolProblem search = problem;
  search.pooled.data = nullptr;
  pool_maxima(search);
  problem.images = ImageView(result, 2);
  route_to_maxima(problem);
}

void place_values(const TensorBase& values, const TensorBase& indices, int64_t rank, bool adds,
                  const TensorBase& result) {
  fill_bytes(result.data_ptr(), 0, result.nbytes());
  place_at_indices(problem_of(rank, result, values, indices), adds);
}

void max_unpool2d(const TensorBase& self, const TensorBase& indices, IntArrayRef,
                  const TensorBase& result) {
  place_values(self, indices, 2, /*adds=*/false, result);
}

void max_unpool3d(const TensorBase& self, const TensorBase& indices, IntArrayRef, IntArrayRef,
                  IntArrayRef, const TensorBase& result) {
  place_values(self, indices, 3, /*adds=*/false, result);
}

void max_pool2d_with_indices_backward(const TensorBase& grad_output, const TensorBase& /*self*/,
                                      IntArrayRef, IntArrayRef, IntArrayRef, IntArrayRef, bool,
                                      const TensorBase& indices, const TensorBase& result) {
  place_values(grad_output, indices, 2, /*adds=*/true, result);
}

}  // namespace

void register_pooling_kernels() {
  kernels::max_pool2d.set(kCUDA, max_pool<2>);
  kernels::max_pool3d.set(kCUDA, max_pool<3>);
  kernels::max_pool2d_with_indices.set(kCUDA, max_pool_with_indices<2>);
  kernels::max_pool3d_with_indices.set(kCUDA, max_pool_with_indices<3>);
  kernels::adaptive_max_pool2d.set(kCUDA, adaptive_max_pool<2>);
  kernels::adaptive_max_pool3d.set(kCUDA, adaptive_max_pool<3>);
  kernels::fractional_max_pool2d.set(kCUDA, fractional_max_pool<2>);
  kernels::fractional_max_pool3d.set(kCUDA, fractional_max_pool<3>);
  kernels::avg_pool2d.set(kCUDA, avg_pool<2>);
  kernels::avg_pool3d.set(kCUDA, avg_pool<3>);
  kernels::_adaptive_avg_pool2d.set(kCUDA, adaptive_avg_pool<2>);
  kernels::_adaptive_avg_pool3d.set(kCUDA, adaptive_avg_pool<3>);
  kernels::avg_pool2d_backward.set(kCUDA, avg_pool_backward<2>);
  kernels::avg_pool3d_backward.set(kCUDA, avg_pool_backward<3>);
  kernels::_adaptive_avg_pool2d_backward.set(kCUDA, adaptive_avg_pool_backward<2>);
  kernels::_adaptive_avg_pool3d_backward.set(kCUDA, adaptive_avg_pool_backward<3>);
  kernels::_max_pool2d_backward.set(kCUDA, max_pool2d_backward, has_no_dilation);
  kernels::max_pool2d_with_indices_backward.set(kCUDA, max_pool2d_with_indices_backward);
  kernels::max_unpool2d.set(kCUDA, max_unpool2d);
  kernels::max_unpool3d.set(kCUDA, max_unpool3d);
  declare_freedoms(kernels::max_pool2d, kCUDA, {.takes_strides = any_strides});
  declare_freedoms(kernels::avg_pool2d, kCUDA, {.takes_strides = any_strides});
  declare_freedoms(kernels::_adaptive_avg_pool2d, kCUDA, {.takes_strides = any_strides});
}

}  // namespace rush::cuda_backend
