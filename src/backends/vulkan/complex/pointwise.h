#pragma once

// Makes a pointwise kernel out of a function of complex terms.

#include <tuple>

#include "backends/vulkan/primitives/complex_term.h"
#include "core/make_tensor.h"

namespace rush::vulkan_backend {

/// An argument of a kernel whose tensors promote to the complex `dtype`.
inline ComplexTerm complex_operand(const Scalar& number, ScalarType dtype) {
  return ComplexTerm::of(number).with_parts_of(toRealValueType(dtype));
}
inline ComplexTerm complex_operand(const TensorBase& tensor, ScalarType dtype) {
  if (tensor.is_cpu()) return complex_operand(read_scalar(tensor), dtype);
  return ComplexTerm::of(View(tensor)).with_parts_of(toRealValueType(dtype));
}

/// The kernel of an operator whose arguments are tensors and `Scalar`s, and then the output.
template <auto kFormula, class... Arguments>
void complex_pointwise(const Arguments&... arguments) {
  const auto all = std::tie(arguments...);
  const TensorBase& out = std::get<sizeof...(Arguments) - 1>(all);
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    assign(out, kFormula(complex_operand(std::get<kIndex>(all), out.dtype())...));
  }(std::make_index_sequence<sizeof...(Arguments) - 1>());
}

}  // namespace rush::vulkan_backend
