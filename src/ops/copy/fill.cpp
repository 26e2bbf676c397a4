#include <rushlight/ops/empty_like.h>

namespace rush::composite {

void zero_(const Tensor& self) { self.fill_(0); }

Tensor fill(const Tensor& self, const Scalar& value) { return rush::empty_like(self).fill_(value); }
Tensor fill(const Tensor& self, const Tensor& value) { return rush::empty_like(self).fill_(value); }

}  // namespace rush::composite
