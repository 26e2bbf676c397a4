#include <rushlight/tensor.h>

#include "core/check.h"

namespace rush {

Tensor& Tensor::operator=(const Tensor& source) && { return copy_(source); }
Tensor& Tensor::operator=(const Scalar& value) && { return fill_(value); }

Tensor Tensor::operator[](int64_t index) const { return select(0, index); }

Tensor Tensor::operator[](const Tensor& index) const {
  check<IndexError>(index.dim() == 0 && isIntegralType(index.dtype(), false),
                    "[] takes a 0-d integer tensor, but got {} of sizes {}. Use index().",
                    index.dtype(), index.sizes());
  return select(0, index.item<int64_t>());
}

void Tensor::check_accessible(int64_t rank) const {
  check(is_cpu(), "accessor: expected a tensor on the CPU, but it is on {}", device());
  check(dim() == rank, "accessor: expected {} dimensions, but got sizes {}", rank, sizes());
}

}  // namespace rush
