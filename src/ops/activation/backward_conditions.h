#pragma once

// Which calls the kernels of backward_formulas.h take. The composites compute or refuse the rest.

#include <string_view>

#include <rushlight/tensor_base.h>

namespace rush::formulas {

template <class... Constants>
bool are_floating(const TensorBase& g, const TensorBase& x, const Constants&... /*constants*/) {
  return g.is_floating_point() && x.is_floating_point();
}

inline bool accepts_leaky_relu(const TensorBase& g, const TensorBase& x, const Scalar& slope,
                               bool is_result) {
  return are_floating(g, x) && (!is_result || slope.toDouble() >= 0);
}

inline bool accepts_elu(const TensorBase& g, const Scalar& alpha, const Scalar& /*scale*/,
                        const Scalar& /*rate*/, bool is_result, const TensorBase& x) {
  return are_floating(g, x) && (!is_result || alpha.toDouble() >= 0);
}

inline bool accepts_gelu(const TensorBase& g, const TensorBase& x, std::string_view approximate) {
  return are_floating(g, x) && (approximate == "none" || approximate == "tanh");
}

inline bool accepts_dropout(const TensorBase& g, const TensorBase& mask, double /*scale*/) {
  return g.is_floating_point() && mask.dtype() == kBool;
}

}  // namespace rush::formulas
