#pragma once

#include <rushlight/detail/module_forms.h>
#include <rushlight/expanding_array.h>

namespace rush::nn {

template <size_t D>
struct AvgPoolOptions {
  AvgPoolOptions(ExpandingArray<D> kernel_size) : kernel_size_(kernel_size), stride_(kernel_size) {}
  RUSH_ARG(ExpandingArray<D>, kernel_size);
  RUSH_ARG(ExpandingArray<D>, stride);
  RUSH_ARG(ExpandingArray<D>, padding) = 0;
  RUSH_ARG(bool, ceil_mode) = false;
  RUSH_ARG(bool, count_include_pad) = true;
  RUSH_ARG(std::optional<int64_t>, divisor_override);
};
using AvgPool1dOptions = AvgPoolOptions<1>;
using AvgPool2dOptions = AvgPoolOptions<2>;
using AvgPool3dOptions = AvgPoolOptions<3>;

template <size_t D>
struct MaxPoolOptions {
  MaxPoolOptions(ExpandingArray<D> kernel_size) : kernel_size_(kernel_size), stride_(kernel_size) {}
  RUSH_ARG(ExpandingArray<D>, kernel_size);
  RUSH_ARG(ExpandingArray<D>, stride);
  RUSH_ARG(ExpandingArray<D>, padding) = 0;
  RUSH_ARG(ExpandingArray<D>, dilation) = 1;
  RUSH_ARG(bool, ceil_mode) = false;
};
using MaxPool1dOptions = MaxPoolOptions<1>;
using MaxPool2dOptions = MaxPoolOptions<2>;
using MaxPool3dOptions = MaxPoolOptions<3>;

template <size_t D>
struct MaxUnpoolOptions {
  MaxUnpoolOptions(ExpandingArray<D> kernel_size)
      : kernel_size_(kernel_size), stride_(kernel_size) {}
  RUSH_ARG(ExpandingArray<D>, kernel_size);
  RUSH_ARG(ExpandingArray<D>, stride);
  RUSH_ARG(ExpandingArray<D>, padding) = 0;
};
using MaxUnpool1dOptions = MaxUnpoolOptions<1>;
using MaxUnpool2dOptions = MaxUnpoolOptions<2>;
using MaxUnpool3dOptions = MaxUnpoolOptions<3>;

template <size_t D>
struct LPPoolOptions {
  LPPoolOptions(double norm_type, ExpandingArray<D> kernel_size)
      : norm_type_(norm_type), kernel_size_(kernel_size), stride_(kernel_size) {}
  RUSH_ARG(double, norm_type);
  RUSH_ARG(ExpandingArray<D>, kernel_size);
  RUSH_ARG(ExpandingArray<D>, stride);
  RUSH_ARG(bool, ceil_mode) = false;
};
using LPPool1dOptions = LPPoolOptions<1>;
using LPPool2dOptions = LPPoolOptions<2>;
using LPPool3dOptions = LPPoolOptions<3>;

/// A size of `std::nullopt` keeps the input's.
template <size_t D>
struct AdaptivePoolOptions {
  AdaptivePoolOptions(ExpandingArrayWithOptionalElem<D> output_size) : output_size_(output_size) {}
  RUSH_ARG(ExpandingArrayWithOptionalElem<D>, output_size);
};
using AdaptiveAvgPool1dOptions = AdaptivePoolOptions<1>;
using AdaptiveAvgPool2dOptions = AdaptivePoolOptions<2>;
using AdaptiveAvgPool3dOptions = AdaptivePoolOptions<3>;
using AdaptiveMaxPool1dOptions = AdaptivePoolOptions<1>;
using AdaptiveMaxPool2dOptions = AdaptivePoolOptions<2>;
using AdaptiveMaxPool3dOptions = AdaptivePoolOptions<3>;

/// Takes either `output_size` or `output_ratio`.
template <size_t D>
struct FractionalMaxPoolOptions {
  using ExpandingArrayDouble = ExpandingArray<D, double>;
  FractionalMaxPoolOptions(ExpandingArray<D> kernel_size) : kernel_size_(kernel_size) {}
  RUSH_ARG(ExpandingArray<D>, kernel_size);
  RUSH_ARG(std::optional<ExpandingArray<D>>, output_size);
  RUSH_ARG(std::optional<ExpandingArrayDouble>, output_ratio);
  RUSH_ARG(Tensor, _random_samples);
};
using FractionalMaxPool2dOptions = FractionalMaxPoolOptions<2>;
using FractionalMaxPool3dOptions = FractionalMaxPoolOptions<3>;

namespace detail {

template <size_t D>
class AvgPool : public Configured<AvgPoolOptions<D>> {
 public:
  using Configured<AvgPoolOptions<D>>::Configured;
  Tensor forward(const Tensor& input);
  void pretty_print(std::ostream& stream) const override;
};

template <size_t D>
class MaxPool : public Configured<MaxPoolOptions<D>> {
 public:
  using Configured<MaxPoolOptions<D>>::Configured;
  Tensor forward(const Tensor& input);
  std::tuple<Tensor, Tensor> forward_with_indices(const Tensor& input);
  void pretty_print(std::ostream& stream) const override;
};

template <size_t D>
class MaxUnpool : public Configured<MaxUnpoolOptions<D>> {
 public:
  using Configured<MaxUnpoolOptions<D>>::Configured;
  Tensor forward(const Tensor& input, const Tensor& indices,
                 const std::optional<std::vector<int64_t>>& output_size = std::nullopt);
  void pretty_print(std::ostream& stream) const override;
};

template <size_t D>
class LPPool : public Configured<LPPoolOptions<D>> {
 public:
  using Configured<LPPoolOptions<D>>::Configured;
  Tensor forward(const Tensor& input);
  void pretty_print(std::ostream& stream) const override;
};

template <size_t D>
class AdaptiveAvgPool : public Configured<AdaptivePoolOptions<D>> {
 public:
  using Configured<AdaptivePoolOptions<D>>::Configured;
  Tensor forward(const Tensor& input);
  void pretty_print(std::ostream& stream) const override;
};

template <size_t D>
class AdaptiveMaxPool : public Configured<AdaptivePoolOptions<D>> {
 public:
  using Configured<AdaptivePoolOptions<D>>::Configured;
  Tensor forward(const Tensor& input);
  std::tuple<Tensor, Tensor> forward_with_indices(const Tensor& input);
  void pretty_print(std::ostream& stream) const override;
};

template <size_t D>
class FractionalMaxPool : public CloneableModule {
 public:
  explicit FractionalMaxPool(const FractionalMaxPoolOptions<D>& options);
  Tensor forward(const Tensor& input);
  std::tuple<Tensor, Tensor> forward_with_indices(const Tensor& input);
  void reset() override;
  void pretty_print(std::ostream& stream) const override;

