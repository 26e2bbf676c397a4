#include <rushlight/ops/arange.h>
#include <rushlight/ops/full.h>

#include "core/check.h"
#include "core/shape.h"

namespace rush::composite {

Tensor prims_convert_element_type(const Tensor& a, ScalarType dtype) {
  return a.to(dtype, /*non_blocking=*/false, /*copy=*/true);
}

Tensor prims_device_put(const Tensor& a, Device device, bool non_blocking) {
  return a.to(device, a.dtype(), non_blocking, /*copy=*/true);
}

Tensor prims_scalar_tensor(const Scalar& s, std::optional<ScalarType> dtype,
                           std::optional<Device> device) {
  return full({}, s, TensorOptions().dtype(dtype).device(device));
}

Tensor prims_iota(int64_t length, int64_t start, int64_t step, ScalarType dtype, Device device,
                  bool /*requires_grad*/) {
  check(isIntegralType(dtype, /*include_bool=*/false), "expected an integer dtype, but got {}",
        dtype);
  check(step != 0, "the step must not be 0");
  return rush::arange(length, TensorOptions().dtype(dtype).device(device)).mul(step).add(start);
}

// Dimension i of `a` becomes dimension `broadcast_dimensions[i]` of the result.
Tensor prims_broadcast_in_dim(const Tensor& a, IntArrayRef shape,
                              IntArrayRef broadcast_dimensions) {
  check(std::ssize(broadcast_dimensions) == a.dim(),
        "expected a place for each of {} dimensions, but got {}", a.dim(), broadcast_dimensions);
  DimVector sizes(shape.size(), 1);
  int64_t previous = -1;
  for (int64_t dim = 0; dim < a.dim(); ++dim) {
    const int64_t place = broadcast_dimensions[dim];
    check(previous < place && place < std::ssize(shape),
          "expected places that ascend and lie inside the sizes {}, but got {}", shape,
          broadcast_dimensions);
    sizes[place] = a.size(dim);
    previous = place;
  }
  return a.view(sizes).expand(shape);
}

}  // namespace rush::composite
