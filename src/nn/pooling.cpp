#include <rushlight/nn/pooling.h>
#include <rushlight/ops/adaptive_avg_pool1d.h>
#include <rushlight/ops/adaptive_avg_pool2d.h>
#include <rushlight/ops/adaptive_avg_pool3d.h>
#include <rushlight/ops/adaptive_max_pool1d.h>
#include <rushlight/ops/adaptive_max_pool2d.h>
#include <rushlight/ops/adaptive_max_pool3d.h>
#include <rushlight/ops/avg_pool1d.h>
#include <rushlight/ops/avg_pool2d.h>
#include <rushlight/ops/avg_pool3d.h>
#include <rushlight/ops/fractional_max_pool2d.h>
#include <rushlight/ops/fractional_max_pool3d.h>
#include <rushlight/ops/max_pool1d.h>
#include <rushlight/ops/max_pool1d_with_indices.h>
#include <rushlight/ops/max_pool2d.h>
#include <rushlight/ops/max_pool2d_with_indices.h>
#include <rushlight/ops/max_pool3d.h>
#include <rushlight/ops/max_pool3d_with_indices.h>
#include <rushlight/ops/max_unpool2d.h>
#include <rushlight/ops/max_unpool3d.h>
#include <rushlight/ops/rand.h>

#include "core/check.h"
#include "nn/printed_form.h"

