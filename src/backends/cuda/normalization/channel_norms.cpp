// Batch norm and group norm: a reduction for the statistics, and then a pass that applies them.

#include <optional>

#include "backends/cuda/copy/copy.h"
#include "backends/cuda/normalization/line_passes.h"
#include "backends/cuda/primitives/staging.h"
#include "backends/cuda/reduction/reducers.h"
#include "backends/cuda/runtime/scratch.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_channel_moments.h"
#include "kernels/_channel_norm_backward.h"
#include "kernels/_normalize_batch.h"
#include "kernels/_normalize_channels.h"
#include "kernels/native_group_norm.h"

namespace rush::cuda_backend {
namespace {

// A dense tensor of [batch, channels, positions], in the format that the rules give results.
struct ChannelLayout {
  explicit ChannelLayout(const TensorBase& input)
      : format(input.suggest_memory_format()),
        batch(input.size(0)),
        channels(input.size(1)),
        positions(checked_numel(input.sizes().slice(2))) {}

  LineLayout by_channel() const { return lines(channels, {0, 2, 3}); }
  LineLayout by_group(int64_t groups) const { return lines(groups, {2, 3}); }
  LineLayout by_channel_of_sample() const { return by_group(channels); }

  MemoryFormat format;
  int64_t batch;
  int64_t channels;
  int64_t positions;

 private:
  LineLayout lines(int64_t groups, IntArrayRef reduced) const {
    const bool is_planar = format == MemoryFormat::Contiguous;
    const int64_t size = groups > 0 ? channels / groups : 1;
    const int64_t channel_stride = is_planar ? positions : 1;
    return {{batch, groups, size, positions},
            {channels * positions, size * channel_stride, channel_stride, is_planar ? 1 : channels},
            DimSet::exactly(reduced, 4)};
  }
};

// Two arrays in scratch memory.
class NumberPairs {
 public:
  explicit NumberPairs(int64_t count) : count_(count), memory_(2 * count * sizeof(double)) {}
  Elements first() const { return {memory_.data(), kDouble}; }
  Elements second() const { return {memory_.as<double>() + count_, kDouble}; }

