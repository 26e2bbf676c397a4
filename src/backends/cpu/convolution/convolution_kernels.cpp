// The kernels of the operators that compute one convolution, or its weight's gradient.

#include <algorithm>

#include "backends/cpu/convolution/compact_winograd.h"
#include "backends/cpu/convolution/direct.h"
#include "backends/cpu/convolution/eager.h"
#include "backends/cpu/convolution/integer.h"
#include "backends/cpu/convolution/tensors.h"
#include "backends/cpu/convolution/weight_sums.h"
#include "backends/cpu/convolution/winograd.h"
#include "backends/cpu/gemm/fused_finish.h"
#include "backends/cpu/scratch.h"
#include "core/make_tensor.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_convolution_weight_gradient.h"
#include "kernels/_pack_convolution_weight.h"
#include "kernels/_packed_convolution.h"
#include "kernels/_real_convolution.h"
#include "ops/convolution/window.h"

namespace rush::cpu {
namespace {

template <class T>
Filter<T> filter_of(const TensorBase& weight, const ConvolutionWindow& window) {
  return {.data = weight.data_ptr<T>(),
          .group_stride = weight.size(0) / window.groups * weight.stride(0),
          .output_stride = weight.stride(window.transposed ? 1 : 0),
          .input_stride = weight.stride(window.transposed ? 0 : 1),
          .row_stride = weight.dim() >= 4 ? weight.stride(-2) : 0,
          .column_stride = weight.stride(-1),
          .plane_stride = weight.dim() == 5 ? weight.stride(2) : 0};
}

// A contiguous copy of an optional vector.
template <class T>
class PerChannel {
 public:
  explicit PerChannel(const TensorBase& values) : copy_(values.defined() ? values.numel() : 0) {
    if (copy_.size() == 0) return;
    const T* const source = values.data_ptr<T>();
    for (size_t i = 0; i < copy_.size(); ++i) copy_[i] = source[i * values.stride(0)];
  }
  const T* data() const { return copy_.size() == 0 ? nullptr : copy_.data(); }

