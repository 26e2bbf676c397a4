#include <atomic>

#include "core/check.h"
#include "core/overlap.h"
#include "core/shape.h"
#include "ops/check_writable.h"

namespace rush::rules {
namespace {

void warn_once_of_lost_parts() {
  static std::atomic_flag has_warned;
  if (has_warned.test_and_set()) return;
  warn("a cast of complex numbers to a real dtype drops their imaginary parts. Use real().");
}

}  // namespace

void copy_(const TensorBase& self, const TensorBase& src, bool /*non_blocking*/) {
  check(broadcasts_to(src.sizes(), self.sizes()),
        "a source of sizes {} does not broadcast to the target's sizes {}", src.sizes(),
        self.sizes());
  if (src.is_complex() && !self.is_complex() && self.dtype() != kBool) warn_once_of_lost_parts();
  const Overlap overlap = overlap_of(self, src);
  if (overlap == Overlap::Exact) return;
  check_writable(self);
  check(overlap != Overlap::Partial,
        "the source shares part of its memory with the tensor to write. Clone the source first.");
}

void fill_(const TensorBase& self, const Scalar& value) { value.check_fits(self.dtype()); }

void fill_(const TensorBase& /*self*/, const TensorBase& value) {
  check(value.dim() == 0, "the value must be a 0-d tensor, but has sizes {}", value.sizes());
}

}  // namespace rush::rules
