#include "backends/cpu/normalization/row_norm.h"

#include <rushlight/parallel.h>

#include "backends/cpu/staged.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/normalization/row_norm.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/float_or_double.h"
#include "backends/cpu/normalization/moments-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

// A row's statistics end in a long chain of dependent steps. Taking them for several rows before
// any is used lets the chains overlap, and this many elements are still in L1 afterwards.
constexpr int64_t kBatchElements = 4096;
constexpr int64_t kMostBatchRows = 16;

// It fetches the row that lies `ahead` elements on, as the statistics would else wait for memory.
template <class T>
HWY_INLINE void write_row(const RowNorm& norm, int64_t row, double mean, double inverse_deviation,
                          int64_t ahead) {
  const hn::ScalableTag<T> d;
  const T* input = static_cast<const T*>(norm.input) + row * norm.width;
  const T* weight = static_cast<const T*>(norm.weight);
  const T* bias = static_cast<const T*>(norm.bias);
  T* output = static_cast<T*>(norm.output) + row * norm.width;
  // The mean is subtracted in two parts, since rounding a large one loses much of the deviation.
  const T rounded_mean = static_cast<T>(mean);
  const auto centre = hn::Set(d, rounded_mean);
  const auto scale = hn::Set(d, static_cast<T>(inverse_deviation));
  const auto rest = hn::Set(d, static_cast<T>((rounded_mean - mean) * inverse_deviation));
  for_each_chunk<T>(0, norm.width, [&](auto chunk) HWY_ATTR {
    __builtin_prefetch(input + ahead + chunk.offset, 0, 2);
    auto y = hn::MulAdd(hn::Sub(chunk.load(input), centre), scale, rest);
    if (weight != nullptr) y = hn::Mul(y, chunk.load(weight));
    if (bias != nullptr) y = hn::Add(y, chunk.load(bias));
    chunk.store(y, output);
  });
}

template <class T>
HWY_FLATTEN void normalize_batch(const RowNorm& norm, int64_t first, int64_t count) {
  double means[kMostBatchRows];
  double inverse_deviations[kMostBatchRows];
  for (int64_t i = 0; i < count; ++i) {
    const T* row = static_cast<const T*>(norm.input) + (first + i) * norm.width;
    const Moments moments =
        norm.means != nullptr ? row_moments(row, norm.width) : uncentred_moments(row, norm.width);
    means[i] = moments.mean;
    inverse_deviations[i] = moments.inverse_deviation(norm.eps);
  }
  for (int64_t i = 0; i < count; ++i) {
    const int64_t ahead = first + i + count < norm.rows ? count * norm.width : 0;
    write_row<T>(norm, first + i, means[i], inverse_deviations[i], ahead);
    if (norm.means == nullptr) continue;
    static_cast<T*>(norm.means)[first + i] = static_cast<T>(means[i]);
    static_cast<T*>(norm.inverse_deviations)[first + i] = static_cast<T>(inverse_deviations[i]);
  }
}

template <class T>
void normalize_rows_as(const RowNorm& norm) {
  const int64_t batch = std::clamp<int64_t>(kBatchElements / (norm.width + 1), 1, kMostBatchRows);
  parallel_for(0, norm.rows, grain_for(norm.width), [&](int64_t first, int64_t end) HWY_ATTR {
    for (; first < end; first += batch)
      normalize_batch<T>(norm, first, std::min(batch, end - first));
  });
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void normalize_rows(const RowNorm& norm) {
  RUSH_FOR_FLOAT_OR_DOUBLE(normalize_rows_as, norm.dtype)(norm);
}

}  // namespace rush::cpu
#endif