namespace rush::nn {
namespace {

using ValuesAndIndices = std::tuple<Tensor, Tensor>;

// The sizes of the last `rank` dimensions.
IntArrayRef spatial_sizes(const Tensor& input, size_t rank) {
  const size_t dimensions = input.dim();
  check<ValueError>(dimensions == rank + 1 || dimensions == rank + 2,
                    "{}-d pooling needs an input of {} or {} dimensions, but got sizes {}", rank,
                    rank + 1, rank + 2, input.sizes());
  return input.sizes().slice(dimensions - rank);
}

template <size_t D>
Tensor average(const Tensor& input, const AvgPoolOptions<D>& options) {
  if constexpr (D == 1) {
    return avg_pool1d(input, options.kernel_size(), options.stride(), options.padding(),
                      options.ceil_mode(), options.count_include_pad());
  } else {
    return (D == 2 ? avg_pool2d : avg_pool3d)(
        input, options.kernel_size(), options.stride(), options.padding(), options.ceil_mode(),
        options.count_include_pad(), options.divisor_override());
  }
}

template <size_t D>
Tensor largest(const Tensor& input, const MaxPoolOptions<D>& options) {
  constexpr std::array kOperators{max_pool1d, max_pool2d, max_pool3d};
  return kOperators[D - 1](input, options.kernel_size(), options.stride(), options.padding(),
                           options.dilation(), options.ceil_mode());
}

template <size_t D>
ValuesAndIndices largest_with_indices(const Tensor& input, const MaxPoolOptions<D>& options) {
  constexpr std::array kOperators{max_pool1d_with_indices, max_pool2d_with_indices,
                                  max_pool3d_with_indices};
  return kOperators[D - 1](input, options.kernel_size(), options.stride(), options.padding(),
                           options.dilation(), options.ceil_mode());
}

template <size_t D>
Tensor window_norm(const Tensor& input, const LPPoolOptions<D>& options) {
  int64_t window = 1;
  for (const int64_t size : *options.kernel_size()) window *= size;
  const Tensor mean =
      average(input.pow(options.norm_type()), AvgPoolOptions<D>(options.kernel_size())
                                                  .stride(options.stride())
                                                  .ceil_mode(options.ceil_mode()));
  // The root's slope at 0 is infinite, and must not reach the input.
  return mean.masked_fill(mean.eq(0), 0).mul(window).pow(1 / options.norm_type());
}

DimVector adaptive_sizes(const Tensor& input, ArrayRef<std::optional<int64_t>> wanted) {
  DimVector sizes = spatial_sizes(input, wanted.size());
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = wanted[i].value_or(sizes[i]);
  return sizes;
}

template <size_t D>
Tensor adaptive_average(const Tensor& input, const AdaptivePoolOptions<D>& options) {
  constexpr std::array kOperators{adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d};
  return kOperators[D - 1](input, adaptive_sizes(input, *options.output_size()));
}

template <size_t D>
ValuesAndIndices adaptive_largest(const Tensor& input, const AdaptivePoolOptions<D>& options) {
  constexpr std::array kOperators{adaptive_max_pool1d, adaptive_max_pool2d, adaptive_max_pool3d};
  return kOperators[D - 1](input, adaptive_sizes(input, *options.output_size()));
}

template <size_t D>
void check_fractional(const FractionalMaxPoolOptions<D>& options) {
  check<ValueError>(options.output_size().has_value() != options.output_ratio().has_value(),
                    "fractional pooling needs either output_size or output_ratio, and not both");
  if (!options.output_ratio()) return;
  for (const double ratio : **options.output_ratio()) {
    check<ValueError>(ratio > 0 && ratio < 1, "output_ratio must lie between 0 and 1, but is {}",
                      ratio);
  }
}

template <size_t D>
ValuesAndIndices fractional_largest(const Tensor& input,
                                    const FractionalMaxPoolOptions<D>& options) {
  check_fractional(options);
  DimVector sizes = spatial_sizes(input, D);
  for (size_t i = 0; i < D; ++i) {
    sizes[i] = options.output_size()
                   ? (**options.output_size())[i]
                   : static_cast<int64_t>(sizes[i] * (**options.output_ratio())[i]);
  }
  constexpr int64_t kRank = D;
  const int64_t batch = input.dim() == kRank + 2 ? input.size(0) : 1;
  const Tensor samples = options._random_samples().defined()
                             ? options._random_samples()
                             : rand({batch, input.size(-kRank - 1), kRank}, input.options());
  return (D == 2 ? fractional_max_pool2d : fractional_max_pool3d)(input, options.kernel_size(),
                                                                  sizes, samples);
}

template <size_t D>
Tensor unpooled(const Tensor& input, const Tensor& indices,
                const functional::MaxUnpoolFuncOptions<D>& options) {
  const auto& wanted = options.output_size();
  check<ValueError>(!wanted || wanted->size() == D || wanted->size() == D + 2,
                    "output_size must have {} or {} values", D, D + 2);
  DimVector sizes = spatial_sizes(input, D);
  for (size_t i = 0; i < D; ++i) {
    const int64_t stride = (*options.stride())[i];
    const int64_t usual =
        (sizes[i] - 1) * stride + (*options.kernel_size())[i] - 2 * (*options.padding())[i];
    sizes[i] = wanted ? (*wanted)[wanted->size() - D + i] : usual;
    check<ValueError>(sizes[i] >= usual - stride && sizes[i] <= usual + stride,
                      "an output size of {} must be from {} to {} for the input {}", sizes[i],
                      usual - stride, usual + stride, input.sizes());
  }
  if (D == 3) return max_unpool3d(input, indices, sizes, options.stride(), options.padding());
  if (D == 2) return max_unpool2d(input, indices, sizes);
  return max_unpool2d(input.unsqueeze(-1), indices.unsqueeze(-1), {sizes[0], 1}).squeeze(-1);
}

}  // namespace

namespace functional {

Tensor avg_pool1d(const Tensor& input, const AvgPool1dFuncOptions& options) {
  return average(input, options);
}
Tensor avg_pool2d(const Tensor& input, const AvgPool2dFuncOptions& options) {
  return average(input, options);
}
Tensor avg_pool3d(const Tensor& input, const AvgPool3dFuncOptions& options) {
  return average(input, options);
}

Tensor max_pool1d(const Tensor& input, const MaxPool1dFuncOptions& options) {
  return largest(input, options);
}
Tensor max_pool2d(const Tensor& input, const MaxPool2dFuncOptions& options) {
  return largest(input, options);
}
Tensor max_pool3d(const Tensor& input, const MaxPool3dFuncOptions& options) {
  return largest(input, options);
}

ValuesAndIndices max_pool1d_with_indices(const Tensor& input, const MaxPool1dFuncOptions& options) {
  return largest_with_indices(input, options);
}
ValuesAndIndices max_pool2d_with_indices(const Tensor& input, const MaxPool2dFuncOptions& options) {
  return largest_with_indices(input, options);
}
ValuesAndIndices max_pool3d_with_indices(const Tensor& input, const MaxPool3dFuncOptions& options) {
  return largest_with_indices(input, options);
}

Tensor max_unpool1d(const Tensor& input, const Tensor& indices,
                    const MaxUnpool1dFuncOptions& options) {
  return unpooled(input, indices, options);
}
Tensor max_unpool2d(const Tensor& input, const Tensor& indices,
                    const MaxUnpool2dFuncOptions& options) {
  return unpooled(input, indices, options);
}
Tensor max_unpool3d(const Tensor& input, const Tensor& indices,
                    const MaxUnpool3dFuncOptions& options) {
  return unpooled(input, indices, options);
}

Tensor lp_pool1d(const Tensor& input, const LPPool1dFuncOptions& options) {
  return window_norm(input, options);
}
Tensor lp_pool2d(const Tensor& input, const LPPool2dFuncOptions& options) {
  return window_norm(input, options);
}
Tensor lp_pool3d(const Tensor& input, const LPPool3dFuncOptions& options) {
  return window_norm(input, options);
}

Tensor adaptive_avg_pool1d(const Tensor& input, const AdaptiveAvgPool1dFuncOptions& options) {
  return adaptive_average(input, options);
}
Tensor adaptive_avg_pool2d(const Tensor& input, const AdaptiveAvgPool2dFuncOptions& options) {
  return adaptive_average(input, options);
}
Tensor adaptive_avg_pool3d(const Tensor& input, const AdaptiveAvgPool3dFuncOptions& options) {
  return adaptive_average(input, options);
}

Tensor adaptive_max_pool1d(const Tensor& input, const AdaptiveMaxPool1dFuncOptions& options) {
  return std::get<0>(adaptive_largest(input, options));
}
Tensor adaptive_max_pool2d(const Tensor& input, const AdaptiveMaxPool2dFuncOptions& options) {
  return std::get<0>(adaptive_largest(input, options));
}
Tensor adaptive_max_pool3d(const Tensor& input, const AdaptiveMaxPool3dFuncOptions& options) {
  return std::get<0>(adaptive_largest(input, options));
}

ValuesAndIndices adaptive_max_pool1d_with_indices(const Tensor& input,
                                                  const AdaptiveMaxPool1dFuncOptions& options) {
  return adaptive_largest(input, options);
}
ValuesAndIndices adaptive_max_pool2d_with_indices(const Tensor& input,
                                                  const AdaptiveMaxPool2dFuncOptions& options) {
  return adaptive_largest(input, options);
}
ValuesAndIndices adaptive_max_pool3d_with_indices(const Tensor& input,
                                                  const AdaptiveMaxPool3dFuncOptions& options) {
  return adaptive_largest(input, options);
}

Tensor fractional_max_pool2d(const Tensor& input, const FractionalMaxPool2dFuncOptions& options) {
  return std::get<0>(fractional_largest(input, options));
}
Tensor fractional_max_pool3d(const Tensor& input, const FractionalMaxPool3dFuncOptions& options) {
  return std::get<0>(fractional_largest(input, options));
}

ValuesAndIndices fractional_max_pool2d_with_indices(const Tensor& input,
                                                    const FractionalMaxPool2dFuncOptions& options) {
  return fractional_largest(input, options);
}
ValuesAndIndices fractional_max_pool3d_with_indices(const Tensor& input,
                                                    const FractionalMaxPool3dFuncOptions& options) {
  return fractional_largest(input, options);
}

}  // namespace functional

namespace detail {

template <size_t D>
Tensor AvgPool<D>::forward(const Tensor& input) {
  return average(input, this->options);
}

template <size_t D>
void AvgPool<D>::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("AvgPool", D)
                .with("kernel_size", this->options.kernel_size())
                .with("stride", this->options.stride())
                .with("padding", this->options.padding());
}

template <size_t D>
Tensor MaxPool<D>::forward(const Tensor& input) {
  return largest(input, this->options);
}

template <size_t D>
std::tuple<Tensor, Tensor> MaxPool<D>::forward_with_indices(const Tensor& input) {
  return largest_with_indices(input, this->options);
}

template <size_t D>
void MaxPool<D>::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("MaxPool", D)
                .with("kernel_size", this->options.kernel_size())
                .with("stride", this->options.stride())
                .with("padding", this->options.padding())
                .with("dilation", this->options.dilation())
                .with("ceil_mode", this->options.ceil_mode());
}

