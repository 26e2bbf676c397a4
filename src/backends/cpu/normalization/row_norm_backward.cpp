// The backward pass of layer norm and RMS norm. With n the normalised input and h = grad * weight,
// a row's gradient is (h - mean(h) - n mean(h n)) / deviation. An RMS norm has no mean(h).

#include <algorithm>
#include <array>

#include "backends/cpu/staged.h"
#include "core/thread_pool.h"
#include "kernels/_rms_norm_backward.h"
#include "kernels/native_layer_norm_backward.h"
#include "ops/normalization/row_norm_terms.h"

#ifndef RUSH_BACKENDS_CPU_NORMALIZATION_ROW_NORM_BACKWARD_TYPES_
#define RUSH_BACKENDS_CPU_NORMALIZATION_ROW_NORM_BACKWARD_TYPES_
namespace rush::cpu {
namespace {

// Contiguous rows.
struct NormedRows {
  int64_t count;
  int64_t width;
  const float* grad;
  const float* input;
  const float* weight;
  // One for each row. Null for an RMS norm, which finds its own with `eps`.
  const float* means;
  const float* inverse_deviations;
  double eps;
  float* of_input;  // May be null.
};

}  // namespace
}  // namespace rush::cpu
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/normalization/row_norm_backward.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/normalization/moments-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

