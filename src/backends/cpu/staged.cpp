#include "backends/cpu/staged.h"

#include "backends/cpu/copy.h"

namespace rush::cpu {

MemoryFormat format_of(const TensorBase& dense) {
  if (dense.is_contiguous()) return MemoryFormat::Contiguous;
  return dense.dim() == 4 ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d;
}

Staged::Staged(const TensorBase& tensor, ScalarType dtype, MemoryFormat format)
    : tensor_(tensor), dtype_(dtype) {
  if (!tensor.defined()) return;
  if (tensor.dtype() == dtype && tensor.is_contiguous(format)) {
    data_ = tensor.data_ptr();
    return;
  }
  strides_ = dense_strides(tensor.sizes(), format);
  const int64_t bytes = checked_numel({tensor.numel(), static_cast<int64_t>(elementSize(dtype))});
  data_ = copy_.emplace(bytes).data();
}

StagedInput::StagedInput(const TensorBase& tensor, ScalarType dtype, MemoryFormat format)
    : Staged(tensor, dtype, format) {
  if (copy_) copy_elements(tensor, {data_, dtype_, tensor.sizes(), strides_});
}

void StagedOutput::commit() const {
  if (copy_) copy_elements({data_, dtype_, tensor_.sizes(), strides_}, tensor_);
}

}  // namespace rush::cpu
