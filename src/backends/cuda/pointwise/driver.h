#pragma once

// Runs a formula over tensors of any strides and dtypes. A 0-d CPU tensor is passed by value.

#include <initializer_list>
#include <string_view>

#include <rushlight/tensor_base.h>

#include "backends/cuda/pointwise/formula_launch.h"

namespace rush::cuda_backend {

struct PointwiseTraits {
  bool is_predicate = false;
  bool takes_mask = false;
  bool keeps_precise_factor = false;
};

/// A formula, for one type to compute in.
struct FormulaKernel {
  /// Null if the formula does not serve that type.
  void (*launch)(const Walk&, const FormulaCall&) = nullptr;
  int formula = 0;
  Packing packing = Packing::Never;
  /// The message for operands that it refuses, if there are any.
  const char* refusal = nullptr;
};

struct PointwiseFunction {
  /// Whether a call with inputs of `dtype` can report a fault.
  bool may_refuse(ScalarType dtype) const;

  /// The formula's type, as in "rush::formulas::Add".
  std::string_view name;
  /// Whether its header compiles without the standard library.
  bool is_fusable = false;
  PointwiseTraits traits;
  FormulaKernel float32;
  FormulaKernel float64;
  FormulaKernel int64;
  FormulaKernel complex128;
};

struct PointwiseCall {
  /// They broadcast to `out`, which may be one of them.
  std::initializer_list<const TensorBase*> inputs;
  const TensorBase& out;
  std::initializer_list<Scalar> constants;
  /// What the inputs are converted to first: usually the dtype of `out`.
  ScalarType dtype;
};

void run_pointwise(const PointwiseFunction& function, const PointwiseCall& call);

/// Integers and bools compute in int64, and complex numbers in complex128. Narrower floats compute
/// in float32 if the formula is written for that.
ScalarType compute_dtype_of(const PointwiseFunction& function, ScalarType dtype);

/// What an input is converted to on its way to the compute type, which may round it.
ScalarType promoted_dtype_of(const PointwiseFunction& function, const PointwiseCall& call,
                             size_t input);

/// Learns which formula a kernel chooses for its arguments. While this thread has one, the driver
/// hands it the calls and launches nothing.
class PointwiseListener {
 public:
  virtual void hear(const PointwiseFunction& function, const PointwiseCall& call) = 0;

 protected:
  ~PointwiseListener() = default;
};

inline constinit thread_local PointwiseListener* pointwise_listener = nullptr;

}  // namespace rush::cuda_backend