  FractionalMaxPoolOptions<D> options;
  Tensor _random_samples;
};

}  // namespace detail

RUSH_MODULE_FROM(AvgPool1d, detail::AvgPool<1>);
RUSH_MODULE_FROM(AvgPool2d, detail::AvgPool<2>);
RUSH_MODULE_FROM(AvgPool3d, detail::AvgPool<3>);
RUSH_MODULE_FROM(MaxPool1d, detail::MaxPool<1>);
RUSH_MODULE_FROM(MaxPool2d, detail::MaxPool<2>);
RUSH_MODULE_FROM(MaxPool3d, detail::MaxPool<3>);
RUSH_MODULE_FROM(MaxUnpool1d, detail::MaxUnpool<1>);
RUSH_MODULE_FROM(MaxUnpool2d, detail::MaxUnpool<2>);
RUSH_MODULE_FROM(MaxUnpool3d, detail::MaxUnpool<3>);
RUSH_MODULE_FROM(LPPool1d, detail::LPPool<1>);
RUSH_MODULE_FROM(LPPool2d, detail::LPPool<2>);
RUSH_MODULE_FROM(LPPool3d, detail::LPPool<3>);
RUSH_MODULE_FROM(AdaptiveAvgPool1d, detail::AdaptiveAvgPool<1>);
RUSH_MODULE_FROM(AdaptiveAvgPool2d, detail::AdaptiveAvgPool<2>);
RUSH_MODULE_FROM(AdaptiveAvgPool3d, detail::AdaptiveAvgPool<3>);
RUSH_MODULE_FROM(AdaptiveMaxPool1d, detail::AdaptiveMaxPool<1>);
RUSH_MODULE_FROM(AdaptiveMaxPool2d, detail::AdaptiveMaxPool<2>);
RUSH_MODULE_FROM(AdaptiveMaxPool3d, detail::AdaptiveMaxPool<3>);
RUSH_MODULE_FROM(FractionalMaxPool2d, detail::FractionalMaxPool<2>);
RUSH_MODULE_FROM(FractionalMaxPool3d, detail::FractionalMaxPool<3>);

namespace functional {

using AvgPool1dFuncOptions = AvgPool1dOptions;
using AvgPool2dFuncOptions = AvgPool2dOptions;
using AvgPool3dFuncOptions = AvgPool3dOptions;
using MaxPool1dFuncOptions = MaxPool1dOptions;
using MaxPool2dFuncOptions = MaxPool2dOptions;
using MaxPool3dFuncOptions = MaxPool3dOptions;
using LPPool1dFuncOptions = LPPool1dOptions;
using LPPool2dFuncOptions = LPPool2dOptions;
using LPPool3dFuncOptions = LPPool3dOptions;
using AdaptiveAvgPool1dFuncOptions = AdaptiveAvgPool1dOptions;
using AdaptiveAvgPool2dFuncOptions = AdaptiveAvgPool2dOptions;
using AdaptiveAvgPool3dFuncOptions = AdaptiveAvgPool3dOptions;
using AdaptiveMaxPool1dFuncOptions = AdaptiveMaxPool1dOptions;
using AdaptiveMaxPool2dFuncOptions = AdaptiveMaxPool2dOptions;
using AdaptiveMaxPool3dFuncOptions = AdaptiveMaxPool3dOptions;
using FractionalMaxPool2dFuncOptions = FractionalMaxPool2dOptions;
using FractionalMaxPool3dFuncOptions = FractionalMaxPool3dOptions;

template <size_t D>
struct MaxUnpoolFuncOptions {
  MaxUnpoolFuncOptions(ExpandingArray<D> kernel_size)
      : kernel_size_(kernel_size), stride_(kernel_size) {}
  RUSH_ARG(ExpandingArray<D>, kernel_size);
  RUSH_ARG(ExpandingArray<D>, stride);
  RUSH_ARG(ExpandingArray<D>, padding) = 0;
  RUSH_ARG(std::optional<std::vector<int64_t>>, output_size);
};
using MaxUnpool1dFuncOptions = MaxUnpoolFuncOptions<1>;
using MaxUnpool2dFuncOptions = MaxUnpoolFuncOptions<2>;
using MaxUnpool3dFuncOptions = MaxUnpoolFuncOptions<3>;

Tensor avg_pool1d(const Tensor& input, const AvgPool1dFuncOptions& options);
Tensor avg_pool2d(const Tensor& input, const AvgPool2dFuncOptions& options);
Tensor avg_pool3d(const Tensor& input, const AvgPool3dFuncOptions& options);

Tensor max_pool1d(const Tensor& input, const MaxPool1dFuncOptions& options);
Tensor max_pool2d(const Tensor& input, const MaxPool2dFuncOptions& options);
Tensor max_pool3d(const Tensor& input, const MaxPool3dFuncOptions& options);
std::tuple<Tensor, Tensor> max_pool1d_with_indices(const Tensor& input,
                                                   const MaxPool1dFuncOptions& options);
std::tuple<Tensor, Tensor> max_pool2d_with_indices(const Tensor& input,
                                                   const MaxPool2dFuncOptions& options);
std::tuple<Tensor, Tensor> max_pool3d_with_indices(const Tensor& input,
                                                   const MaxPool3dFuncOptions& options);

Tensor max_unpool1d(const Tensor& input, const Tensor& indices,
                    const MaxUnpool1dFuncOptions& options);
Tensor max_unpool2d(const Tensor& input, const Tensor& indices,
                    const MaxUnpool2dFuncOptions& options);
Tensor max_unpool3d(const Tensor& input, const Tensor& indices,
                    const MaxUnpool3dFuncOptions& options);

Tensor lp_pool1d(const Tensor& input, const LPPool1dFuncOptions& options);
Tensor lp_pool2d(const Tensor& input, const LPPool2dFuncOptions& options);
Tensor lp_pool3d(const Tensor& input, const LPPool3dFuncOptions& options);

Tensor adaptive_avg_pool1d(const Tensor& input, const AdaptiveAvgPool1dFuncOptions& options);
Tensor adaptive_avg_pool2d(const Tensor& input, const AdaptiveAvgPool2dFuncOptions& options);
Tensor adaptive_avg_pool3d(const Tensor& input, const AdaptiveAvgPool3dFuncOptions& options);

Tensor adaptive_max_pool1d(const Tensor& input, const AdaptiveMaxPool1dFuncOptions& options);
Tensor adaptive_max_pool2d(const Tensor& input, const AdaptiveMaxPool2dFuncOptions& options);
Tensor adaptive_max_pool3d(const Tensor& input, const AdaptiveMaxPool3dFuncOptions& options);
std::tuple<Tensor, Tensor> adaptive_max_pool1d_with_indices(
    const Tensor& input, const AdaptiveMaxPool1dFuncOptions& options);
std::tuple<Tensor, Tensor> adaptive_max_pool2d_with_indices(
    const Tensor& input, const AdaptiveMaxPool2dFuncOptions& options);
std::tuple<Tensor, Tensor> adaptive_max_pool3d_with_indices(
    const Tensor& input, const AdaptiveMaxPool3dFuncOptions& options);

Tensor fractional_max_pool2d(const Tensor& input, const FractionalMaxPool2dFuncOptions& options);
Tensor fractional_max_pool3d(const Tensor& input, const FractionalMaxPool3dFuncOptions& options);
std::tuple<Tensor, Tensor> fractional_max_pool2d_with_indices(
    const Tensor& input, const FractionalMaxPool2dFuncOptions& options);
std::tuple<Tensor, Tensor> fractional_max_pool3d_with_indices(
    const Tensor& input, const FractionalMaxPool3dFuncOptions& options);

}  // namespace functional
}  // namespace rush::nn