 private:
  Scratch<T> copy_;
};

bool accepts_dtype(const TensorBase& input, const TensorBase&, const TensorBase&, IntArrayRef,
                   IntArrayRef, IntArrayRef, bool, IntArrayRef, int64_t, bool) {
  return !isReducedFloatingType(input.dtype());
}

void real_convolution(const TensorBase& input, const TensorBase& weight, const TensorBase& bias,
                      IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,
                      bool transposed, IntArrayRef output_padding, int64_t groups,
                      bool /*channels_last*/, const TensorBase& out) {
  if (out.numel() == 0) return;
  const ConvolutionWindow window{weight.sizes(), stride,         padding, dilation,
                                 transposed,     output_padding, groups};
  const auto run = [&]<class T>() {
    const PerChannel<T> offsets(bias);
    const Convolution<T> convolution{.shape = shape_of(window, input.sizes(), out.sizes()),
                                     .input = images_of<const T>(input),
                                     .out = images_of<T>(out),
                                     .finish = {.bias = offsets.data()}};
    convolve_once(convolution, filter_of<T>(weight, window));
  };
  if (out.dtype() == kFloat) return run.operator()<float>();
  if (out.dtype() == kDouble) return run.operator()<double>();
  run.operator()<int64_t>();
}

bool accepts_weight_gradient(const TensorBase& grad_output, const TensorBase& input, IntArrayRef,
                             IntArrayRef, IntArrayRef, IntArrayRef, int64_t, bool) {
  return (input.dtype() == kFloat || input.dtype() == kDouble) && grad_output.numel() > 0;
}

void weight_gradient(const TensorBase& grad_output, const TensorBase& input,
                     IntArrayRef weight_size, IntArrayRef stride, IntArrayRef padding,
                     IntArrayRef dilation, int64_t groups, bool channels_last,
                     const TensorBase& out) {
  const ConvolutionWindow window{weight_size, stride, padding, dilation, false, {}, groups};
  const ConvolutionShape shape = shape_of(window, input.sizes(), grad_output.sizes());
  const auto problem = [&]<class T>(T* result) {
    return WeightGradient<T>{shape, images_of<const T>(input), images_of<const T>(grad_output),
                             result, channels_last};
  };
  if (out.dtype() == kDouble) return sum_weight_gradient(problem(out.data_ptr<double>()));
  const WeightGradient<float> floats = problem(out.data_ptr<float>());
  const bool is_whole = with_live_taps(shape).taps() == shape.taps();
  const int side = is_whole ? choose_winograd_tile(shape, WeightUse::Once) : 0;
  if (side == 0 || !try_winograd(floats, side)) sum_weight_gradient(floats);
}

// Only Winograd's windows care about the sizes, and those leave them about as they were. Without a
// hint: networks halve the side of their images whenever they double the channels.
ConvolutionShape typical_shape(const ConvolutionWindow& window, IntArrayRef hint) {
  constexpr int64_t kUsualSideTimesChannels = 56 * 64;
  constexpr int64_t kLargeEnough = 1024;
  const int64_t side = kUsualSideTimesChannels / std::max<int64_t>(window.input_channels(), 1);
  DimVector sizes(window.weight_sizes.size(), side);
  sizes[0] = 1;
  if (hint.size() == sizes.size()) sizes = hint;
  for (int64_t& size : sizes) size = std::clamp<int64_t>(size, 1, kLargeEnough);
  return shape_of(window, sizes, sizes);
}

TensorBase pack_weight(const TensorBase& weight, const TensorBase& scale, IntArrayRef stride,
                       IntArrayRef padding, IntArrayRef dilation, bool transposed, int64_t groups,
                       IntArrayRef typical_input_size) {
  const ConvolutionWindow window{weight.sizes(), stride, padding, dilation, transposed, {}, groups};
  const ConvolutionShape shape = typical_shape(window, typical_input_size);
  const int tile = window.rank() == 2 ? choose_winograd_tile(shape) : 0;
  const bool is_compact = window.rank() == 2 && prefers_compact_winograd(shape);
  const DimVector sizes = is_compact ? compact_sizes(shape) : packed_sizes(shape, tile);
  TensorBase packed = allocate_tensor(TensorSpec::contiguous(sizes, kFloat), kCPU);
  if (weight.numel() == 0) return packed;
  const PerChannel<float> factors(scale);
  Filter<float> filter = filter_of<float>(weight, window);
  filter.scale = factors.data();
  if (is_compact) {
    pack_compact_winograd_weight(shape, filter, packed.data_ptr<float>());
  } else if (tile == 0) {
    pack_direct_weight(shape, filter, packed.data_ptr<float>());
  } else {
    pack_winograd_weight(shape, tile, filter, packed.data_ptr<float>());
  }
  return packed;
}

bool accepts(const TensorBase& input, const TensorBase& /*packed*/, IntArrayRef weight_size,
             const TensorBase& bias, const TensorBase& residual, IntArrayRef stride,
             IntArrayRef padding, IntArrayRef dilation, bool transposed, IntArrayRef output_padding,
             int64_t groups, int64_t /*activation*/, double /*alpha*/, double /*beta*/) {
  const ConvolutionWindow window{weight_size, stride,         padding, dilation,
                                 transposed,  output_padding, groups};
  const TensorSpec result = convolution_result(input, bias, window, kFloat);
  return is_plain_bias(bias, window.output_channels()) && lies_as_result(residual, result);
}

bool takes_strides(const Launch& launch) {
  const TensorBase& input = argument_of(launch, "input").to_tensor();
  const TensorBase& residual = argument_of(launch, "residual").to_tensor();
  const TensorBase& out = launch.outputs[0];
  for (int64_t dim = 0; residual.defined() && dim < out.dim(); ++dim) {
    if (out.size(dim) > 1 && residual.stride(dim) != out.stride(dim)) return false;
  }
  return (input.size(1) == 1 || input.stride(1) == 1 || input.stride(-1) == 1) &&
         (out.size(1) == 1 || out.stride(1) == 1) &&
         is_plain_bias(argument_of(launch, "bias").to_tensor(), out.size(1));
}

bool has_window_of_one(const Launch& launch) {
  return checked_numel(argument_of(launch, "weight_size").to_int_list().slice(2)) == 1;
}

void packed_convolution(const TensorBase& input, const TensorBase& packed, IntArrayRef weight_size,
                        const TensorBase& bias, const TensorBase& residual, IntArrayRef stride,
                        IntArrayRef padding, IntArrayRef dilation, bool transposed,
                        IntArrayRef output_padding, int64_t groups, int64_t activation,
                        double alpha, double beta, const TensorBase& out) {
  if (out.numel() == 0) return;
  const ConvolutionWindow window{weight_size, stride,         padding, dilation,
                                 transposed,  output_padding, groups};
  const Convolution<float> convolution{
      .shape = shape_of(window, input.sizes(), out.sizes()),
      .input = images_of<const float>(input),
      .out = images_of<float>(out),
      .addend = residual.defined() ? residual.data_ptr<float>() : nullptr,
      .finish = fused_finish(bias, activation, alpha, beta)};
  convolve_packed(convolution, packed, weight_size);
}

}  // namespace

void register_convolution_kernels() {
  kernels::_real_convolution.set(kCPU, real_convolution, accepts_dtype);
  kernels::_convolution_weight_gradient.set(kCPU, weight_gradient, accepts_weight_gradient);
  kernels::_pack_convolution_weight.set(kCPU, pack_weight);
  kernels::_packed_convolution.set(kCPU, packed_convolution, accepts);
  declare_freedoms(kernels::_packed_convolution, kCPU,
                   {.takes_strides = takes_strides,
                    .may_overwrite = "residual",
                    .overwrites_if = has_window_of_one});
}

}  // namespace rush::cpu