template <size_t D>
Tensor MaxUnpool<D>::forward(const Tensor& input, const Tensor& indices,
                             const std::optional<std::vector<int64_t>>& output_size) {
  return unpooled(input, indices,
                  functional::MaxUnpoolFuncOptions<D>(this->options.kernel_size())
                      .stride(this->options.stride())
                      .padding(this->options.padding())
                      .output_size(output_size));
}

template <size_t D>
void MaxUnpool<D>::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("MaxUnpool", D)
                .with("kernel_size", this->options.kernel_size())
                .with("stride", this->options.stride())
                .with("padding", this->options.padding());
}

template <size_t D>
Tensor LPPool<D>::forward(const Tensor& input) {
  return window_norm(input, this->options);
}

template <size_t D>
void LPPool<D>::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("LPPool", D)
                .with("norm_type", this->options.norm_type())
                .with("kernel_size", this->options.kernel_size())
                .with("stride", this->options.stride())
                .with("ceil_mode", this->options.ceil_mode());
}

template <size_t D>
Tensor AdaptiveAvgPool<D>::forward(const Tensor& input) {
  return adaptive_average(input, this->options);
}

template <size_t D>
void AdaptiveAvgPool<D>::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("AdaptiveAvgPool", D)
                .text("output_size", printed_list(*this->options.output_size()));
}