 private:
  int64_t count_;
  Scratch memory_;
};

void channel_moments(const TensorBase& input, const TensorBase& mean, const TensorBase& variance) {
  const ChannelLayout layout(input);
  const StagedInput x(input, layout.format);
  measure_spread(layout.by_channel(), {x.elements(), elements_of(variance), elements_of(mean),
                                       static_cast<double>(layout.batch * layout.positions)});
}

void normalize_channels(const TensorBase& input, const TensorBase& weight, const TensorBase& bias,
                        const TensorBase& mean, const TensorBase& variance, double eps,
                        const TensorBase& result) {
  if (input.numel() == 0) return;
  const ChannelLayout layout(input);
  const StagedInput x(input, layout.format), weights(weight), biases(bias), means(mean),
      variances(variance);
  normalize_lines(layout.by_channel(),
                  {x.elements(),
                   elements_of(result),
                   {means.elements(), variances.elements(), SpreadKind::Variance, eps},
                   {weights.elements(), biases.elements(), layout.channels}});
}

struct MeasuredNorm {
  const TensorBase& input;
  const TensorBase& weight;
  const TensorBase& bias;
  double eps;
  // None for a batch norm.
  std::optional<int64_t> groups;
};

// The statistics pass through float64, since the saved ones may be of a half type.
void measure_and_normalize(const MeasuredNorm& norm, const TensorBase& result,
                           const SavedStatistics& saved) {
  if (result.numel() == 0) return;
  const ChannelLayout layout(norm.input);
  const StagedInput x(norm.input, layout.format), weights(norm.weight), biases(norm.bias);
  const int64_t count = norm.groups ? layout.batch * *norm.groups : layout.channels;
  const int64_t elements_of_each = result.numel() / count;
  const NumberPairs moments(count);
  const Statistics statistics{moments.first(), moments.second(), SpreadKind::Variance, norm.eps,
                              layout.channels / norm.groups.value_or(layout.channels)};
  measure_spread(
      norm.groups ? layout.by_group(*norm.groups) : layout.by_channel(),
      {x.elements(), statistics.spreads, statistics.means, static_cast<double>(elements_of_each)});
  normalize_lines(norm.groups ? layout.by_channel_of_sample() : layout.by_channel(),
                  {x.elements(),
                   elements_of(result),
                   statistics,
                   {weights.elements(), biases.elements(), layout.channels},
                   saved});
}

void normalize_batch(const TensorBase& input, const TensorBase& weight, const TensorBase& bias,
                     double eps, const TensorBase& result, const TensorBase& mean,
                     const TensorBase& variance, const TensorBase& inverse_deviation) {
  measure_and_normalize({input, weight, bias, eps, std::nullopt}, result,
                        {elements_of(mean), elements_of(variance), elements_of(inverse_deviation)});
}

void group_norm(const TensorBase& input, const TensorBase& weight, const TensorBase& bias,
                int64_t /*batch*/, int64_t /*channels*/, int64_t /*positions*/, int64_t groups,
                double eps, const TensorBase& result, const TensorBase& mean,
                const TensorBase& inverse_deviation) {
  measure_and_normalize({input, weight, bias, eps, groups}, result,
                        {elements_of(mean), {}, elements_of(inverse_deviation)});
}

// `call.sums` are the gradients of the bias and the weight. `call.result` may be null.
void differentiate_batch(const ChannelLayout& layout, const Differentiation& call, bool measured) {
  const LineLayout lines = layout.by_channel();
  sum_gradients(lines, {call.grad, call.input, call.statistics, call.sums});
  if (call.result.data == nullptr) return;
  if (measured) return differentiate_lines(lines, call);
  // With constant statistics the gradient is only scaled.
  normalize_lines(lines, {call.grad,
                          call.result,
                          {{}, call.statistics.spreads, SpreadKind::InverseDeviation},
                          call.parameters});
}

void differentiate_groups(const ChannelLayout& layout, Differentiation call, int64_t groups) {
  const LineLayout lines = layout.by_channel_of_sample();
  const NumberPairs line_sums(layout.batch * layout.channels), group_sums(layout.batch * groups);
  const GradientSums of_lines{line_sums.first(), line_sums.second()};
  const GradientSums of_groups{group_sums.first(), group_sums.second()};
  sum_gradients(lines, {call.grad, call.input, call.statistics, of_lines});
  sum_groups(
      {layout.batch, call.statistics.group_size, call.parameters, of_lines, of_groups, call.sums});
  call.sums = of_groups;
  if (call.result.data != nullptr) differentiate_lines(lines, call);
}

void channel_norm_backward(const TensorBase& grad_out, const TensorBase& input,
                           const TensorBase& weight, const TensorBase& mean,
                           const TensorBase& inverse_deviation, std::optional<int64_t> groups,
                           bool measured, bool wants_input, const TensorBase& of_input,
                           const TensorBase& of_weight, const TensorBase& of_bias) {
  if (input.numel() == 0) {
    fill_elements(of_weight, 0);
    fill_elements(of_bias, 0);
    return;
  }
  const ChannelLayout layout(input);
  const StagedInput grad(grad_out, layout.format), x(input, layout.format), weights(weight),
      means(mean), inverses(inverse_deviation);
  const int64_t elements_of_each = input.numel() / mean.numel();
  const Differentiation call{
      .grad = grad.elements(),
      .input = x.elements(),
      .result = wants_input ? elements_of(of_input) : Elements{},
      .statistics = {means.elements(), inverses.elements(), SpreadKind::InverseDeviation, 0,
                     layout.channels / groups.value_or(layout.channels)},
      .parameters = {weights.elements(), {}, layout.channels},
      .sums = {elements_of(of_bias), elements_of(of_weight)},
      .sums_are_weighted = groups.has_value(),
      .divisor = static_cast<double>(elements_of_each)};
  if (groups) return differentiate_groups(layout, call, *groups);
  differentiate_batch(layout, call, measured);
}

template <class... Others>
bool is_narrow(const TensorBase& grad, Others...) {
  return grad.dtype() != kDouble;
}

}  // namespace

void register_channel_norm_kernels() {
  kernels::_channel_moments.set(kCUDA, channel_moments);
  kernels::_normalize_channels.set(kCUDA, normalize_channels);
  kernels::_normalize_batch.set(kCUDA, normalize_batch);
  kernels::native_group_norm.set(kCUDA, group_norm);
  kernels::_channel_norm_backward.set(kCUDA, channel_norm_backward, is_narrow);
  declare_freedoms(kernels::_normalize_channels, kCUDA, {.may_overwrite = "input"});
  declare_freedoms(kernels::native_group_norm, kCUDA, {.may_overwrite = "input"});
}

}  // namespace rush::cuda_backend
