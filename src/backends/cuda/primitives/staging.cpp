#include "backends/cuda/primitives/staging.h"

#include "backends/cuda/copy/copy.h"
#include "core/make_tensor.h"
#include "core/visit_dtype.h"

namespace rush::cuda_backend {
namespace {

TensorBase room_for(const TensorBase& tensor, ScalarType dtype, MemoryFormat format) {
  if (!tensor.defined() || (tensor.dtype() == dtype && tensor.is_contiguous(format))) return tensor;
  return allocate_tensor(TensorSpec::in_format(tensor.sizes(), dtype, format), tensor.device());
}

}  // namespace

StagedInput::StagedInput(const TensorBase& tensor, MemoryFormat format)
    : StagedInput(tensor, tensor.defined() ? tensor.dtype() : kFloat, format) {}

StagedInput::StagedInput(const TensorBase& tensor, ScalarType dtype, MemoryFormat format)
    : staged_(room_for(tensor, dtype, format)) {
  if (!staged_.is_same(tensor)) copy_elements(tensor, staged_);
}

StagedInput StagedInput::computed_in(const TensorBase& tensor, ScalarType compute) {
  const bool suits = tensor.defined() && compute_dtype(tensor.dtype()) == compute;
  return {tensor, suits ? tensor.dtype() : compute};
}

StagedOutput::StagedOutput(const TensorBase& result, ScalarType dtype)
    : result_(result), staged_(room_for(result, dtype, MemoryFormat::Contiguous)) {}

void StagedOutput::commit() const {
  if (!staged_.is_same(result_)) copy_elements(staged_, result_);
}

TensorBase cast_to(const TensorBase& tensor, ScalarType dtype) {
  return tensor.dtype() == dtype ? tensor : contiguous_as(tensor, dtype);
}

TensorBase as_operand_of(const TensorBase& tensor, ScalarType dtype) {
  const bool wraps = isIntegralType(tensor.dtype(), true) && isIntegralType(dtype, false);
  return wraps || compute_dtype(tensor.dtype()) == dtype ? tensor : cast_to(tensor, dtype);
}

}  // namespace rush::cuda_backend
