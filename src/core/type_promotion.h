#pragma once

#include <rushlight/tensor_base.h>

namespace rush {

/// PyTorch's rule for the dtype of a result. Tensors with dimensions outrank 0-d tensors, which
/// outrank numbers; a lower rank counts only if it is of a higher kind (bool, integer, float,
/// complex).
class TypePromotion {
 public:
  /// Ignores an undefined tensor.
  TypePromotion& add(const TensorBase& tensor);
  TypePromotion& add(const Scalar& number);
  ScalarType result() const;

 private:
  ScalarType dimensioned_ = ScalarType::Undefined;
  ScalarType zero_dim_ = ScalarType::Undefined;
  ScalarType number_ = ScalarType::Undefined;
};

/// The promoted dtype of any mix of tensors and `Scalar`s.
template <class... Operands>
ScalarType promoted_dtype(const Operands&... operands) {
  TypePromotion promotion;
  (promotion.add(operands), ...);
  return promotion.result();
}

/// What an operator with fractional results, such as `exp`, makes of `dtype`.
constexpr ScalarType floating_dtype(ScalarType dtype) {
  return isFloatingType(dtype) || isComplexType(dtype) ? dtype : kFloat;
}

}  // namespace rush
