#include <rushlight/ops/full.h>

namespace rush::composite {

Tensor prims_scalar_tensor(const Scalar& s, std::optional<ScalarType> dtype,
                           std::optional<Device> device) {
  return full({}, s, TensorOptions().dtype(dtype).device(device));
}

}  // namespace rush::composite
