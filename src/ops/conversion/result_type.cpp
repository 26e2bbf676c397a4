#include <rushlight/tensor.h>

#include "core/type_promotion.h"

namespace rush::composite {

ScalarType result_type(const Tensor& tensor, const Tensor& other) {
  return promoted_dtype(tensor, other);
}
ScalarType result_type(const Tensor& tensor, const Scalar& other) {
  return promoted_dtype(tensor, other);
}
ScalarType result_type(const Scalar& scalar, const Tensor& tensor) {
  return promoted_dtype(scalar, tensor);
}
ScalarType result_type(const Scalar& scalar1, const Scalar& scalar2) {
  return promoted_dtype(scalar1, scalar2);
}

ScalarType promote_types(ScalarType type1, ScalarType type2) { return promoteTypes(type1, type2); }
bool can_cast(ScalarType from_, ScalarType to) { return canCast(from_, to); }

}  // namespace rush::composite
