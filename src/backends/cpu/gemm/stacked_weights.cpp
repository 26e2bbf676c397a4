#include <algorithm>

#include "backends/cpu/gemm/micro_kernels.h"
#include "backends/cpu/gemm/packing.h"
#include "backends/cpu/scratch.h"
#include "core/check.h"
#include "core/make_tensor.h"
#include "kernels/_pack_stacked_weights.h"

namespace rush::cpu {
namespace {

// Takes weights a few rows at a time, and packs each panel as soon as it is complete.
class StackPacker {
 public:
  StackPacker(int64_t inputs, float* packed)
      : inputs_(inputs),
        width_(micro_kernels<float>().panel_width),
        next_(packed),
        waiting_(checked_numel({width_, inputs})) {}

  void add(const Matrix<const float>& weight) {
    const int64_t leading = waiting_rows_ == 0 ? 0 : std::min(width_ - waiting_rows_, weight.rows);
    const int64_t whole = (weight.rows - leading) / width_ * width_;
    hold(weight.block({0, leading}, {0, inputs_}));
    if (waiting_rows_ == width_) flush();
    pack_rows(weight.block({leading, whole}, {0, inputs_}));
    hold(weight.block({leading + whole, weight.rows - leading - whole}, {0, inputs_}));
  }

  void flush() { pack_rows({waiting_.data(), std::exchange(waiting_rows_, 0), inputs_, inputs_}); }

 private:
  void hold(const Matrix<const float>& rows) {
    if (rows.rows == 0) return;
    copy_to_rows(rows, waiting_.data() + waiting_rows_ * inputs_, inputs_);
    waiting_rows_ += rows.rows;
  }

  void pack_rows(const Matrix<const float>& rows) {
    if (rows.rows == 0) return;
    pack_in_parallel<float>({rows.data, inputs_, rows.rows, rows.column_stride, rows.row_stride},
                            next_);
    next_ += rows.rows * inputs_;
  }

  int64_t inputs_;
  int64_t width_;
  float* next_;
  // The rows of a panel that two weights share.
  Scratch<float> waiting_;
  int64_t waiting_rows_ = 0;
};

TensorBase pack_stacked_weights(ArrayRef<TensorBase> weights) {
  const int64_t inputs = weights[0].size(1);
  int64_t outputs = 0;
  for (const TensorBase& weight : weights) {
    check(!__builtin_add_overflow(outputs, weight.size(0), &outputs), "the weights are too large");
  }
  TensorBase packed = allocate_tensor(
      TensorSpec::contiguous({inputs, packed_size<float>(1, outputs)}, kFloat), kCPU);
  if (packed.numel() == 0) return packed;
  StackPacker packer(inputs, packed.data_ptr<float>());
  for (const TensorBase& weight : weights) {
    if (weight.numel() == 0) continue;
    packer.add(
        {weight.data_ptr<float>(), weight.size(0), inputs, weight.stride(0), weight.stride(1)});
  }
  packer.flush();
  return packed;
}

}  // namespace

void register_stacked_weight_kernels() {
  kernels::_pack_stacked_weights.set(kCPU, pack_stacked_weights);
}

}  // namespace rush::cpu
