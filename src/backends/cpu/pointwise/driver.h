#pragma once

// Runs a pointwise function over tensors of any strides and dtypes. The function's loops see only
// consecutive elements of the type they compute in; everything else is staged through L1.

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include <rushlight/tensor_base.h>

namespace rush::cpu {

/// `out` may be one of the inputs. `constants` are the operator's `Scalar` arguments.
using PointwiseLoop = void (*)(const void* const* inputs, void* out, size_t count,
                               const Scalar* constants);

struct PointwiseTraits {
  /// The loops write bools.
  bool is_predicate = false;
  /// The loops read their first input as bytes of a bool mask.
  bool takes_mask = false;
  /// With half types, a second input of one element keeps float32 precision, as in PyTorch.
  bool keeps_precise_factor = false;
  /// An element takes long enough that small tensors are worth sharing among threads.
  bool is_costly = false;
};

struct ComplexLoops {
  PointwiseLoop complex64;
  PointwiseLoop complex128;
};

/// One loop per compute type, null where the function has none. Half types compute in float32,
/// int8 and int16 in int32, and bool in uint8, whose loop must then give only 0 and 1. Float8
/// computes in float32, and the wide unsigned types in int64, where the largest uint64s are
/// negative: that suits only a function that does not order its operands.
struct PointwiseFunction {
  PointwiseTraits traits;
  PointwiseLoop float32 = nullptr;
  PointwiseLoop float64 = nullptr;
  PointwiseLoop int64 = nullptr;
  PointwiseLoop int32 = nullptr;
  PointwiseLoop uint8 = nullptr;
  const ComplexLoops* complex = nullptr;
};

struct PointwiseCall {
  /// They broadcast to `out`.
  std::initializer_list<const TensorBase*> inputs;
  const TensorBase& out;
  std::initializer_list<Scalar> constants;
  /// What the inputs are converted to first: usually the dtype of `out`.
  ScalarType dtype;
};

void run_pointwise(const PointwiseFunction& function, const PointwiseCall& call);

}  // namespace rush::cpu
