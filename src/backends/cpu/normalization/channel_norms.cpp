// Batch norm and group norm. Each pass over the data is in channels.h; this is the arithmetic of
// the statistics between them, in float64.

#include <algorithm>
#include <limits>
#include <utility>

#include "backends/cpu/copy.h"
#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/normalization/channels.h"
#include "backends/cpu/pieces.h"
#include "backends/cpu/staged.h"
#include "core/os/cache_size.h"
#include "core/visit_dtype.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_channel_moments.h"
#include "kernels/_channel_norm_backward.h"
#include "kernels/_normalize_batch.h"
#include "kernels/_normalize_channels.h"
#include "kernels/native_group_norm.h"

namespace rush::cpu {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

ChannelLayout layout_of(const TensorBase& input, MemoryFormat format) {
  const int64_t positions = checked_numel(input.sizes().slice(2));
  return {.dtype = compute_dtype(input.dtype()),
          .batch = input.size(0),
          .channels = input.size(1),
          .positions = positions,
          .channels_last = format != MemoryFormat::Contiguous || positions == 1,
          .pitch = input.size(1)};
}

// An optional vector, as float64.
class Parameter {
 public:
  Parameter(const TensorBase& tensor, double absent) : values_(tensor, kDouble), absent_(absent) {}
  double operator[](int64_t index) const {
    return values_.data<double>() != nullptr ? values_.data<double>()[index] : absent_;
  }

 private:
  StagedInput values_;
  double absent_;
};

// (x - mean) * scale + shift + gradient * gain.
struct Formula {
  double mean = 0;
  double scale = 0;
  double shift = 0;
  double gain = 0;
};

// The arrays of a `ChannelTransform`.
class Coefficients {
 public:
  Coefficients(int64_t count, ScalarType dtype)
      : count_(count), dtype_(dtype), values_(4 * count) {}

  void set(Interval entries, const Formula& formula) const {
    const double mean = formula.mean;
    const double centre = dtype_ == kDouble ? mean : static_cast<float>(mean);
    // The shift makes up for what rounding took from the centre.
    const double rest = centre == mean ? 0 : (centre - mean) * formula.scale;
    const double values[] = {centre, formula.scale, formula.shift + rest, formula.gain};
    for (int array = 0; array < 4; ++array) {
      if (dtype_ == kDouble) {
        std::fill_n(start(array) + entries.first, entries.count, values[array]);
      } else {
        std::fill_n(reinterpret_cast<float*>(start(array)) + entries.first, entries.count,
                    static_cast<float>(values[array]));
      }
    }
  }

  ChannelTransform transform(bool per_sample, const void* gradient = nullptr) const {
    return {start(0), start(1), start(2), per_sample, start(3), gradient};
  }

 private:
  double* start(int array) const { return values_.data() + array * count_; }

  int64_t count_;
  ScalarType dtype_;
  Scratch<double> values_;
};

// Some channels of all samples, which stay in L2 from the first pass to the second.
struct BatchPiece {
  Interval channels;
  ChannelLayout layout;
  int64_t columns;  // How many of the layout's channels stand for one of the tensor's.
  int64_t offset;   // In bytes.

