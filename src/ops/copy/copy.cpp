#include <rushlight/ops/empty_like.h>

#include "core/check.h"
#include "core/overlap.h"
#include "core/shape.h"

namespace rush::rules {

void copy_(const TensorBase& self, const TensorBase& src, bool /*non_blocking*/) {
  check(broadcasts_to(src.sizes(), self.sizes()),
        "a source of sizes {} does not broadcast to the target's sizes {}", src.sizes(),
        self.sizes());
  const Overlap overlap = overlap_of(self, src);
  if (overlap == Overlap::Exact) return;
  check(!overlaps_itself(self),
        "several elements of the tensor to write are one memory location. Clone it first.");
  check(overlap != Overlap::Partial,
        "the source shares part of its memory with the tensor to write. Clone the source first.");
}

void fill_(const TensorBase& self, const Scalar& value) { value.check_fits(self.dtype()); }

void fill_(const TensorBase& /*self*/, const TensorBase& value) {
  check(value.dim() == 0, "the value must be a 0-d tensor, but has sizes {}", value.sizes());
}

}  // namespace rush::rules

namespace rush::composite {

void zero_(const Tensor& self) { self.fill_(0); }

Tensor fill(const Tensor& self, const Scalar& value) { return rush::empty_like(self).fill_(value); }
Tensor fill(const Tensor& self, const Tensor& value) { return rush::empty_like(self).fill_(value); }

}  // namespace rush::composite