// Adds the row's terms to the gradients of the weight and the bias.
HWY_FLATTEN void differentiate_row(const NormedRows& rows, int64_t row, float* of_weight,
                                   float* of_bias) {
  const hn::ScalableTag<float> d;
  const int64_t width = rows.width;
  const float* const grad = rows.grad + row * width;
  const float* const input = rows.input + row * width;
  const float* const weight = rows.weight;
  const bool is_centred = rows.means != nullptr;
  const auto mean = hn::Set(d, is_centred ? rows.means[row] : 0.0f);
  const auto scale = hn::Set(
      d, is_centred
             ? rows.inverse_deviations[row]
             : static_cast<float>(uncentred_moments(input, width).inverse_deviation(rows.eps)));
  const auto normalized = [&](auto chunk)
                              HWY_ATTR { return hn::Mul(hn::Sub(chunk.load(input), mean), scale); };

  // It holds h between the passes. Were h not rounded, a row of one element would not cancel.
  float* const of_input = rows.of_input != nullptr ? rows.of_input + row * width : nullptr;
  double total = 0;
  double total_along = 0;
  for (int64_t first = 0; first < width; first += kMomentsPiece) {
    auto sum = hn::Zero(d);
    auto sum_along = hn::Zero(d);
    for_each_chunk<float>(first, std::min(first + kMomentsPiece, width), [&](auto chunk) HWY_ATTR {
      const auto g = chunk.load(grad);
      const auto n = chunk.padded(normalized(chunk), hn::Zero(d));
      const auto h = hn::Mul(g, chunk.load(weight));
      if (of_input != nullptr) chunk.store(h, of_input);
      sum = hn::Add(sum, h);
      sum_along = hn::MulAdd(h, n, sum_along);
      chunk.store(hn::MulAdd(g, n, chunk.load(of_weight)), of_weight);
      chunk.store(hn::Add(chunk.load(of_bias), g), of_bias);
    });
    total += hn::GetLane(hn::SumOfLanes(d, sum));
    total_along += hn::GetLane(hn::SumOfLanes(d, sum_along));
  }
  if (of_input == nullptr) return;

  const double share = 1 / static_cast<double>(width);
  const auto level = hn::Set(d, is_centred ? static_cast<float>(total * share) : 0.0f);
  const auto slope = hn::Set(d, static_cast<float>(total_along * share));
  for_each_chunk<float>(0, width, [&](auto chunk) HWY_ATTR {
    // This pass reads only L1, so the next row can arrive meanwhile.
    for (const float* own : {grad, input, static_cast<const float*>(of_input)})
      __builtin_prefetch(own + width + chunk.offset, 0, 2);
    const auto centred = hn::Sub(chunk.load(of_input), level);
    chunk.store(hn::Mul(hn::NegMulAdd(normalized(chunk), slope, centred), scale), of_input);
  });
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {
namespace {

// Each run of rows has sums of its own for the parameters. Their number does not depend on the
// threads, so neither does the result.
constexpr int64_t kMostRuns = 64;
constexpr int64_t kLeastRunRows = 8;
constexpr int64_t kLineFloats = 16;

// The first of each run's sums is at `sums`, and they lie `stride` apart.
void add_up_runs(const float* sums, int64_t runs, int64_t stride, const TensorBase& gradient) {
  if (!gradient.defined()) return;
  const StagedOutput staged(gradient, kFloat);
  float* const total = staged.data<float>();
  parallel_for(0, gradient.numel(), 4 * grain_for(runs), [&](int64_t first, int64_t end) {
    std::copy(sums + first, sums + end, total + first);
    for (int64_t run = 1; run < runs; ++run) {
      for (int64_t i = first; i < end; ++i) total[i] += sums[run * stride + i];
    }
  });
  staged.commit();
}

// Any of the gradients may be undefined.
struct NormGradients {
  const TensorBase& input;
  const TensorBase& weight;
  const TensorBase& bias;
};

// `rows` comes with its width and statistics.
void differentiate(NormedRows rows, const TensorBase& grad, const TensorBase& input,
                   const TensorBase& weight, const NormGradients& gradients) {
  if (rows.width == 0) return;
  const StagedInput g(grad, kFloat), x(input, kFloat), weights(weight, kFloat);
  const StagedOutput of_input(gradients.input, kFloat);
  const Scratch<float> ones(weight.defined() ? 0 : rows.width);
  std::fill(ones.begin(), ones.end(), 1.0f);
  rows.count = input.numel() / rows.width;
  rows.grad = g.data<float>();
  rows.input = x.data<float>();
  rows.weight = weight.defined() ? weights.data<float>() : ones.data();
  rows.of_input = of_input.data<float>();

  const int64_t runs = std::clamp<int64_t>(
      rows.count / std::max(grain_for(rows.width), kLeastRunRows), 1, kMostRuns);
  const int64_t pitch = (rows.width + kLineFloats - 1) / kLineFloats * kLineFloats;
  const Scratch<float> sums(runs * 2 * pitch);
  const auto differentiate_row = RUSH_FOR_THIS_CPU(differentiate_row);
  parallel_tasks(runs, [&](int64_t run) {
    float* const own = &sums[run * 2 * pitch];
    std::fill_n(own, 2 * pitch, 0.0f);
    for (int64_t row = rows.count * run / runs; row < rows.count * (run + 1) / runs; ++row)
      differentiate_row(rows, row, own, own + pitch);
  });
  of_input.commit();
  add_up_runs(sums.data(), runs, 2 * pitch, gradients.weight);
  add_up_runs(sums.data() + pitch, runs, 2 * pitch, gradients.bias);
}

void layer_norm_backward(const TensorBase& grad, const TensorBase& input, IntArrayRef shape,
                         const TensorBase& mean, const TensorBase& rstd, const TensorBase& weight,
                         const TensorBase& /*bias*/, std::array<bool, 3> /*wanted*/,
                         const TensorBase& of_input, const TensorBase& of_weight,
                         const TensorBase& of_bias) {
  const StagedInput means(mean, kFloat), scales(rstd, kFloat);
  differentiate({.width = checked_numel(shape),
                 .means = means.data<float>(),
                 .inverse_deviations = scales.data<float>()},
                grad, input, weight, {of_input, of_weight, of_bias});
}

void rms_norm_backward(const TensorBase& grad, const TensorBase& input, IntArrayRef shape,
                       const TensorBase& weight, std::optional<double> eps,
                       std::array<bool, 2> /*wanted*/, const TensorBase& of_input,
                       const TensorBase& of_weight) {
  differentiate({.width = checked_numel(shape), .eps = rms_epsilon(input.dtype(), eps)}, grad,
                input, weight, {of_input, of_weight, TensorBase()});
}

template <class... Others>
bool accepts(const TensorBase& grad, Others...) {
  return grad.dtype() != kDouble;
}

}  // namespace

void register_row_norm_backward_kernels() {
  kernels::native_layer_norm_backward.set(kCPU, layer_norm_backward, accepts);
  kernels::_rms_norm_backward.set(kCPU, rms_norm_backward, accepts);
}

}  // namespace rush::cpu
#endif
