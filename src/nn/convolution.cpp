#include <rushlight/nn/convolution.h>
#include <rushlight/ops/conv1d.h>
#include <rushlight/ops/conv2d.h>
#include <rushlight/ops/conv3d.h>
#include <rushlight/ops/conv_transpose1d.h>
#include <rushlight/ops/conv_transpose2d.h>
#include <rushlight/ops/conv_transpose3d.h>
#include <rushlight/ops/pad.h>

#include "core/check.h"
#include "nn/new_parameter.h"
#include "nn/printed_form.h"

namespace rush::nn {
namespace {

// What the modules and functions of every rank have in common.
struct Geometry {
  IntArrayRef stride;
  IntArrayRef padding;
  IntArrayRef dilation;
  int64_t groups;
};

template <class Options>
Geometry geometry_of(const Options& options) {
  return {*options.stride(), *options.padding(), *options.dilation(), options.groups()};
}

// `Padding` is a list of amounts, or the name of a rule.
template <class Padding>
Tensor convolve_padded(const Tensor& input, const Tensor& weight, const Tensor& bias,
                       const Geometry& geometry, Padding padding) {
  using Operator = Tensor (*)(const Tensor&, const Tensor&, const std::optional<Tensor>&,
                              IntArrayRef, Padding, IntArrayRef, int64_t);
  constexpr Operator kOperators[] = {conv1d, conv2d, conv3d};
  return kOperators[geometry.stride.size() - 1](input, weight, bias, geometry.stride, padding,
                                                geometry.dilation, geometry.groups);
}

template <class Options>
Tensor convolve(const Tensor& input, const Tensor& weight, const Tensor& bias,
                const Options& options) {
  const Geometry geometry = geometry_of(options);
  const std::string_view rule = options.padding().rule();
  return rule.empty() ? convolve_padded(input, weight, bias, geometry, geometry.padding)
                      : convolve_padded(input, weight, bias, geometry, rule);
}

Tensor convolve_transposed(const Tensor& input, const Tensor& weight, const Tensor& bias,
                           const Geometry& geometry, IntArrayRef output_padding) {
  constexpr std::array kOperators{conv_transpose1d, conv_transpose2d, conv_transpose3d};
  return kOperators[geometry.stride.size() - 1](input, weight, bias, geometry.stride,
                                                geometry.padding, output_padding, geometry.groups,
                                                geometry.dilation);
}

// The amounts before and after each dimension, last dimension first, as `pad` takes them.
DimVector edge_amounts(const Geometry& geometry, IntArrayRef kernel, bool keeps_size) {
  DimVector amounts;
  for (size_t i = kernel.size(); i-- > 0;) {
    const int64_t total =
        keeps_size ? geometry.dilation[i] * (kernel[i] - 1) : 2 * geometry.padding[i];
    amounts.append({total / 2, total - total / 2});
  }
  return amounts;
}

DimVector output_padding_for(const Tensor& input, IntArrayRef wanted, const Geometry& geometry,
                             IntArrayRef kernel) {
  const size_t rank = kernel.size();
  check<ValueError>(input.sizes().size() > rank &&
                        (wanted.size() == rank || wanted.size() == input.sizes().size()),
                    "output_size {} must have {} values, or one for each dimension of the input {}",
                    wanted, rank, input.sizes());
  DimVector padding(rank);
  for (size_t i = 0; i < rank; ++i) {
    const int64_t length = input.sizes()[input.dim() - rank + i];
    const int64_t least = (length - 1) * geometry.stride[i] - 2 * geometry.padding[i] +
                          geometry.dilation[i] * (kernel[i] - 1) + 1;
    padding[i] = wanted[wanted.size() - rank + i] - least;
    check<ValueError>(padding[i] >= 0 && padding[i] < geometry.stride[i],
                      "the input {} cannot give the output_size {}: size {} must be from {} to {}",
                      input.sizes(), wanted, i, least, least + geometry.stride[i] - 1);
  }
  return padding;
}

// The weight has `rows` channels first, and then one group's share of `columns`.
DimVector weight_sizes(int64_t rows, int64_t columns, int64_t groups, IntArrayRef kernel) {
  check<ValueError>(
      rows > 0 && columns > 0 && groups > 0 && rows % groups == 0 && columns % groups == 0,
      "the channels, {} and {}, must be positive multiples of the {} groups", rows, columns,
      groups);
  DimVector sizes{rows, columns / groups};
  sizes.append(kernel);
  return sizes;
}

bool all_are(IntArrayRef values, int64_t usual) {
  return DimVector(values.size(), usual) == values;
}

template <class Options>
void print_convolution(std::ostream& stream, const char* name, const Options& options) {
  PrintedForm form(name, options.stride().size());
  form.with(nullptr, options.in_channels())
      .with(nullptr, options.out_channels())
      .with("kernel_size", options.kernel_size())
      .with("stride", options.stride());
  if constexpr (requires { options.padding().rule(); }) {
    const std::string_view rule = options.padding().rule();
    if (!rule.empty()) form.text("padding", format_message("'{}'", rule));
  }
  form.with_if(!all_are(*options.padding(), 0), "padding", options.padding())
      .with_if(!all_are(*options.dilation(), 1), "dilation", options.dilation());
  if constexpr (requires { options.output_padding(); }) {
    form.with_if(!all_are(*options.output_padding(), 0), "output_padding",
                 options.output_padding());
  }
  form.with_if(options.groups() != 1, "groups", options.groups())
      .with_if(!options.bias(), "bias", false);
  if (options.padding_mode() != kZeros) form.text("padding_mode", options.padding_mode().name());
  stream << form;
}

}  // namespace

namespace functional {

Tensor conv1d(const Tensor& input, const Tensor& weight, const Conv1dFuncOptions& options) {
  return convolve(input, weight, options.bias(), options);
}
Tensor conv2d(const Tensor& input, const Tensor& weight, const Conv2dFuncOptions& options) {
  return convolve(input, weight, options.bias(), options);
}
Tensor conv3d(const Tensor& input, const Tensor& weight, const Conv3dFuncOptions& options) {
  return convolve(input, weight, options.bias(), options);
}

Tensor conv_transpose1d(const Tensor& input, const Tensor& weight,
                        const ConvTranspose1dFuncOptions& options) {
  return convolve_transposed(input, weight, options.bias(), geometry_of(options),
                             options.output_padding());
}
Tensor conv_transpose2d(const Tensor& input, const Tensor& weight,
                        const ConvTranspose2dFuncOptions& options) {
  return convolve_transposed(input, weight, options.bias(), geometry_of(options),
                             options.output_padding());
}
Tensor conv_transpose3d(const Tensor& input, const Tensor& weight,
                        const ConvTranspose3dFuncOptions& options) {
  return convolve_transposed(input, weight, options.bias(), geometry_of(options),
                             options.output_padding());
}

}  // namespace functional

namespace detail {

void ConvParameters::reset_parameters() { fill_weight_and_bias(weight, bias); }

template <size_t D>
Conv<D>::Conv(int64_t in_channels, int64_t out_channels, ExpandingArray<D> kernel_size)
    : Conv(ConvOptions<D>(in_channels, out_channels, kernel_size)) {}

template <size_t D>
Conv<D>::Conv(const ConvOptions<D>& options) : options(options) {
  Conv::reset();
}

template <size_t D>
void Conv<D>::reset() {
  check<ValueError>(options.padding().rule() != "same" || all_are(*options.stride(), 1),
                    "the padding kSame needs a stride of 1, but got {}",
                    IntArrayRef(*options.stride()));
  weight = new_parameter(*this, "weight",
                         weight_sizes(options.out_channels(), options.in_channels(),
                                      options.groups(), options.kernel_size()));
  bias = new_parameter(*this, "bias", {options.out_channels()}, options.bias());
  reset_parameters();
}

template <size_t D>
Tensor Conv<D>::forward(const Tensor& input) {
  return _conv_forward(input, weight);
}

template <size_t D>
Tensor Conv<D>::_conv_forward(const Tensor& input, const Tensor& kernel) {
  if (options.padding_mode() == kZeros) return convolve(input, kernel, bias, options);
  constexpr const char* kModes[] = {"constant", "reflect", "replicate", "circular"};
  const Geometry geometry = geometry_of(options);
  const DimVector amounts =
      edge_amounts(geometry, options.kernel_size(), options.padding().rule() == "same");
  return convolve_padded(pad(input, amounts, kModes[options.padding_mode().index()]), kernel, bias,
                         geometry, IntArrayRef(DimVector(D)));
}

template <size_t D>
void Conv<D>::pretty_print(std::ostream& stream) const {
  print_convolution(stream, "Conv", options);
}

template <size_t D>
ConvTranspose<D>::ConvTranspose(int64_t in_channels, int64_t out_channels,
                                ExpandingArray<D> kernel_size)
    : ConvTranspose(ConvTransposeOptions<D>(in_channels, out_channels, kernel_size)) {}

template <size_t D>
ConvTranspose<D>::ConvTranspose(const ConvTransposeOptions<D>& options) : options(options) {
  ConvTranspose::reset();
}

template <size_t D>
void ConvTranspose<D>::reset() {
  weight = new_parameter(*this, "weight",
                         weight_sizes(options.in_channels(), options.out_channels(),
                                      options.groups(), options.kernel_size()));
  bias = new_parameter(*this, "bias", {options.out_channels()}, options.bias());
  reset_parameters();
}

template <size_t D>
Tensor ConvTranspose<D>::forward(const Tensor& input,
                                 const std::optional<IntArrayRef>& output_size) {
  check<ValueError>(options.padding_mode() == kZeros,
                    "a transposed convolution pads only with kZeros, but got {}",
                    options.padding_mode().name());
  const Geometry geometry = geometry_of(options);
  const DimVector output_padding =
      output_size ? output_padding_for(input, *output_size, geometry, options.kernel_size())
                  : DimVector(IntArrayRef(*options.output_padding()));
  return convolve_transposed(input, weight, bias, geometry, output_padding);
}

template <size_t D>
void ConvTranspose<D>::pretty_print(std::ostream& stream) const {
  print_convolution(stream, "ConvTranspose", options);
}

template class Conv<1>;
template class Conv<2>;
template class Conv<3>;
template class ConvTranspose<1>;
template class ConvTranspose<2>;
template class ConvTranspose<3>;

}  // namespace detail
}  // namespace rush::nn
