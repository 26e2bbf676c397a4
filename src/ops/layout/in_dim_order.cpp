#include <rushlight/ops/empty_strided.h>

#include "core/check.h"
#include "core/shape.h"

namespace rush::composite {

Tensor _in_dim_order(const Tensor& self, IntArrayRef order) {
  check(order.size() == self.sizes().size(), "expected {} dimensions, but got sizes {}",
        order.size(), self.sizes());
  const DimVector dims = wrap_dims(order, self.dim());
  if (is_dense_in_order(self.sizes(), self.strides(), dims)) return self;
  return empty_strided(self.sizes(), dense_strides(self.sizes(), dims), self.options()).copy_(self);
}

}  // namespace rush::composite
