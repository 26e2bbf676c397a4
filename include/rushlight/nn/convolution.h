#pragma once

#include <rushlight/detail/module_forms.h>
#include <rushlight/enum.h>
#include <rushlight/expanding_array.h>

namespace rush::nn {

using ConvPaddingMode = enumtype::OneOf<enumtype::kZeros, enumtype::kReflect, enumtype::kReplicate,
                                        enumtype::kCircular>;

/// An amount for each dimension, `kValid` for none, or `kSame` for as much as keeps the size.
template <size_t D>
class ConvPadding : public ExpandingArray<D> {
 public:
  using ExpandingArray<D>::ExpandingArray;
  ConvPadding(const ExpandingArray<D>& amounts) : ExpandingArray<D>(amounts) {}
  ConvPadding(enumtype::kValid) : ExpandingArray<D>(0), rule_("valid") {}
  ConvPadding(enumtype::kSame) : ExpandingArray<D>(0), rule_("same") {}

  /// "valid", "same", or empty for amounts.
  std::string_view rule() const { return rule_; }

 private:
  std::string_view rule_;
};

template <size_t D>
struct ConvOptions {
  using padding_t = ConvPadding<D>;
  using padding_mode_t = ConvPaddingMode;
  ConvOptions(int64_t in_channels, int64_t out_channels, ExpandingArray<D> kernel_size)
      : in_channels_(in_channels), out_channels_(out_channels), kernel_size_(kernel_size) {}
  RUSH_ARG(int64_t, in_channels);
  RUSH_ARG(int64_t, out_channels);
  RUSH_ARG(ExpandingArray<D>, kernel_size);
  RUSH_ARG(ExpandingArray<D>, stride) = 1;
  RUSH_ARG(padding_t, padding) = 0;
  RUSH_ARG(ExpandingArray<D>, dilation) = 1;
  RUSH_ARG(int64_t, groups) = 1;
  RUSH_ARG(bool, bias) = true;
  RUSH_ARG(padding_mode_t, padding_mode) = kZeros;
};
using Conv1dOptions = ConvOptions<1>;
using Conv2dOptions = ConvOptions<2>;
using Conv3dOptions = ConvOptions<3>;

template <size_t D>
struct ConvTransposeOptions {
  using padding_mode_t = ConvPaddingMode;
  ConvTransposeOptions(int64_t in_channels, int64_t out_channels, ExpandingArray<D> kernel_size)
      : in_channels_(in_channels), out_channels_(out_channels), kernel_size_(kernel_size) {}
  RUSH_ARG(int64_t, in_channels);
  RUSH_ARG(int64_t, out_channels);
  RUSH_ARG(ExpandingArray<D>, kernel_size);
  RUSH_ARG(ExpandingArray<D>, stride) = 1;
  RUSH_ARG(ExpandingArray<D>, padding) = 0;
  RUSH_ARG(ExpandingArray<D>, output_padding) = 0;
  RUSH_ARG(ExpandingArray<D>, dilation) = 1;
  RUSH_ARG(int64_t, groups) = 1;
  RUSH_ARG(bool, bias) = true;
  RUSH_ARG(padding_mode_t, padding_mode) = kZeros;
};
using ConvTranspose1dOptions = ConvTransposeOptions<1>;
using ConvTranspose2dOptions = ConvTransposeOptions<2>;
using ConvTranspose3dOptions = ConvTransposeOptions<3>;

namespace detail {

class ConvParameters : public CloneableModule {
 public:
  void reset_parameters();

  Tensor weight;
  Tensor bias;
};

template <size_t D>
class Conv : public ConvParameters {
 public:
  Conv(int64_t in_channels, int64_t out_channels, ExpandingArray<D> kernel_size);
  explicit Conv(const ConvOptions<D>& options);

  Tensor forward(const Tensor& input);
  void reset() override;
  void pretty_print(std::ostream& stream) const override;

  ConvOptions<D> options;

 protected:
  /// For subclasses that transform the weight.
  Tensor _conv_forward(const Tensor& input, const Tensor& kernel);
};

template <size_t D>
class ConvTranspose : public ConvParameters {
 public:
  ConvTranspose(int64_t in_channels, int64_t out_channels, ExpandingArray<D> kernel_size);
  explicit ConvTranspose(const ConvTransposeOptions<D>& options);

  /// `output_size` picks among the sizes that a stride allows, in place of `output_padding`.
  Tensor forward(const Tensor& input, const std::optional<IntArrayRef>& output_size = std::nullopt);
  void reset() override;
  void pretty_print(std::ostream& stream) const override;

  ConvTransposeOptions<D> options;
};

}  // namespace detail

RUSH_MODULE_FROM(Conv1d, detail::Conv<1>);
RUSH_MODULE_FROM(Conv2d, detail::Conv<2>);
RUSH_MODULE_FROM(Conv3d, detail::Conv<3>);
RUSH_MODULE_FROM(ConvTranspose1d, detail::ConvTranspose<1>);
RUSH_MODULE_FROM(ConvTranspose2d, detail::ConvTranspose<2>);
RUSH_MODULE_FROM(ConvTranspose3d, detail::ConvTranspose<3>);

namespace functional {

template <size_t D>
struct ConvFuncOptions {
  using padding_t = ConvPadding<D>;
  RUSH_ARG(Tensor, bias);
  RUSH_ARG(ExpandingArray<D>, stride) = 1;
  RUSH_ARG(padding_t, padding) = 0;
  RUSH_ARG(ExpandingArray<D>, dilation) = 1;
  RUSH_ARG(int64_t, groups) = 1;
};
using Conv1dFuncOptions = ConvFuncOptions<1>;
using Conv2dFuncOptions = ConvFuncOptions<2>;
using Conv3dFuncOptions = ConvFuncOptions<3>;

template <size_t D>
struct ConvTransposeFuncOptions {
  RUSH_ARG(Tensor, bias);
  RUSH_ARG(ExpandingArray<D>, stride) = 1;
  RUSH_ARG(ExpandingArray<D>, padding) = 0;
  RUSH_ARG(ExpandingArray<D>, output_padding) = 0;
  RUSH_ARG(ExpandingArray<D>, dilation) = 1;
  RUSH_ARG(int64_t, groups) = 1;
};
using ConvTranspose1dFuncOptions = ConvTransposeFuncOptions<1>;
using ConvTranspose2dFuncOptions = ConvTransposeFuncOptions<2>;
using ConvTranspose3dFuncOptions = ConvTransposeFuncOptions<3>;

Tensor conv1d(const Tensor& input, const Tensor& weight, const Conv1dFuncOptions& options = {});
Tensor conv2d(const Tensor& input, const Tensor& weight, const Conv2dFuncOptions& options = {});
Tensor conv3d(const Tensor& input, const Tensor& weight, const Conv3dFuncOptions& options = {});
Tensor conv_transpose1d(const Tensor& input, const Tensor& weight,
                        const ConvTranspose1dFuncOptions& options = {});
Tensor conv_transpose2d(const Tensor& input, const Tensor& weight,
                        const ConvTranspose2dFuncOptions& options = {});
Tensor conv_transpose3d(const Tensor& input, const Tensor& weight,
                        const ConvTranspose3dFuncOptions& options = {});

}  // namespace functional
}  // namespace rush::nn
