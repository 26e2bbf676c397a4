#include "core/type_promotion.h"

namespace rush {
namespace {

void widen(ScalarType& seen, ScalarType dtype) {
  seen = seen == ScalarType::Undefined ? dtype : promoteTypes(seen, dtype);
}

int kind_of(ScalarType dtype) {
  if (dtype == ScalarType::Undefined) return 0;
  if (dtype == kBool) return 1;
  if (isComplexType(dtype)) return 4;
  return isFloatingType(dtype) ? 3 : 2;
}

ScalarType combine(ScalarType senior, ScalarType junior) {
  // A float keeps its precision when it becomes complex.
  if (isComplexType(junior) && isFloatingType(senior)) return toComplexType(senior);
  return kind_of(junior) > kind_of(senior) ? junior : senior;
}

// Python's floats are doubles, but promote as the default dtype.
ScalarType number_dtype(ScalarType stored) {
  if (stored == kComplexDouble) return kComplexFloat;
  return stored == kDouble ? kFloat : stored;
}

}  // namespace

TypePromotion& TypePromotion::add(const TensorBase& tensor) {
  if (!tensor.defined()) return *this;
  if (tensor.dim() > 0) {
    widen(dimensioned_, tensor.dtype());
  } else if (tensor.impl().wrapped_number) {
    widen(number_, number_dtype(tensor.dtype()));
  } else {
    widen(zero_dim_, tensor.dtype());
  }
  return *this;
}

TypePromotion& TypePromotion::add(const Scalar& number) {
  widen(number_, number_dtype(number.type()));
  return *this;
}

ScalarType TypePromotion::result() const {
  return combine(dimensioned_, combine(zero_dim_, number_));
}

}  // namespace rush