  void* in(const Staged& tensor) const { return tensor.data<std::byte>() + offset; }
  int64_t results() const { return layout.batch * layout.channels; }
  Interval entries_of(int64_t channel) const {
    return {(channel - channels.first) * columns, columns};
  }
  // Calls `body` with each of the partial results that belong to `channel`.
  template <class Result, class Body>
  void for_each_result(const Result* results, int64_t channel, const Body& body) const {
    results += entries_of(channel).first;
    for (int64_t sample = 0; sample < layout.batch; ++sample, results += layout.channels) {
      for (int64_t i = 0; i < columns; ++i) body(results[i]);
    }
  }
};

void for_each_batch_piece(ChannelLayout layout, FunctionRef<void(const BatchPiece&)> body) {
  constexpr int64_t kLeastColumns = 256;
  const int64_t channels = layout.channels;
  const auto element = static_cast<int64_t>(elementSize(layout.dtype));
  int64_t limit = divide_up(os::l2_cache_bytes() / 8, layout.batch * layout.positions * element);
  int64_t columns = 1;
  if (layout.channels_last) {
    layout.positions *= std::exchange(layout.batch, 1);
  } else if (layout.positions < std::min(8 * layout.batch, kLeastColumns)) {
    // Short rows would spend their time summing across lanes, so each position is a column.
    columns = layout.positions;
    layout = {layout.dtype, 1, channels * columns, layout.batch, true, channels * columns};
  }
  if (layout.channels_last) limit = std::max(limit, divide_up(kLeastColumns, columns));
  const int64_t size = even_block(channels, limit, layout.channels_last && columns < 16 ? 16 : 1);
  const int64_t step = (layout.channels_last ? columns : layout.positions) * element;
  for_each_piece(divide_up(channels, size), [&](int64_t index) {
    const int64_t first = index * size;
    BatchPiece piece{{first, std::min(size, channels - first)}, layout, columns, first * step};
    piece.layout.channels = piece.channels.count * columns;
    body(piece);
  });
}

// Calls `body(channel, moments)` for the channels of a piece.
void measure_piece(const BatchPiece& piece, const Staged& input,
                   FunctionRef<void(int64_t, const Moments&)> body) {
  const Scratch<Moments> parts(piece.results());
  measure_channels(piece.layout, piece.in(input), parts.data());
  // All parts have as many elements, which spares `merge` its divisions.
  const double count = parts[0].count;
  const auto shares = static_cast<double>(piece.layout.batch * piece.columns);
  for (int64_t channel = piece.channels.first; channel < piece.channels.end(); ++channel) {
    Moments whole{.count = count * shares};
    piece.for_each_result(parts.data(), channel,
                          [&](const Moments& part) { whole.mean += part.mean; });
    whole.mean /= shares;
    piece.for_each_result(parts.data(), channel, [&](const Moments& part) {
      const double gap = part.mean - whole.mean;
      whole.squared_deviations += part.squared_deviations + count * gap * gap;
    });
    body(channel, whole);
  }
}

void channel_moments(const TensorBase& input, const TensorBase& mean, const TensorBase& variance) {
  if (input.numel() == 0) {
    fill_elements(mean, kNaN);
    fill_elements(variance, kNaN);
    return;
  }
  const MemoryFormat format = input.suggest_memory_format();
  const ChannelLayout layout = layout_of(input, format);
  const StagedInput x(input, layout.dtype, format);
  const StagedOutput means(mean, kDouble), variances(variance, kDouble);
  for_each_batch_piece(layout, [&](const BatchPiece& piece) {
    measure_piece(piece, x, [&](int64_t channel, const Moments& moments) {
      means.data<double>()[channel] = moments.mean;
      variances.data<double>()[channel] = moments.variance();
    });
  });
  means.commit();
  variances.commit();
}

void normalize_channels(const TensorBase& input, const TensorBase& weight, const TensorBase& bias,
                        const TensorBase& mean, const TensorBase& variance, double eps,
                        const TensorBase& result) {
  if (input.numel() == 0) return;
  const MemoryFormat format = format_of(result);
  const ChannelLayout layout = layout_of(input, format);
  const Parameter weights(weight, 1), biases(bias, 0), means(mean, 0), variances(variance, 1);
  const StagedInput x(input, layout.dtype, format);
  const StagedOutput y(result, layout.dtype, format);
  for_each_batch_piece(layout, [&](const BatchPiece& piece) {
    const Coefficients coefficients(piece.layout.channels, layout.dtype);
    for (int64_t i = piece.channels.first; i < piece.channels.end(); ++i) {
      const double scale = 1 / std::sqrt(variances[i] + eps);
      coefficients.set(piece.entries_of(i), {means[i], scale * weights[i], biases[i]});
    }
    transform_channels(piece.layout, coefficients.transform(false), piece.in(x), piece.in(y));
  });
  y.commit();
}

void normalize_batch(const TensorBase& input, const TensorBase& weight, const TensorBase& bias,
                     double eps, const TensorBase& result, const TensorBase& mean,
                     const TensorBase& variance, const TensorBase& inverse_deviation) {
  const MemoryFormat format = format_of(result);
  const ChannelLayout layout = layout_of(input, format);
  const Parameter weights(weight, 1), biases(bias, 0);
  const StagedInput x(input, layout.dtype, format);
  const StagedOutput y(result, layout.dtype, format), means(mean, kDouble),
      variances(variance, kDouble), scales(inverse_deviation, kDouble);
  for_each_batch_piece(layout, [&](const BatchPiece& piece) {
    const Coefficients coefficients(piece.layout.channels, layout.dtype);
    measure_piece(piece, x, [&](int64_t i, const Moments& moments) {
      const double scale = moments.inverse_deviation(eps);
      means.data<double>()[i] = moments.mean;
      variances.data<double>()[i] = moments.variance();
      scales.data<double>()[i] = scale;
      coefficients.set(piece.entries_of(i), {moments.mean, scale * weights[i], biases[i]});
    });
    transform_channels(piece.layout, coefficients.transform(false), piece.in(x), piece.in(y));
  });
  for (const StagedOutput* output : {&y, &means, &variances, &scales}) output->commit();
}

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

