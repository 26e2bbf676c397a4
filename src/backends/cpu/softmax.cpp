#include <algorithm>
#include <cmath>
#include <limits>

#include <rushlight/parallel.h>

#include "backends/cpu/staged.h"
#include "core/visit_dtype.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_log_softmax.h"
#include "kernels/_safe_softmax.h"
#include "kernels/_softmax.h"

#ifndef RUSH_BACKENDS_CPU_SOFTMAX_TYPES_
#define RUSH_BACKENDS_CPU_SOFTMAX_TYPES_
namespace rush::cpu {
namespace {

enum class SoftmaxKind { Plain, Log, Safe };

// Contiguous elements of sizes [outer, size, inner], to be normalised along the middle.
struct SoftmaxProblem {
  const void* input;
  void* output;
  int64_t outer;
  int64_t size;
  int64_t inner;
  SoftmaxKind kind;
  // Along the last dimension, PyTorch keeps a row's sum and its logarithm in the result's dtype.
  ScalarType log_dtype;
};

}  // namespace
}  // namespace rush::cpu
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/softmax.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/float_or_double.h"
#include "backends/cpu/long_row-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

// Columns that are normalised together: four cache lines of each row.
constexpr int64_t kStripWidth = 64;
// An exponential takes several times as long as the light work that `grain_for` expects.
constexpr int64_t kCostPerElement = 2;

template <class T>
constexpr T kMinusInfinity = -std::numeric_limits<T>::infinity();

// The safe softmax shifts a row of -inf by nothing, so that its exponentials are zeros.
template <class T>
T shift_for(T maximum, SoftmaxKind kind) {
  return kind == SoftmaxKind::Safe && maximum == kMinusInfinity<T> ? 0 : maximum;
}

// What the last pass subtracts, for the logarithm, or else multiplies by.
template <class T>
T normalizer_for(T sum, SoftmaxKind kind) {
  if (kind == SoftmaxKind::Log) return std::log(sum);
  return sum == 0 ? 0 : 1 / sum;
}

// A sum that float16 cannot hold stays as it is.
template <class Narrow>
float narrow_log(float sum) {
  const float rounded = Narrow(sum);
  return Narrow(std::log(std::isinf(rounded) ? sum : rounded));
}

template <class T>
T row_normalizer(T sum, const SoftmaxProblem& problem) {
  if (problem.log_dtype == kHalf) return narrow_log<Half>(static_cast<float>(sum));
  if (problem.log_dtype == kBFloat16) return narrow_log<BFloat16>(static_cast<float>(sum));
  return normalizer_for(sum, problem.kind);
}

template <class T>
HWY_FLATTEN void softmax_row(const SoftmaxProblem& problem, int64_t row) {
  const hn::ScalableTag<T> d;
  const int64_t size = problem.size;
  const SoftmaxKind kind = problem.kind;
  const T* input = static_cast<const T*>(problem.input) + row * size;
  T* output = static_cast<T*>(problem.output) + row * size;
  const auto shift = hn::Set(d, shift_for(row_maximum(input, size), kind));
  double sum = 0;
  for (int64_t first = 0; first < size; first += kRowPiece) {
    auto sums = hn::Zero(d);
    for_each_chunk<T>(first, std::min(first + kRowPiece, size), [&](auto chunk) HWY_ATTR {
      const auto term = exp_nonpositive(d, hn::Sub(chunk.load(input), shift));
      chunk.store(term, output);
      sums = hn::Add(sums, chunk.padded(term, hn::Zero(d)));
    });
    sum += hn::GetLane(hn::SumOfLanes(d, sums));
  }
  const auto normalizer = hn::Set(d, row_normalizer(static_cast<T>(sum), problem));
  for_each_chunk<T>(0, size, [&](auto chunk) HWY_ATTR {
    chunk.store(kind == SoftmaxKind::Log ? hn::Sub(hn::Sub(chunk.load(input), shift), normalizer)
                                         : hn::Mul(chunk.load(output), normalizer),
                output);
  });
}

