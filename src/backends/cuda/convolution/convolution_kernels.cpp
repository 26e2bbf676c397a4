// The kernels of the operators that compute one convolution, or its weight's gradient.

#include <algorithm>

#include "backends/cuda/convolution/convolution.h"
#include "backends/cuda/convolution/scale_weight.h"
#include "backends/cuda/libraries/dense_array.h"
#include "backends/cuda/products/even_rows.h"
#include "core/check.h"
#include "core/make_tensor.h"
#include "kernels/_convolution_weight_gradient.h"
#include "kernels/_pack_convolution_weight.h"
#include "kernels/_packed_convolution.h"
#include "kernels/_real_convolution.h"
#include "ops/convolution/window.h"

namespace rush::cuda_backend {
namespace {

DenseArray in_layout(const DeviceView& view, bool channels_last) {
  return DenseArray::to_read(view, layout_strides(view.sizes, channels_last));
}

// `weight` and `out` are in the layout already.
void apply_weight(const TensorBase& input, void* weight, const ConvolutionWindow& window,
                  bool channels_last, const TensorBase& out) {
  const DenseArray images = in_layout(input, channels_last);
  const bool finds_x = window.transposed;
  convolve({.result = finds_x ? Role::X : Role::Y,
            .dtype = input.dtype(),
            .shape = finds_x ? shape_of(window, out.sizes(), input.sizes())
                             : shape_of(window, input.sizes(), out.sizes()),
            .channels_last = channels_last,
            .x = finds_x ? out.data_ptr() : images.data(),
            .w = weight,
            .y = finds_x ? images.data() : out.data_ptr()});
}

Epilogue epilogue_for(const TensorBase& out, bool channels_last, const DenseArray& bias) {
  const int64_t channels = out.size(1);
  const int64_t columns = channels_last ? channels : checked_numel(out.sizes().slice(2));
  return {.dtype = out.dtype(),
          .values = out.data_ptr(),
          .rows = out.numel() / columns,
          .columns = columns,
          .row_stride = columns,
          .bias = bias.data(),
          .row_period = channels_last ? 0 : channels};
}

DenseArray dense_bias(const TensorBase& bias) {
  return bias.defined() ? DenseArray::to_read(bias, 1) : DenseArray();
}

void real_convolution(const TensorBase& input, const TensorBase& weight, const TensorBase& bias,
                      IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,
                      bool transposed, IntArrayRef output_padding, int64_t groups,
                      bool channels_last, const TensorBase& out) {
  if (out.numel() == 0) return;
  const ConvolutionWindow window{weight.sizes(), stride,         padding, dilation,
                                 transposed,     output_padding, groups};
  apply_weight(input, in_layout(weight, channels_last).data(), window, channels_last, out);
  apply_epilogue(epilogue_for(out, channels_last, dense_bias(bias)));
}

bool accepts_weight_gradient(const TensorBase& grad_output, const TensorBase& input, IntArrayRef,
                             IntArrayRef, IntArrayRef, IntArrayRef, int64_t, bool) {
  return input.is_floating_point() && grad_output.numel() > 0;
}

void weight_gradient(const TensorBase& grad_output, const TensorBase& input,
                     IntArrayRef weight_size, IntArrayRef stride, IntArrayRef padding,
                     IntArrayRef dilation, int64_t groups, bool channels_last,
                     const TensorBase& out) {
  const ConvolutionWindow window{weight_size, stride, padding, dilation, false, {}, groups};
  const DenseArray x = in_layout(input, channels_last);
  const DenseArray y = in_layout(grad_output, channels_last);
  convolve({.result = Role::W,
            .dtype = out.dtype(),
            .shape = shape_of(window, input.sizes(), grad_output.sizes()),
            .channels_last = channels_last,
            .x = x.data(),
            .w = out.data_ptr(),
            .y = y.data()});
}

// The packed form is simply channels-last.
TensorBase pack_weight(const TensorBase& weight, const TensorBase& scale, IntArrayRef /*stride*/,
                       IntArrayRef /*padding*/, IntArrayRef /*dilation*/, bool transposed,
                       int64_t groups, IntArrayRef /*typical_input_size*/) {
  const IntArrayRef sizes = weight.sizes();
  TensorBase packed =
      allocate_tensor(TensorSpec::contiguous({weight.numel()}, kFloat), weight.device());
  copy_elements(weight, {packed.data_ptr(), kFloat, sizes, channels_last_strides_of(sizes)});
  if (scale.defined()) scale_weight(packed.data_ptr<float>(), sizes, transposed, groups, scale);
  return packed;
}

bool is_product(const ConvolutionWindow& window) {
  const auto are_all = [](IntArrayRef values, int64_t wanted) {
    return std::all_of(values.begin(), values.end(), [&](int64_t x) { return x == wanted; });
  };
  return !window.transposed && window.groups == 1 && are_all(window.weight_sizes.slice(2), 1) &&
         are_all(window.stride, 1) && are_all(window.padding, 0);
}

// With a window of one pixel, cuBLASLt does the epilogue too.
void multiply_pixels(const TensorBase& input, void* weight, const Epilogue& epilogue) {
  const int64_t depth = input.size(1);
  const bool is_matrix = even_rows_of(input, 1).has_value();
  const DenseArray copy = is_matrix ? DenseArray() : in_layout(input, /*channels_last=*/true);
  multiply({.dtype = kFloat,
            .shape = {.rows = epilogue.rows, .columns = epilogue.columns, .depth = depth},
            .left = is_matrix ? as_matrix(input, 1) : Matrices{copy.data(), depth},
            .right = {weight, 1, depth},
            .out = epilogue.values,
            .out_stride = epilogue.row_stride,
            .beta = epilogue.residual != nullptr ? 1 : 0,
            .addend = {const_cast<void*>(epilogue.residual), epilogue.row_stride},
            .bias = epilogue.bias,
            .activator = epilogue.activator});
}

void packed_convolution(const TensorBase& input, const TensorBase& packed, IntArrayRef weight_size,
                        const TensorBase& bias, const TensorBase& residual, IntArrayRef stride,
                        IntArrayRef padding, IntArrayRef dilation, bool transposed,
                        IntArrayRef output_padding, int64_t groups, int64_t activation,
                        double alpha, double beta, const TensorBase& out) {
  check(packed.dtype() == kFloat && packed.sizes().equals(checked_numel(weight_size)),
        "packed does not hold a weight of sizes {}", weight_size);
  if (out.numel() == 0) return;
  const ConvolutionWindow window{weight_size, stride,         padding, dilation,
                                 transposed,  output_padding, groups};
  const DenseArray offsets = dense_bias(bias);
  const DenseArray addend = residual.defined() ? in_layout(residual, true) : DenseArray();
  Epilogue epilogue = epilogue_for(out, /*channels_last=*/true, offsets);
  epilogue.residual = addend.data();
  epilogue.activator = Activator::of(activation, alpha, beta);
  if (is_product(window)) return multiply_pixels(input, packed.data_ptr(), epilogue);
  apply_weight(input, packed.data_ptr(), window, /*channels_last=*/true, out);
  apply_epilogue(epilogue);
}

// The composite expands a residual that broadcasts.
bool accepts_packed(const TensorBase& input, const TensorBase& /*packed*/, IntArrayRef weight_size,
                    const TensorBase& bias, const TensorBase& residual, IntArrayRef stride,
                    IntArrayRef padding, IntArrayRef dilation, bool transposed,
                    IntArrayRef output_padding, int64_t groups, int64_t /*activation*/,
                    double /*alpha*/, double /*beta*/) {
  if (!residual.defined()) return true;
  const ConvolutionWindow window{weight_size, stride,         padding, dilation,
                                 transposed,  output_padding, groups};
  return residual.sizes() == IntArrayRef(convolution_result(input, bias, window, kFloat).sizes);
}

}  // namespace

void register_convolution_kernels() {
  kernels::_real_convolution.set(kCUDA, real_convolution);
  kernels::_convolution_weight_gradient.set(kCUDA, weight_gradient, accepts_weight_gradient);
  kernels::_pack_convolution_weight.set(kCUDA, pack_weight);
  kernels::_packed_convolution.set(kCUDA, packed_convolution, accepts_packed);
}

}  // namespace rush::cuda_backend