  const Parameter weights(weight, 1), biases(bias, 0);
  const StagedOutput means(mean, kDouble), scales(inverse_deviation, kDouble);
  const Coefficients coefficients(batch * channels, layout.dtype);
  const int64_t group_size = channels / groups;
  for (int64_t group = 0; group < batch * groups; ++group) {
    const int64_t first = group * group_size;
    const int64_t channel = first % channels;
    Moments whole;
    for (int64_t i = 0; i < group_size; ++i) whole.merge(moments[first + i]);
    const double scale = whole.inverse_deviation(eps);
    means.data<double>()[group] = whole.mean;
    scales.data<double>()[group] = scale;
    for (int64_t i = 0; i < group_size; ++i) {
      coefficients.set({first + i, 1},
                       {whole.mean, scale * weights[channel + i], biases[channel + i]});
    }
  }
  const StagedOutput y(result, layout.dtype, format);
  transform_channels(layout, coefficients.transform(true), x.data<void>(), y.data<void>());
  for (const StagedOutput* output : {&y, &means, &scales}) output->commit();
}

struct Backward {
  ChannelLayout layout;
  const Staged& gradient;
  const Staged& input;
  const Parameter& weights;
  const Parameter& means;
  const Parameter& scales;
  const Staged& of_input;  // Null if it is not wanted.
  double* of_weight;
  double* of_bias;

  // `weighted` has the sums over the `count` elements that share a statistic, times their weights.
  Formula formula(int64_t statistic, int64_t channel, GradientSums weighted, double count) const {
    const double scale = scales[statistic];
    return {.mean = means[statistic],
            .scale = -weighted.products * scale * scale * scale / count,
            .shift = -weighted.gradients * scale / count,
            .gain = weights[channel] * scale};
  }
};

void differentiate_batch(const Backward& norm, bool measured) {
  const auto count = static_cast<double>(norm.layout.batch * norm.layout.positions);
  for_each_batch_piece(norm.layout, [&](const BatchPiece& piece) {
    const Interval channels = piece.channels;
    const Coefficients coefficients(piece.layout.channels, norm.layout.dtype);
    for (int64_t i = channels.first; i < channels.end(); ++i)
      coefficients.set(piece.entries_of(i), {.mean = norm.means[i]});
    const ChannelTransform transform = coefficients.transform(false, piece.in(norm.gradient));
    const Scratch<GradientSums> parts(piece.results());
    sum_gradients(piece.layout, transform, piece.in(norm.input), parts.data());
    for (int64_t i = channels.first; i < channels.end(); ++i) {
      GradientSums sums;
      piece.for_each_result(parts.data(), i, [&](const GradientSums& part) { sums.merge(part); });
      norm.of_weight[i] = sums.products * norm.scales[i];
      norm.of_bias[i] = sums.gradients;
      const Formula formula = norm.formula(i, i, sums.times(norm.weights[i]), count);
      coefficients.set(piece.entries_of(i), measured ? formula : Formula{.scale = formula.gain});
    }
    if (norm.of_input.data<void>() == nullptr) return;
    // With constant statistics the gradient is only scaled.
    transform_channels(piece.layout, measured ? transform : coefficients.transform(false),
                       piece.in(measured ? norm.input : norm.gradient), piece.in(norm.of_input));
  });
}

