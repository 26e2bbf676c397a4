#include "backends/cuda/optimizer/updates.h"
#include "ops/optimizer/update_kernels.h"

namespace rush::cuda_backend {
namespace {

void update(const UpdateSettings& settings, std::initializer_list<const TensorBase*> tensors) {
  const TensorBase& parameter = **tensors.begin();
  // All are dense and in one order, so they are one row.
  StridedLayout layout{.sizes = {parameter.numel()}};
  WalkOperand operands[Walk::kMaxOperands];
  for (const TensorBase* tensor : tensors) {
    if (tensor->defined()) operands[layout.operand_count] = {tensor->data_ptr(), tensor->dtype()};
    layout.strides[layout.operand_count++] = {1};
  }
  for_each_walk(layout, {&operands[0], tensors.size()},
                parameter.dtype() == kDouble ? Packing::Never : Packing::WherePossible,
                [&](const Walk& walk) { update_elements(walk, settings); });
}

}  // namespace

void register_optimizer_kernels() { UpdateKernels<update>::set(kCUDA); }

}  // namespace rush::cuda_backend
