#include "ops/vision/vision_gradients.h"

#include <rushlight/ops/arange.h>
#include <rushlight/ops/stack.h>
#include <rushlight/tensor_operators.h>

#include "ops/convolution/window.h"
#include "ops/sampling/grid_modes.h"
#include "ops/sampling/sampling_gradients.h"
#include "ops/view/lying_along.h"

namespace rush::gradients {
namespace {

// The points that the taps read, in pixels: a grid of sizes [batch x groups, taps, places, 2].
Tensor tap_positions(const DeformedTaps& taps, TensorOptions options) {
  const Tensor& offset = taps.offset;
  const Tensor shifts = offset.to(options.dtype())
                            .reshape({offset.size(0) * taps.groups, taps.kernel_size[0],
                                      taps.kernel_size[1], 2, offset.size(2), offset.size(3)});
  const auto positions = [&](int64_t axis) {
    const Tensor in_window = arange(taps.kernel_size[axis], options) * along(taps.dilation, axis);
    const Tensor of_window = arange(offset.size(2 + axis), options) * along(taps.stride, axis) -
                             along(taps.padding, axis);
    return lying_along(in_window, axis, 4) + lying_along(of_window, 2 + axis, 4) +
           shifts.select(3, axis);
  };
  return stack({positions(1), positions(0)}, -1).flatten(3, 4).flatten(1, 2);
}

}  // namespace

// An empty bin's winner is -1, which here is a spare pixel after each channel.
Tensor roi_pool_gradient(const Tensor& grad, const Tensor& rois, const Tensor& winners,
                         IntArrayRef sizes) {
  const std::vector<Tensor> places{lying_along(rois.select(1, 0).to(kLong), 0, 4),
                                   lying_along(arange(sizes[1], grad.options().dtype(kLong)), 1, 4),
                                   winners};
  return grad.new_zeros({sizes[0], sizes[1], sizes[2] * sizes[3] + 1})
      .index_put_(places, grad, /*accumulate=*/true)
      .slice(2, 0, -1)
      .unflatten(2, sizes.slice(2));
}

// Each group of channels is an image of its own, sampled at the taps' positions.
std::tuple<Tensor, Tensor, Tensor> deformed_windows_gradients(const Tensor& grad,
                                                              const Tensor& input,
                                                              const DeformedTaps& taps,
                                                              std::array<bool, 3> wanted) {
  const auto in_groups = [&](const Tensor& images) {
    return images.to(grad.dtype())
        .unflatten(1, {taps.groups, images.size(1) / taps.groups})
        .flatten(0, 1);
  };
  const GridSampling sampling(
      tap_positions(taps, grad.options()), static_cast<int64_t>(GridInterpolation::Linear),
      static_cast<int64_t>(GridPadding::Zeros), static_cast<int64_t>(GridUnits::Pixels), {});
  const Tensor images = in_groups(input);
  const Tensor of_windows = in_groups(grad.mT().contiguous());
  const Tensor of_samples =
      taps.mask.defined() ? of_windows * in_groups(taps.mask).flatten(2).unsqueeze(1) : of_windows;
  Tensor of_input, of_offset, of_mask;
  if (wanted[0]) of_input = sampling.spread(of_samples, images.sizes()).view(input.sizes());
  if (wanted[1]) {
    of_offset =
        sampling.grid_gradient(of_samples, images).flip(-1).mT().reshape(taps.offset.sizes());
  }
  if (wanted[2]) of_mask = (sampling.sample(images) * of_windows).sum(1).reshape(taps.mask.sizes());
  return {of_input, of_offset, of_mask};
}

}  // namespace rush::gradients