void differentiate_groups(const Backward& norm, int64_t groups) {
  const ChannelLayout& layout = norm.layout;
  const int64_t size = layout.channels / groups;
  const Coefficients coefficients(layout.batch * layout.channels, layout.dtype);
  for (int64_t group = 0; group < layout.batch * groups; ++group)
    coefficients.set({group * size, size}, {.mean = norm.means[group]});
  const ChannelTransform transform = coefficients.transform(true, norm.gradient.data<void>());
  const Scratch<GradientSums> sums(layout.batch * layout.channels);
  sum_gradients(layout, transform, norm.input.data<void>(), sums.data());

  const auto count = static_cast<double>(size * layout.positions);
  for (int64_t group = 0; group < layout.batch * groups; ++group) {
    const int64_t first = group * size;
    const int64_t channel = first % layout.channels;
    GradientSums weighted;
    for (int64_t i = 0; i < size; ++i) {
      weighted.merge(sums[first + i].times(norm.weights[channel + i]));
      norm.of_weight[channel + i] += sums[first + i].products * norm.scales[group];
      norm.of_bias[channel + i] += sums[first + i].gradients;
    }
    Formula formula = norm.formula(group, channel, weighted, count);
    for (int64_t i = 0; i < size; ++i) {
      formula.gain = norm.weights[channel + i] * norm.scales[group];
      coefficients.set({first + i, 1}, formula);
    }
  }
  if (void* const of_input = norm.of_input.data<void>())
    transform_channels(layout, transform, norm.input.data<void>(), of_input);
}

void channel_norm_backward(const TensorBase& grad_out, const TensorBase& input,
                           const TensorBase& weight, const TensorBase& mean,
                           const TensorBase& inverse_deviation, std::optional<int64_t> groups,
                           bool measured, bool wants_input, const TensorBase& of_input,
                           const TensorBase& of_weight, const TensorBase& of_bias) {
  const StagedOutput weight_sums(of_weight, kDouble), bias_sums(of_bias, kDouble);
  std::fill_n(weight_sums.data<double>(), of_weight.numel(), 0);
  std::fill_n(bias_sums.data<double>(), of_bias.numel(), 0);
  if (input.numel() > 0) {
    const MemoryFormat format = input.suggest_memory_format();
    const ChannelLayout layout = layout_of(input, format);
    const StagedInput gradient(grad_out, layout.dtype, format), x(input, layout.dtype, format);
    const Parameter weights(weight, 1), means(mean, 0), scales(inverse_deviation, 1);
    const TensorBase none;
    const StagedOutput result(wants_input ? of_input : none, layout.dtype, format);
    const Backward norm{layout,
                        gradient,
                        x,
                        weights,
                        means,
                        scales,
                        result,
                        weight_sums.data<double>(),
                        bias_sums.data<double>()};
    if (groups) {
      differentiate_groups(norm, *groups);
    } else {
      differentiate_batch(norm, measured);
    }
    result.commit();
  }
  weight_sums.commit();
  bias_sums.commit();
}

}  // namespace

void register_channel_norm_kernels() {
  kernels::_channel_moments.set(kCPU, channel_moments);
  kernels::_normalize_channels.set(kCPU, normalize_channels);
  kernels::_normalize_batch.set(kCPU, normalize_batch);
  kernels::native_group_norm.set(kCPU, native_group_norm);
  kernels::_channel_norm_backward.set(kCPU, channel_norm_backward);
  declare_freedoms(kernels::_normalize_channels, kCPU, {.may_overwrite = "input"});
  declare_freedoms(kernels::native_group_norm, kCPU, {.may_overwrite = "input"});
}

}  // namespace rush::cpu
