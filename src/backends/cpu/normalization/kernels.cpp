#include <algorithm>
#include <limits>

#include "backends/cpu/copy.h"
#include "backends/cpu/normalization/channels.h"
#include "backends/cpu/normalization/row_norm.h"
#include "backends/cpu/staged.h"
#include "core/visit_dtype.h"
#include "kernels/_channel_moments.h"
#include "kernels/_normalize_channels.h"
#include "kernels/native_group_norm.h"
#include "kernels/native_layer_norm.h"
#include "kernels/rms_norm.h"
#include "ops/normalization/row_norm_terms.h"

namespace rush::cpu {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// With no `mean` and `inverse_deviation` to fill, this is an RMS norm.
void native_layer_norm(const TensorBase& input, IntArrayRef normalized_shape,
                       const TensorBase& weight, const TensorBase& bias, double eps,
                       const TensorBase& result, const TensorBase& mean,
                       const TensorBase& inverse_deviation) {
  const ScalarType dtype = compute_dtype(input.dtype());
  const int64_t width = checked_numel(normalized_shape);
  const int64_t rows = mean.defined() ? mean.numel() : input.numel() / std::max<int64_t>(width, 1);
  const StagedInput x(input, dtype), weights(weight, dtype), biases(bias, dtype);
  const StagedOutput y(result, dtype), means(mean, dtype), scales(inverse_deviation, dtype);
  normalize_rows({.dtype = dtype,
                  .rows = rows,
                  .width = width,
                  .eps = eps,
                  .input = x.data<void>(),
                  .weight = weights.data<void>(),
                  .bias = biases.data<void>(),
                  .output = y.data<void>(),
                  .means = means.data<void>(),
                  .inverse_deviations = scales.data<void>()});
  for (const StagedOutput* output : {&y, &means, &scales}) output->commit();
}

void rms_norm(const TensorBase& input, IntArrayRef normalized_shape, const TensorBase& weight,
              std::optional<double> eps, const TensorBase& result) {
  native_layer_norm(input, normalized_shape, weight, {}, rms_epsilon(input.dtype(), eps), result,
                    {}, {});
}

ChannelLayout layout_of(const TensorBase& input, MemoryFormat format) {
  const int64_t positions = checked_numel(input.sizes().slice(2));
  return {compute_dtype(input.dtype()), input.size(0), input.size(1), positions,
          format != MemoryFormat::Contiguous || positions == 1};
}

// For statistics that all samples share: channels-last samples then join into a long one.
ChannelLayout joined(ChannelLayout layout) {
  if (!layout.channels_last) return layout;
  layout.positions *= layout.batch;
  layout.batch = 1;
  return layout;
}

// Works out the coefficients of a `ChannelTransform` in float64.
class Coefficients {
 public:
  Coefficients(int64_t count, const TensorBase& weight, const TensorBase& bias, ScalarType dtype)
      : count_(count),
        dtype_(dtype),
        weight_(weight, kDouble),
        bias_(bias, kDouble),
        values_(3 * count) {}

  void set(int64_t index, int64_t channel, double mean, double inverse_deviation) {
    const double* weight = weight_.data<double>();
    const double* bias = bias_.data<double>();
    const double centre = dtype_ == kDouble ? mean : static_cast<float>(mean);
    const double scale = inverse_deviation * (weight != nullptr ? weight[channel] : 1);
    // The shift makes up for what rounding took from the centre.
    const double rest = centre == mean ? 0 : (centre - mean) * scale;
    store(index, centre);
    store(count_ + index, scale);
    store(2 * count_ + index, rest + (bias != nullptr ? bias[channel] : 0));
  }

  ChannelTransform transform(bool per_sample) const {
    return {address(0), address(count_), address(2 * count_), per_sample};
  }

 private:
  void* address(int64_t index) const {
    return reinterpret_cast<std::byte*>(values_.data()) + index * elementSize(dtype_);
  }
  void store(int64_t index, double value) {
    if (dtype_ == kDouble) {
      *static_cast<double*>(address(index)) = value;
    } else {
      *static_cast<float*>(address(index)) = static_cast<float>(value);
    }
  }

