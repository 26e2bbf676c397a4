#pragma once

// Tensors whose storage does not simply hold their values. Each has the bit of
// `Layer::TensorKind`, whose handler keeps them from the kernels.

#include <memory>

#include "dispatch/operator.h"

namespace rush {

/// What a nested or quantized tensor has besides its elements.
class KindData {
 public:
  virtual ~KindData() = default;

  /// Answers each call that has such a tensor among its arguments, views and composites too.
  virtual Stack call(const Operator& op, Stack& arguments) const = 0;
};

/// Makes `tensor`, a handle that nobody else has yet, one of that kind.
void attach_kind(const TensorBase& tensor, std::shared_ptr<const KindData> data);

/// Null unless `tensor` carries a `T`.
template <class T>
const T* kind_data(const TensorBase& tensor) {
  return tensor.defined() ? dynamic_cast<const T*>(tensor.impl().kind.get()) : nullptr;
}

/// Whether it is conjugated, negated or zero. Kernels, plans, files and other libraries expect the
/// storage to hold the values.
inline bool is_lazy(const TensorBase& tensor) {
  return tensor.defined() && (tensor.is_conj() || tensor.is_neg() || tensor._is_zerotensor());
}

/// How a view's elements relate to its values.
struct LazySigns {
  bool conjugated = false;
  bool negated = false;
};

/// A view of the same elements, which reads them as `signs` says.
TensorBase view_with_signs(const TensorBase& tensor, LazySigns signs);

/// All zeros, with no memory.
TensorBase make_zero_tensor(IntArrayRef sizes, ScalarType dtype, Device device);

}  // namespace rush
