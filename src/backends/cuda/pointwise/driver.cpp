#include "backends/cuda/pointwise/driver.h"

#include "backends/cuda/copy/copy.h"
#include "core/make_tensor.h"
#include "core/visit_dtype.h"
#include "ops/pointwise/cast_number.h"

namespace rush::cuda_backend {
namespace {

constexpr size_t kMaxInputs = 3;

const FormulaKernel& kernel_of(const PointwiseFunction& function, ScalarType computed) {
  if (computed == kFloat) return function.float32;
  if (computed == kDouble) return function.float64;
  return computed == kLong ? function.int64 : function.complex128;
}

// Whether a kernel that computes in `computed` reads and writes elements of `dtype`.
bool is_storage_of(ScalarType computed, ScalarType dtype) {
  if (computed == kFloat) return StorageOf<float>::has(dtype);
  if (computed == kDouble) return StorageOf<double>::has(dtype);
  if (computed == kLong) return StorageOf<int64_t>::has(dtype);
  return StorageOf<ComplexDouble>::has(dtype);
}

// Whether the kernel can read an input as it is, and get what promotion would give.
bool reads_directly(ScalarType input, ScalarType promoted, ScalarType computed) {
  if (!is_storage_of(computed, input)) return false;
  if (input == promoted || input == kBool || promoted == computed) return true;
  return is_storage_of(computed, promoted) && promoteTypes(input, promoted) == promoted;
}

class PointwiseRun {
 public:
  PointwiseRun(const PointwiseFunction& function, const PointwiseCall& call)
      : function_(function),
        call_(call),
        computed_(compute_dtype_of(function, call.dtype)),
        kernel_(kernel_of(function, computed_)) {
    if (kernel_.launch == nullptr) fail_unsupported_dtype(call.dtype);
  }

  void run() {
    if (call_.out.numel() == 0) return;
    formula_.formula = kernel_.formula;
    if (kernel_.refusal != nullptr)
      formula_.refusal = fault_sink(FaultKind::Error, kernel_.refusal);
    const size_t inputs = call_.inputs.size();
    set_output();
    for (size_t i = 0; i < inputs; ++i) set_input(i);
    for (size_t i = 0; i < call_.constants.size(); ++i) {
      formula_.values[inputs + i] = cast_constant(call_.constants.begin()[i], call_.dtype);
    }
    const StridedLayout layout =
        layout_of(call_.out.sizes(), {&tensors_[0], inputs + 1}, DimOrder::Memory);
    for_each_walk(layout, {&operands_[0], inputs + 1}, kernel_.packing,
                  [this](const Walk& walk) { kernel_.launch(walk, formula_); });
    if (staged_[0].defined()) copy_elements(staged_[0], call_.out);
  }

 private:
  void set_operand(size_t index, const TensorBase& given) {
    const TensorBase& tensor = staged_[index].defined() ? staged_[index] : given;
    tensors_[index] = &tensor;
    operands_[index] = {tensor.data_ptr(), tensor.dtype()};
  }

  void set_output() {
    const TensorBase& out = call_.out;
    if (!is_storage_of(computed_, out.dtype())) {
      staged_[0] = allocate_tensor(TensorSpec::contiguous(out.sizes(), computed_), out.device());
    }
    set_operand(0, out);
  }

  void set_input(size_t i) {
    const TensorBase& input = *call_.inputs.begin()[i];
    const ScalarType promoted = promoted_dtype_of(function_, call_, i);
    if (input.is_cpu()) {
      tensors_[i + 1] = &input;
      formula_.values[i] = cast_number(read_scalar(input), promoted);
      return;
    }
    // A bool is read as a byte that may have any value.
    const bool is_byte_mask = promoted == kBool && input.dtype() == kByte;
    if (!is_byte_mask && !reads_directly(input.dtype(), promoted, computed_)) {
      TensorBase& staged = staged_[i + 1];
      staged = input.dtype() == promoted ? input : contiguous_as(input, promoted);
      if (!is_storage_of(computed_, promoted)) staged = contiguous_as(staged, computed_);
    }
    set_operand(i + 1, input);
    if (is_byte_mask) operands_[i + 1].dtype = kBool;
  }

  const PointwiseFunction& function_;
  const PointwiseCall& call_;
  ScalarType computed_;
  const FormulaKernel& kernel_;
  FormulaCall formula_;
  // Of the output and then the inputs. Those of a dtype that the kernel lacks are staged.
  TensorBase staged_[kMaxInputs + 1];
  const TensorBase* tensors_[kMaxInputs + 1] = {};
  WalkOperand operands_[kMaxInputs + 1];
};

}  // namespace

bool PointwiseFunction::may_refuse(ScalarType dtype) const {
  return kernel_of(*this, compute_dtype_of(*this, dtype)).refusal != nullptr;
}

ScalarType compute_dtype_of(const PointwiseFunction& function, ScalarType dtype) {
  if (isComplexType(dtype)) return kComplexDouble;
  if (isIntegralType(dtype, /*include_bool=*/true)) return kLong;
  if (!isFloatingType(dtype)) fail_unsupported_dtype(dtype);
  return dtype == kDouble || function.float32.launch == nullptr ? kDouble : kFloat;
}

ScalarType promoted_dtype_of(const PointwiseFunction& function, const PointwiseCall& call,
                             size_t input) {
  if (input == 0 && function.traits.takes_mask) return kBool;
  const bool is_precise = function.traits.keeps_precise_factor && input == 1 &&
                          call.inputs.begin()[input]->numel() == 1;
  return is_precise ? compute_dtype(call.dtype) : call.dtype;
}

void run_pointwise(const PointwiseFunction& function, const PointwiseCall& call) {
  if (pointwise_listener != nullptr) return pointwise_listener->hear(function, call);
  PointwiseRun(function, call).run();
}

}  // namespace rush::cuda_backend
