// With y the result and g its gradient, softmax gives y (g - sum(g y)), and its logarithm gives
// g - e^y sum(g).

#include <algorithm>

#include <rushlight/parallel.h>

#include "backends/cpu/staged.h"
#include "kernels/_log_softmax_backward_data.h"
#include "kernels/_softmax_backward_data.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/softmax_backward.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/long_row-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

// Columns that are summed together: four cache lines of each row.
constexpr int64_t kStripWidth = 64;

// Contiguous elements of sizes [outer, size, inner], from some line or strip of them on.
template <bool kLog>
struct Lines {
  using Vector = hn::Vec<hn::ScalableTag<float>>;

  const float* grad;
  const float* output;
  float* result;

  Lines operator+(int64_t offset) const {
    return {grad + offset, output + offset, result + offset};
  }

  template <class Chunk>
  HWY_INLINE Vector add_term(Vector sum, Chunk chunk) const {
    return kLog ? hn::Add(chunk.load(grad), sum)
                : hn::MulAdd(chunk.load(grad), chunk.load(output), sum);
  }

  template <class Chunk>
  HWY_INLINE void finish(Vector sum, Chunk chunk) const {
    const hn::ScalableTag<float> d;
    const Vector g = chunk.load(grad);
    const Vector y = chunk.load(output);
    chunk.store(kLog ? hn::NegMulAdd(fast_exp(d, y), sum, g) : hn::Mul(y, hn::Sub(g, sum)), result);
  }
};

template <bool kLog>
HWY_FLATTEN void differentiate_row(Lines<kLog> row, int64_t size) {
  const double total = sum_long_row<float>(
      size, [&](auto sum, auto chunk) HWY_ATTR { return row.add_term(sum, chunk); });
  const auto sum = hn::Set(hn::ScalableTag<float>(), static_cast<float>(total));
  for_each_chunk<float>(0, size, [&](auto chunk) HWY_ATTR { row.finish(sum, chunk); });
}

template <bool kLog>
HWY_FLATTEN void differentiate_strip(Lines<kLog> strip, int64_t size, int64_t stride,
                                     int64_t width) {
  const hn::ScalableTag<float> d;
  HWY_ALIGN float sums[kStripWidth] = {};
  for (int64_t row = 0; row < size; ++row) {
    for_each_chunk<float>(0, width, [&, line = strip + row * stride](auto chunk) HWY_ATTR {
      hn::Store(line.add_term(hn::Load(d, sums + chunk.offset), chunk), d, sums + chunk.offset);
    });
  }
  for (int64_t row = 0; row < size; ++row) {
    for_each_chunk<float>(0, width, [&, line = strip + row * stride](auto chunk) HWY_ATTR {
      line.finish(hn::Load(d, sums + chunk.offset), chunk);
    });
  }
}

template <bool kLog>
void differentiate_softmax(const TensorBase& grad, const TensorBase& output, int64_t dim,
                           ScalarType /*input_dtype*/, const TensorBase& result) {
  if (result.numel() == 0) return;
  const int64_t size = result.dim() == 0 ? 1 : result.size(dim);
  const int64_t inner = size == 1 ? 1 : result.stride(dim);
  const int64_t strips = (inner + kStripWidth - 1) / kStripWidth;
  const StagedInput g(grad, kFloat), y(output, kFloat);
  const StagedOutput staged(result, kFloat);
  const Lines<kLog> all{g.data<float>(), y.data<float>(), staged.data<float>()};
  parallel_for(0, result.numel() / (size * inner) * strips,
               grain_for(size * std::min(inner, kStripWidth)),
               [&](int64_t first, int64_t end) HWY_ATTR {
                 for (int64_t item = first; item < end; ++item) {
                   if (inner == 1) {
                     differentiate_row(all + item * size, size);
                   } else {
                     const int64_t column = item % strips * kStripWidth;
                     differentiate_strip(all + (item / strips * size * inner + column), size, inner,
                                         std::min(kStripWidth, inner - column));
                   }
                 }
               });
  staged.commit();
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void register_softmax_backward_kernels() {
  const auto accepts = [](const TensorBase& grad, const TensorBase& /*output*/, int64_t /*dim*/,
                          ScalarType /*input_dtype*/) { return grad.dtype() != kDouble; };
  kernels::_softmax_backward_data.set(kCPU, RUSH_FOR_THIS_CPU(differentiate_softmax<false>),
                                      accepts);
  kernels::_log_softmax_backward_data.set(kCPU, RUSH_FOR_THIS_CPU(differentiate_softmax<true>),
                                          accepts);
}

}  // namespace rush::cpu
#endif
