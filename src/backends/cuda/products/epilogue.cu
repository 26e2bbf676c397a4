#include "backends/cuda/device/divisor.h"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/device/memory.cuh"
#include "backends/cuda/device/visit.h"
#include "backends/cuda/products/activate.cuh"
#include "backends/cuda/products/epilogue.h"
#include "backends/cuda/runtime/launch.h"

namespace rush::cuda_backend {
namespace {

template <class T, int kCount>
__global__ void finish_packs(Epilogue epilogue, Divisor<int64_t> packs_per_row,
                             Divisor<int64_t> row_period) {
  T* const values = static_cast<T*>(epilogue.values);
  const T* const bias = static_cast<const T*>(epilogue.bias);
  const T* const residual = static_cast<const T*>(epilogue.residual);
  const int64_t packs = epilogue.rows * packs_per_row.value();
  for (const int64_t index : ThreadItems(packs)) {
    const auto [row, pack] = packs_per_row.divide(index);
    const int64_t offset = row * epilogue.row_stride + pack * kCount;
    auto sums = load_pack<kCount>(values + offset);
    const auto add = [&](const T* terms) {
      const auto loaded = load_pack<kCount>(terms);
#pragma unroll
      for (int i = 0; i < kCount; ++i) sums[i] += loaded[i];
    };
    if (bias != nullptr && epilogue.row_period > 0) {
      const Compute<T> term = load(bias + row_period.divide(row).remainder);
#pragma unroll
      for (int i = 0; i < kCount; ++i) sums[i] += term;
    } else if (bias != nullptr) {
      add(bias + pack * kCount);
    }
    if (residual != nullptr) add(residual + offset);
    if constexpr (std::is_same_v<T, float>) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) sums[i] = activate(epilogue.activator, sums[i]);
    }
    store_pack(values + offset, sums);
  }
}

}  // namespace

void apply_epilogue(const Epilogue& epilogue) {
  const bool adds = epilogue.bias != nullptr || epilogue.residual != nullptr;
  if (!adds && epilogue.activator.kind == Activation::None) return;
  if (epilogue.rows == 0 || epilogue.columns == 0) return;
  visit_among<float, Half, BFloat16, double, int64_t>(epilogue.dtype, [&]<class T>() {
    const bool takes_packs = epilogue.columns % kPackSize<T> == 0 &&
                             epilogue.row_stride % kPackSize<T> == 0 &&
                             is_aligned(epilogue.values) && is_aligned(epilogue.residual) &&
                             (epilogue.row_period > 0 || is_aligned(epilogue.bias));
    const int64_t per_row = epilogue.columns / (takes_packs ? kPackSize<T> : 1);
    launch(takes_packs ? finish_packs<T, kPackSize<T>> : finish_packs<T, 1>,
           grid_stride_geometry(epilogue.rows * per_row), epilogue, Divisor<int64_t>(per_row),
           Divisor<int64_t>(epilogue.row_period > 0 ? epilogue.row_period : 1));
  });
}

}  // namespace rush::cuda_backend
