#include "backends/cpu/narrow/results.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/narrow/results.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/gemm/activate-inl.h"
#include "backends/cpu/target.h"
#include "backends/cpu/vector_memory-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {

HWY_FLATTEN void finish_sums(const Matrix<const float>& sums, const Results& results) {
  const hn::ScalableTag<float> d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  const Matrix<const float> source = sums;
  const Results target = results;
  with_activation(d, target.finish, [&](const auto& activate) HWY_ATTR {
    for (int64_t column = 0; column < source.columns; column += lanes) {
      const int64_t count = source.columns - column;
      const auto load = [&](const float* row) HWY_ATTR {
        return count >= lanes ? hn::LoadU(d, row + column) : load_partial(d, row + column, count);
      };
      const auto bias = target.finish.bias != nullptr ? load(target.finish.bias) : hn::Zero(d);
      for (int64_t row = 0; row < source.rows; ++row) {
        const int64_t start = row * target.stride;
        auto value = hn::Add(hn::LoadU(d, source.data + row * source.row_stride + column), bias);
        if (target.addend != nullptr) value = hn::Add(value, load(target.addend + start));
        value = activate(value);
        if (count >= lanes) {
          hn::StoreU(value, d, target.out + start + column);
        } else {
          store_partial(value, d, target.out + start + column, count);
        }
      }
    }
  });
}

}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void store_results(const Matrix<const float>& sums, const Results& results) {
  static const auto function = RUSH_FOR_THIS_CPU(finish_sums);
  function(sums, results);
}

}  // namespace rush::cpu
#endif
