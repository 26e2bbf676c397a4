// Weight norm and its backward pass. Each takes a dot product over every slice, and then scales
// the slice. One thread does all of a slice, so no result depends on their number.

#include <algorithm>
#include <cmath>

#include <rushlight/parallel.h>

#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/staged.h"
#include "kernels/_weight_norm_interface.h"
#include "kernels/_weight_norm_interface_backward.h"
#include "ops/normalization/row_norm_terms.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/normalization/weight_norm.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/long_row-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

// Slices of the last dimension are taken together, one to a lane. Wide strips are read in long
// runs.
constexpr int64_t kLineFloats = 16;
constexpr int64_t kStripWidth = 512;

// Some neighbouring slices of contiguous elements that have sizes [outer, size, inner].
struct Slices {
  int64_t outer;
  int64_t size;
  int64_t inner;
  int64_t first = 0;
  int64_t count = 0;

  bool are_columns() const { return inner == 1; }
  int64_t start(int64_t row) const { return (row * size + first) * inner; }

  HWY_FLATTEN void dot(const float* a, const float* b, double* dots) const {
    std::fill_n(dots, count, 0.0);
    for (int64_t row = 0; row < outer; ++row) {
      const float* const x = a + start(row);
      const float* const y = b + start(row);
      if (are_columns()) {
        for (int64_t i = 0; i < count; ++i) dots[i] += static_cast<double>(x[i]) * y[i];
      } else {
        *dots += sum_long_row<float>(inner, [&](auto sum, auto chunk) HWY_ATTR {
          return hn::MulAdd(chunk.load(x), chunk.load(y), sum);
        });
      }
    }
  }

  // Fills the slices of `result` with `value(load, factor)`. There `load(tensor)` gives a vector
  // of elements, and `factor(array)` gives their slices' numbers.
  template <class Value>
  HWY_INLINE void fill(float* result, const Value& value) const {
    const hn::ScalableTag<float> d;
    const bool by_lane = are_columns();
    for (int64_t row = 0; row < outer; ++row) {
      const int64_t at = start(row);
      for_each_chunk<float>(0, count * inner, [&](auto chunk) HWY_ATTR {
        const auto load = [&](const float* tensor) HWY_ATTR { return chunk.load(tensor + at); };
        const auto factor = [&](const float* array) HWY_ATTR {
          return by_lane ? chunk.load(array) : hn::Set(d, *array);
        };
        chunk.store(value(load, factor), result + at);
      });
    }
  }
};

void for_each_slices(const TensorBase& v, int64_t dim, detail::FunctionRef<void(Slices)> body) {
  Slices all{1, weight_norm_slices(v, dim), v.numel()};
  if (all.size > 1) {
    const int64_t axis = wrap_dim(dim, v.dim());
    all.outer = checked_numel(v.sizes().slice(0, axis));
    all.inner = checked_numel(v.sizes().slice(axis + 1));
  }
  const int64_t share = round_up(all.size / get_num_threads(), kLineFloats);
  const int64_t step = all.are_columns() ? std::clamp(share, kLineFloats, kStripWidth) : 1;
  parallel_for(0, divide_up(all.size, step), grain_for(all.outer * all.inner * step),
               [&](int64_t first, int64_t end) {
                 for (int64_t i = first * step; i < end * step; i += step)
                   body({all.outer, all.size, all.inner, i, std::min(step, all.size - i)});
               });
}

void weight_norm(const TensorBase& v, const TensorBase& g, int64_t dim, const TensorBase& weight,
                 const TensorBase& norms) {
  const StagedInput staged_v(v, kFloat), lengths(g, kFloat);
  const StagedOutput staged_weight(weight, kFloat);
  const float* const directions = staged_v.data<float>();
  float* const all_norms = norms.data_ptr<float>();
  for_each_slices(v, dim, [&](Slices slices) HWY_ATTR {
    double squares[kStripWidth];
    float scales[kStripWidth];
    slices.dot(directions, directions, squares);
    for (int64_t i = 0, slice = slices.first; i < slices.count; ++i, ++slice) {
      all_norms[slice] = static_cast<float>(std::sqrt(squares[i]));
      scales[i] = lengths.data<float>()[slice] / all_norms[slice];
    }
    slices.fill(staged_weight.data<float>(), [&](auto load, auto factor) HWY_ATTR {
      return hn::Mul(load(directions), factor(scales));
    });
  });
  staged_weight.commit();
}

void weight_norm_backward(const TensorBase& grad, const TensorBase& v, const TensorBase& g,
                          const TensorBase& norms, int64_t dim, const TensorBase& of_v,
                          const TensorBase& of_g) {
  const StagedInput staged_grad(grad, kFloat), staged_v(v, kFloat);
  const StagedInput lengths(g, kFloat), staged_norms(norms, kFloat);
  const StagedOutput of_directions(of_v, kFloat), of_lengths(of_g, kFloat);
  const float* const upstream = staged_grad.data<float>();
  const float* const directions = staged_v.data<float>();
  for_each_slices(v, dim, [&](Slices slices) HWY_ATTR {
    double dots[kStripWidth];
    float scales[kStripWidth];
    float pulls[kStripWidth];
    slices.dot(upstream, directions, dots);
    for (int64_t i = 0, slice = slices.first; i < slices.count; ++i, ++slice) {
      const double norm = staged_norms.data<float>()[slice];
      const double scale = lengths.data<float>()[slice] / norm;
      of_lengths.data<float>()[slice] = static_cast<float>(dots[i] / norm);
      scales[i] = static_cast<float>(scale);
      pulls[i] = static_cast<float>(scale * dots[i] / (norm * norm));
    }
    slices.fill(of_directions.data<float>(), [&](auto load, auto factor) HWY_ATTR {
      return hn::NegMulAdd(load(directions), factor(pulls),
                           hn::Mul(load(upstream), factor(scales)));
    });
  });
  of_directions.commit();
  of_lengths.commit();
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {
namespace {

// The first two are `v` and `g`, or the gradient of their product and `v`.
template <class... Others>
bool accepts(const TensorBase& first, const TensorBase& second, Others...) {
  return first.dtype() != kDouble && second.dtype() != kDouble;
}

}  // namespace

void register_weight_norm_kernels() {
  kernels::_weight_norm_interface.set(kCPU, RUSH_FOR_THIS_CPU(weight_norm), accepts);
  kernels::_weight_norm_interface_backward.set(kCPU, RUSH_FOR_THIS_CPU(weight_norm_backward),
                                               accepts);
}

}  // namespace rush::cpu
#endif