// Normalises each of `width` neighbouring columns, one to a lane.
template <class T>
HWY_FLATTEN void softmax_strip(const SoftmaxProblem& problem, int64_t offset, int64_t width) {
  const hn::ScalableTag<T> d;
  const int64_t size = problem.size;
  const int64_t stride = problem.inner;
  const SoftmaxKind kind = problem.kind;
  const auto for_each_row = [&](const auto& body) HWY_ATTR {
    const T* input = static_cast<const T*>(problem.input) + offset;
    T* output = static_cast<T*>(problem.output) + offset;
    for (int64_t row = 0; row < size; ++row) {
      for_each_chunk<T>(0, width, [&](auto chunk) HWY_ATTR {
        body(chunk, input + row * stride, output + row * stride);
      });
    }
  };
  HWY_ALIGN T shifts[kStripWidth];
  HWY_ALIGN T sums[kStripWidth] = {};
  HWY_ALIGN T lost[kStripWidth] = {};
  std::fill_n(shifts, kStripWidth, kMinusInfinity<T>);

  for_each_row([&](auto chunk, const T* input, T*) HWY_ATTR {
    T* const largest = shifts + chunk.offset;
    hn::Store(hn::Max(hn::Load(d, largest), chunk.load(input)), d, largest);
  });
  for (T& shift : shifts) shift = shift_for(shift, kind);

  // Kahan's summation, since all the terms of a column go through one lane.
  for_each_row([&](auto chunk, const T* input, T* output) HWY_ATTR {
    const int64_t i = chunk.offset;
    const auto term = exp_nonpositive(d, hn::Sub(chunk.load(input), hn::Load(d, shifts + i)));
    chunk.store(term, output);
    const auto addend = hn::Add(term, hn::Load(d, lost + i));
    const auto before = hn::Load(d, sums + i);
    const auto after = hn::Add(before, addend);
    hn::Store(hn::Sub(addend, hn::Sub(after, before)), d, lost + i);
    hn::Store(after, d, sums + i);
  });
  for (int64_t i = 0; i < width; ++i) sums[i] = normalizer_for(sums[i], kind);

  for_each_row([&](auto chunk, const T* input, T* output) HWY_ATTR {
    const auto shift = hn::Load(d, shifts + chunk.offset);
    const auto normalizer = hn::Load(d, sums + chunk.offset);
    chunk.store(kind == SoftmaxKind::Log ? hn::Sub(hn::Sub(chunk.load(input), shift), normalizer)
                                         : hn::Mul(chunk.load(output), normalizer),
                output);
  });
}

template <class T>
void softmax(const SoftmaxProblem& problem) {
  const int64_t size = problem.size;
  const int64_t inner = problem.inner;
  const int64_t strips = (inner + kStripWidth - 1) / kStripWidth;
  const int64_t grain = grain_for(kCostPerElement * size * std::min(inner, kStripWidth));
  parallel_for(0, problem.outer * strips, grain, [&](int64_t first, int64_t end) HWY_ATTR {
    for (int64_t item = first; item < end; ++item) {
      if (inner == 1) {
        softmax_row<T>(problem, item);
      } else {
        const int64_t column = item % strips * kStripWidth;
        softmax_strip<T>(problem, item / strips * size * inner + column,
                         std::min(kStripWidth, inner - column));
      }
    }
  });
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {
namespace {

void run_softmax(const TensorBase& self, int64_t dim, SoftmaxKind kind, const TensorBase& result) {
  if (result.numel() == 0) return;
  const int64_t size = self.dim() == 0 ? 1 : self.size(dim);
  const int64_t inner = self.dim() == 0 || size == 1 ? 1 : result.stride(dim);
  const ScalarType dtype = compute_dtype(result.dtype());
  const bool logs_rows = kind == SoftmaxKind::Log && (dim == -1 || dim == self.dim() - 1);
  const StagedInput input(self, dtype);
  const StagedOutput output(result, dtype);
  RUSH_FOR_FLOAT_OR_DOUBLE(softmax, dtype)({.input = input.data<void>(),
                                            .output = output.data<void>(),
                                            .outer = result.numel() / (size * inner),
                                            .size = size,
                                            .inner = inner,
                                            .kind = kind,
                                            .log_dtype = logs_rows ? result.dtype() : dtype});
  output.commit();
}

template <SoftmaxKind kKind, class DtypeOption>
void softmax_kernel(const TensorBase& self, int64_t dim, DtypeOption, const TensorBase& result) {
  run_softmax(self, dim, kKind, result);
}

}  // namespace

void register_softmax_kernels() {
  kernels::_softmax.set(kCPU, softmax_kernel<SoftmaxKind::Plain>);
  kernels::_log_softmax.set(kCPU, softmax_kernel<SoftmaxKind::Log>);
  kernels::_safe_softmax.set(kCPU, softmax_kernel<SoftmaxKind::Safe>);
  // The logarithm reads its input again after it has stored the exponentials.
  declare_freedoms(kernels::_softmax, kCPU, {.may_overwrite = "self"});
  declare_freedoms(kernels::_safe_softmax, kCPU, {.may_overwrite = "self"});
}

}  // namespace rush::cpu
#endif