template <size_t D>
Tensor AdaptiveMaxPool<D>::forward(const Tensor& input) {
  return std::get<0>(forward_with_indices(input));
}

template <size_t D>
std::tuple<Tensor, Tensor> AdaptiveMaxPool<D>::forward_with_indices(const Tensor& input) {
  return adaptive_largest(input, this->options);
}

template <size_t D>
void AdaptiveMaxPool<D>::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("AdaptiveMaxPool", D)
                .text("output_size", printed_list(*this->options.output_size()));
}

template <size_t D>
FractionalMaxPool<D>::FractionalMaxPool(const FractionalMaxPoolOptions<D>& options)
    : options(options) {
  FractionalMaxPool::reset();
}

template <size_t D>
void FractionalMaxPool<D>::reset() {
  check_fractional(options);
  _random_samples = register_buffer("_random_samples", options._random_samples());
}

template <size_t D>
Tensor FractionalMaxPool<D>::forward(const Tensor& input) {
  return std::get<0>(forward_with_indices(input));
}

template <size_t D>
std::tuple<Tensor, Tensor> FractionalMaxPool<D>::forward_with_indices(const Tensor& input) {
  return fractional_largest(input, options);
}

template <size_t D>
void FractionalMaxPool<D>::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("FractionalMaxPool", D);
}

template class AvgPool<1>;
template class AvgPool<2>;
template class AvgPool<3>;
template class MaxPool<1>;
template class MaxPool<2>;
template class MaxPool<3>;
template class MaxUnpool<1>;
template class MaxUnpool<2>;
template class MaxUnpool<3>;
template class LPPool<1>;
template class LPPool<2>;
template class LPPool<3>;
template class AdaptiveAvgPool<1>;
template class AdaptiveAvgPool<2>;
template class AdaptiveAvgPool<3>;
template class AdaptiveMaxPool<1>;
template class AdaptiveMaxPool<2>;
template class AdaptiveMaxPool<3>;
template class FractionalMaxPool<2>;
template class FractionalMaxPool<3>;

}  // namespace detail
}  // namespace rush::nn
