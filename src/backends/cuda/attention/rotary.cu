// The formula of "ops/attention/rotary.cpp" in one pass, for float32.

#include "backends/cuda/device/offset_map.h"
#include "backends/cuda/runtime/launch.h"
#include "kernels/_rotate.h"
#include "ops/attention/rotary_pairs.h"

namespace rush::cuda_backend {
namespace {

enum Operand { kResult, kInput, kCos, kSin, kOperands };

struct Rotation {
  float* data[kOperands];
  RotaryPairs pairs[kOperands];
  OffsetMap<kOperands> rows;
  // A row has a task for each pair, and then one for each feature that is only copied.
  Divisor<int64_t> tasks_per_row;
  int64_t tasks;
  int64_t pair_count;
  int64_t result_stride;
  int64_t input_stride;
};

__global__ void turn_pairs(const Rotation rotation) {
  for (int64_t index = blockIdx.x * blockDim.x + threadIdx.x; index < rotation.tasks;
       index += gridDim.x * blockDim.x) {
    const auto division = rotation.tasks_per_row.divide(index);
    const auto offsets = rotation.rows(division.quotient);
    const int64_t task = division.remainder;
    const auto row_of = [&](Operand operand) { return rotation.data[operand] + offsets[operand]; };
    if (task >= rotation.pair_count) {
      const int64_t feature = task + rotation.pair_count;
      row_of(kResult)[feature * rotation.result_stride] =
          row_of(kInput)[feature * rotation.input_stride];
      continue;
    }
    const auto member = [&](Operand operand, int which) -> float& {
      const RotaryPairs& pairs = rotation.pairs[operand];
      return row_of(operand)[task * pairs.step + which * pairs.gap];
    };
    const float a = member(kInput, 0);
    const float b = member(kInput, 1);
    const float first = a * member(kCos, 0) - b * member(kSin, 0);
    const float second = b * member(kCos, 1) + a * member(kSin, 1);
    member(kResult, 0) = first;
    member(kResult, 1) = second;
  }
}

void rotate(const TensorBase& self, const TensorBase& cos, const TensorBase& sin, int64_t width,
            bool reads_neighbours, bool writes_neighbours, const TensorBase& result) {
  if (result.numel() == 0) return;
  const int64_t tasks_per_row = self.size(-1) - width / 2;
  Rotation rotation{.tasks_per_row = Divisor<int64_t>(tasks_per_row),
                    .tasks = self.numel() / self.size(-1) * tasks_per_row,
                    .pair_count = width / 2,
                    .result_stride = result.stride(-1),
                    .input_stride = self.stride(-1)};
  const TensorBase* const tensors[kOperands] = {&result, &self, &cos, &sin};
  DimVector strides[kOperands];
  for (int i = 0; i < kOperands; ++i) {
    const TensorBase& tensor = *tensors[i];
    rotation.data[i] = static_cast<float*>(tensor.data_ptr());
    rotation.pairs[i] =
        RotaryPairs::in(tensor, width, i == kInput ? reads_neighbours : writes_neighbours);
    strides[i] = broadcast_strides(tensor.sizes(), tensor.strides(), self.dim());
    strides[i].resize(self.dim() - 1);
  }
  rotation.rows = OffsetMap<kOperands>(
      merge_dims(self.sizes().slice(0, self.dim() - 1),
                 {strides[kResult], strides[kInput], strides[kCos], strides[kSin]}));
  launch(turn_pairs, grid_stride_geometry(rotation.tasks), rotation);
}

bool accepts(const TensorBase& self, const TensorBase& /*cos*/, const TensorBase& /*sin*/,
             int64_t /*width*/, bool /*reads_neighbours*/, bool /*writes_neighbours*/) {
  return self.dtype() == kFloat;
}

}  // namespace

void register_rotary_kernels() { kernels::_rotate.set(kCUDA, rotate, accepts); }

}  // namespace rush::cuda_backend
