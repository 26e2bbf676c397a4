#pragma once

// Makes a pointwise kernel out of a function of terms.

#include <tuple>

#include "backends/vulkan/primitives/term.h"
#include "core/type_promotion.h"
#include "core/visit_dtype.h"
#include "ops/pointwise/cast_number.h"

namespace rush::vulkan_backend {

/// Learns what a kernel computes. While this thread has one, pointwise kernels dispatch nothing.
/// A kernel that tells it nothing is not fused.
class PointwiseListener {
 public:
  virtual void hear(const TensorBase& out, const Term& term) = 0;

 protected:
  ~PointwiseListener() = default;
};

inline constinit thread_local PointwiseListener* pointwise_listener = nullptr;

/// How a pointwise kernel ends.
inline void give(const TensorBase& out, const Term& term) {
  if (pointwise_listener != nullptr) return pointwise_listener->hear(out, term);
  assign(out, term);
}

/// An argument of a kernel whose tensors promote to `dtype`.
inline Term operand(const TensorBase& tensor, ScalarType dtype) { return Term(tensor).to(dtype); }
inline Term operand(const Scalar& number, ScalarType dtype) {
  return Term(cast_constant(number, dtype)).to(dtype_of(arithmetic_of(dtype)));
}

/// As in PyTorch, a factor of one element is not rounded to a half type.
inline Term factor(const TensorBase& tensor, ScalarType dtype) {
  return operand(tensor, tensor.numel() == 1 ? compute_dtype(dtype) : dtype);
}

/// The kernel of an operator whose arguments are tensors and `Scalar`s, and then the output.
/// `kFormula` is a function of their terms, or the number of a step.
template <auto kFormula, class... Arguments>
void pointwise(const Arguments&... arguments) {
  const auto all = std::tie(arguments...);
  const TensorBase& out = std::get<sizeof...(Arguments) - 1>(all);
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    if constexpr (std::is_integral_v<decltype(kFormula)>) {
      give(out, Term(kFormula, {operand(std::get<kIndex>(all), out.dtype())...}));
    } else {
      give(out, kFormula(operand(std::get<kIndex>(all), out.dtype())...));
    }
  }(std::make_index_sequence<sizeof...(Arguments) - 1>());
}

}  // namespace rush::vulkan_backend
