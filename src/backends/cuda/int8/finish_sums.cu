#include "backends/cuda/device/divisor.h"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/int8/finish_sums.h"
#include "backends/cuda/products/activate.cuh"
#include "backends/cuda/runtime/launch.h"

namespace rush::cuda_backend {
namespace {

// The three sums may nearly cancel, and float64 holds each of them exactly.
__device__ double sum_at(const LevelSums& sums, int64_t index) {
  if (sums.dtype == kInt) return static_cast<const int32_t*>(sums.data)[index];
  return static_cast<const float*>(sums.data)[index];
}

__device__ float residual_at(const LevelEpilogue& epilogue, int64_t index) {
  if (epilogue.residual_dtype == kFloat) return static_cast<const float*>(epilogue.residual)[index];
  const int level = epilogue.residual_dtype == kChar
                        ? static_cast<const int8_t*>(epilogue.residual)[index]
                        : static_cast<const uint8_t*>(epilogue.residual)[index];
  return static_cast<float>(level - epilogue.residual_levels.zero_point) *
         epilogue.residual_levels.scale;
}

__device__ uint8_t to_byte(float value, const int8_levels::Levels& levels) {
  const float level = rintf(value * levels.inverse) + static_cast<float>(levels.zero_point);
  const float clamped =
      fminf(fmaxf(level, static_cast<float>(levels.min)), static_cast<float>(levels.max));
  return static_cast<uint8_t>(static_cast<int>(clamped));
}

__global__ void finish_elements(LevelSums sums, PackedWeight weight, LevelEpilogue epilogue,
                                Divisor<int64_t> outputs, Divisor<int64_t> rows_per_levels) {
  for (const int64_t index : ThreadItems(sums.rows * weight.outputs)) {
    const auto [row, column] = outputs.divide(index);
    const SignedLevels input = sums.levels[rows_per_levels.quotient(row)];
    double sum = sum_at(sums, row * weight.rows + column) -
                 static_cast<double>(input.zero_point) * weight.sums[column];
    if (weight.form == WeightForm::WithZeroPoints)
      sum -= weight.zero_points[column] * sum_at(sums, row * weight.rows + weight.outputs);
    if (epilogue.dtype == kInt) {
      static_cast<int32_t*>(epilogue.out)[index] = static_cast<int32_t>(sum);
      continue;
    }
    float value = static_cast<float>(sum) * (input.scale * weight.scales[column]);
    if (epilogue.bias != nullptr) value += epilogue.bias[column];
    if (epilogue.residual != nullptr) value += residual_at(epilogue, index);
    value = activate(epilogue.activator, value);
    if (epilogue.dtype == kFloat) {
      static_cast<float*>(epilogue.out)[index] = value;
    } else {
      static_cast<uint8_t*>(epilogue.out)[index] = to_byte(value, epilogue.result_levels);
    }
  }
}

}  // namespace

void finish_sums(const LevelSums& sums, const PackedWeight& weight, const LevelEpilogue& epilogue) {
  launch(finish_elements, grid_stride_geometry(sums.rows * weight.outputs), sums, weight, epilogue,
         Divisor<int64_t>(weight.outputs), Divisor<int64_t>(sums.rows_per_levels));
}

}  // namespace rush::cuda_backend