  int64_t count_;
  ScalarType dtype_;
  StagedInput weight_;
  StagedInput bias_;
  Scratch<double> values_;
};

void native_group_norm(const TensorBase& input, const TensorBase& weight, const TensorBase& bias,
                       int64_t batch, int64_t channels, int64_t /*positions*/, int64_t groups,
                       double eps, const TensorBase& result, const TensorBase& mean,
                       const TensorBase& inverse_deviation) {
  if (batch == 0) return;
  const MemoryFormat format = format_of(result);
  const ChannelLayout layout = layout_of(input, format);
  const StagedInput x(input, layout.dtype, format);
  const Scratch<Moments> moments(batch * channels);
  measure_channels(layout, x.data<void>(), moments.data());

  const StagedOutput means(mean, kDouble), scales(inverse_deviation, kDouble);
  Coefficients coefficients(batch * channels, weight, bias, layout.dtype);
  const int64_t group_size = channels / groups;
  for (int64_t group = 0; group < batch * groups; ++group) {
    const int64_t first = group * group_size;
    const int64_t first_channel = first % channels;
    Moments whole;
    for (int64_t i = 0; i < group_size; ++i) whole.merge(moments[first + i]);
    const double scale = whole.inverse_deviation(eps);
    means.data<double>()[group] = whole.mean;
    scales.data<double>()[group] = scale;
    for (int64_t i = 0; i < group_size; ++i) {
      coefficients.set(first + i, first_channel + i, whole.mean, scale);
    }
  }
  const StagedOutput y(result, layout.dtype, format);
  transform_channels(layout, coefficients.transform(true), x.data<void>(), y.data<void>());
  for (const StagedOutput* output : {&y, &means, &scales}) output->commit();
}

void channel_moments(const TensorBase& input, const TensorBase& mean, const TensorBase& variance) {
  if (input.numel() == 0) {
    fill_elements(mean, kNaN);
    fill_elements(variance, kNaN);
    return;
  }
  const MemoryFormat format = input.suggest_memory_format();
  const ChannelLayout layout = joined(layout_of(input, format));
  const StagedInput x(input, layout.dtype, format);
  const Scratch<Moments> moments(layout.batch * layout.channels);
  measure_channels(layout, x.data<void>(), moments.data());

  const StagedOutput means(mean, kDouble), variances(variance, kDouble);
  for (int64_t channel = 0; channel < layout.channels; ++channel) {
    Moments whole;
    for (int64_t i = 0; i < layout.batch; ++i) whole.merge(moments[i * layout.channels + channel]);
    means.data<double>()[channel] = whole.mean;
    variances.data<double>()[channel] = whole.variance();
  }
  means.commit();
  variances.commit();
}

void normalize_channels(const TensorBase& input, const TensorBase& weight, const TensorBase& bias,
                        const TensorBase& mean, const TensorBase& variance, double eps,
                        const TensorBase& result) {
  if (input.numel() == 0) return;
  const MemoryFormat format = format_of(result);
  const ChannelLayout layout = joined(layout_of(input, format));
  const StagedInput means(mean, kDouble), variances(variance, kDouble);
  Coefficients coefficients(layout.channels, weight, bias, layout.dtype);
  for (int64_t i = 0; i < layout.channels; ++i) {
    coefficients.set(i, i, means.data<double>()[i],
                     1 / std::sqrt(variances.data<double>()[i] + eps));
  }
  const StagedInput x(input, layout.dtype, format);
  const StagedOutput y(result, layout.dtype, format);
  transform_channels(layout, coefficients.transform(false), x.data<void>(), y.data<void>());
  y.commit();
}

}  // namespace

void register_normalization_kernels() {
  kernels::native_layer_norm.set(kCPU, native_layer_norm);
  kernels::rms_norm.set(kCPU, rms_norm);
  kernels::native_group_norm.set(kCPU, native_group_norm);
  kernels::_channel_moments.set(kCPU, channel_moments);
  kernels::_normalize_channels.set(kCPU, normalize_channels);
}

}  // namespace rush::cpu
