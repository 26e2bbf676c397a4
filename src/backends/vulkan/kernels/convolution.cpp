#include <algorithm>

#include "backends/vulkan/primitives/convolve.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/winograd.h"
#include "core/check.h"
#include "core/make_tensor.h"
#include "core/visit_dtype.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_convolution_weight_gradient.h"
#include "kernels/_pack_convolution_weight.h"
#include "kernels/_packed_convolution.h"
#include "kernels/_real_convolution.h"

namespace rush::vulkan_backend {
namespace {

void real_convolution(const TensorBase& input, const TensorBase& weight, const TensorBase& bias,
                      IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,
                      bool transposed, IntArrayRef output_padding, int64_t groups,
                      bool /*channels_last*/, const TensorBase& out) {
  convolve(input, pack_weight(weight, {}, transposed, groups),
           {weight.sizes(), stride, padding, dilation, transposed, output_padding, groups}, out,
           {bias});
}

// Its length tells the two forms apart.
TensorBase pack(const TensorBase& weight, const TensorBase& scale, IntArrayRef stride,
                IntArrayRef padding, IntArrayRef dilation, bool transposed, int64_t groups,
                IntArrayRef typical_input_size) {
  const ConvolutionWindow window{weight.sizes(), stride, padding, dilation, transposed, {}, groups};
  View packed = pack_weight(weight, scale, transposed, groups);
  if (winograd_pays(window, typical_input_size)) packed = winograd_weight(packed);
  return make_view(packed.owner, {{packed.numel()}, {1}, 0, weight.dtype()});
}

void packed_convolution(const TensorBase& input, const TensorBase& packed, IntArrayRef weight_size,
                        const TensorBase& bias, const TensorBase& residual, IntArrayRef stride,
                        IntArrayRef padding, IntArrayRef dilation, bool transposed,
                        IntArrayRef output_padding, int64_t groups, int64_t activation,
                        double alpha, double beta, const TensorBase& out) {
  const ConvolutionWindow window{weight_size, stride,         padding, dilation,
                                 transposed,  output_padding, groups};
  const int64_t elements = checked_numel(weight_size);
  const bool is_direct = packed.sizes().equals(elements);
  const bool is_winograd =
      suits_winograd(window) && packed.sizes().equals(elements / 9 * kWinogradPoints);
  check(packed.dtype() == kFloat && packed.is_contiguous() && (is_direct || is_winograd),
        "packed does not hold a weight of sizes {}", weight_size);
  (is_direct ? convolve : convolve_by_winograd)(
      input, packed, window, out, {bias, residual, Activation{activation}, alpha, beta});
}

View padded_with_zeros(const View& images, const ConvolutionWindow& window, const View& outputs) {
  DimVector sizes = images.sizes;
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    const int64_t reach = (outputs.size(2 + axis) - 1) * along(window.stride, axis) +
                          (window.weight_sizes[2 + axis] - 1) * along(window.dilation, axis) + 1;
    sizes[2 + axis] = std::max(reach, sizes[2 + axis] + along(window.padding, axis));
  }
  if (sizes == images.sizes) return images;
  const View padded = View::temporary(sizes, images.dtype);
  View inside = padded;
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    inside = inside.narrowed(2 + axis, along(window.padding, axis), images.size(2 + axis));
  }
  fill(padded, 0);
  copy(inside, images);
  return padded;
}

// For each group, a row for each of its channels and taps, and a column for each pixel of
// `outputs`.
View windows_of(const View& images, const ConvolutionWindow& window, const View& outputs) {
  const View padded = padded_with_zeros(images, window, outputs);
  View windows = padded.with(padded.size(1), padded.stride(1));
  const auto append = [&](int64_t size, int64_t stride) {
    windows.sizes.push_back(size);
    windows.strides.push_back(stride);
  };
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    append(window.weight_sizes[2 + axis], padded.stride(2 + axis) * along(window.dilation, axis));
  }
  append(padded.size(0), padded.stride(0));
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    append(outputs.size(2 + axis), padded.stride(2 + axis) * along(window.stride, axis));
  }
  const View rows = flattened(windows, 1 + window.rank(), windows.rank());
  return flattened(rows, 0, 1 + window.rank()).split(0, window.groups);
}

void weight_gradient(const TensorBase& grad_output, const TensorBase& input,
                     IntArrayRef weight_size, IntArrayRef stride, IntArrayRef padding,
                     IntArrayRef dilation, int64_t groups, bool /*channels_last*/,
                     const TensorBase& out) {
  // The windows of this many elements are laid out at a time.
  constexpr int64_t kMostElements = 1 << 23;
  const ConvolutionWindow window{weight_size, stride, padding, dilation, false, {}, groups};
  const int64_t per_sample =
      checked_numel(grad_output.sizes().slice(2)) * checked_numel(weight_size.slice(1)) * groups;
  const int64_t step = std::max<int64_t>(kMostElements / per_sample, 1);
  const View total = View::temporary(weight_size, compute_dtype(out.dtype()));
  const View sums = flattened(total, 1, total.rank()).split(0, groups);
  for (int64_t first = 0; first < input.size(0); first += step) {
    const int64_t count = std::min(step, input.size(0) - first);
    const View grads = View(grad_output).narrowed(0, first, count);
    multiply(flattened(grads.moved(1, 0), 1, grads.rank()).split(0, groups),
             windows_of(View(input).narrowed(0, first, count), window, grads).moved(1, 2), sums,
             {.residual = first > 0 ? sums : View()});
  }
  copy(out, total);
}

template <class... Others>
bool accepts_weight_gradient(const TensorBase& grad_output, const TensorBase& input,
                             Others... /*others*/) {
  return input.is_floating_point() && grad_output.numel() > 0 && input.numel() > 0;
}

}  // namespace

void register_convolution_kernels() {
  kernels::_real_convolution.set(kVulkan, real_convolution);
  kernels::_convolution_weight_gradient.set(kVulkan, weight_gradient, accepts_weight_gradient);
  kernels::_pack_convolution_weight.set(kVulkan, pack);
  kernels::_packed_convolution.set(kVulkan, packed_convolution);
  declare_freedoms(kernels::_packed_convolution, kVulkan, {.takes_strides = any_strides});
}

}  // namespace rush::vulkan_backend
