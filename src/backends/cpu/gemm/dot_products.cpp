#include "backends/cpu/gemm/dot_products.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/gemm/dot_products.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/target.h"
#include "backends/cpu/vector_memory-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

constexpr int kMany = 4;
// Sums move to double after this many elements, so that long ones stay accurate.
constexpr int64_t kRunLength = 2048;

template <int kFew, class T>
HWY_FLATTEN void add_run(const T* const* few, const T* const* many, Interval run, int64_t lookahead,
                         double (&totals)[2][kMany]) {
  const hn::ScalableTag<T> d;
  const int64_t lanes = hn::Lanes(d);
  hn::Vec<decltype(d)> sums[kFew * kMany];
#pragma GCC unroll 8
  for (auto& sum : sums) sum = hn::Zero(d);
  int64_t k = run.first;
  const auto add = [&](const auto& load) HWY_ATTR {
#pragma GCC unroll 8
    for (int i = 0; i < kFew * kMany; ++i) {
      if (i < kMany) __builtin_prefetch(many[i] + k + lookahead, 0, 2);
      sums[i] = hn::MulAdd(load(few[i / kMany] + k), load(many[i % kMany] + k), sums[i]);
    }
  };
  for (; k + lanes <= run.end(); k += lanes)
    add([&](const T* at) HWY_ATTR { return hn::LoadU(d, at); });
  if (k < run.end()) add([&](const T* at) HWY_ATTR { return load_partial(d, at, run.end() - k); });
#pragma GCC unroll 8
  for (int i = 0; i < kFew * kMany; ++i) {
    totals[i / kMany][i % kMany] += hn::GetLane(hn::SumOfLanes(d, sums[i]));
  }
}

template <class T>
void dot_products(const DotProducts<T>& products) {
  const auto& [few, many, out, scale, out_scale] = products;
  for (int64_t j = 0; j < many.rows; j += kMany) {
    const int64_t many_count = std::min<int64_t>(kMany, many.rows - j);
    const T* many_rows[kMany];
    for (int64_t n = 0; n < kMany; ++n) many_rows[n] = many.at(j + std::min(n, many_count - 1), 0);

    for (int64_t i = 0; i < few.rows; i += 2) {
      const int64_t few_count = std::min<int64_t>(2, few.rows - i);
      const T* const few_rows[] = {few.at(i, 0), few.at(i + few_count - 1, 0)};
      const auto add = few_count == 2 ? add_run<2, T> : add_run<1, T>;
      double totals[2][kMany] = {};
      for (int64_t k = 0; k < few.columns; k += kRunLength) {
        add(few_rows, many_rows, {k, std::min(kRunLength, few.columns - k)},
            kMany * many.row_stride, totals);
      }
      for (int64_t m = 0; m < few_count; ++m) {
        for (int64_t n = 0; n < many_count; ++n) {
          T& result = *out.at(i + m, j + n);
          result = static_cast<T>(scale * totals[m][n] + (out_scale == 0 ? 0 : out_scale * result));
        }
      }
    }
  }
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void compute(const DotProducts<float>& products) {
  RUSH_FOR_THIS_CPU(dot_products<float>)(products);
}
void compute(const DotProducts<double>& products) {
  RUSH_FOR_THIS_CPU(dot_products<double>)(products);
}

}  // namespace rush::cpu
#endif
