// The ways to ask for the same elements, in the same order, with other sizes.

#include <rushlight/tensor.h>

#include "core/check.h"
#include "core/shape.h"
#include "dispatch/view_base.h"
#include "ops/view/reshape_views.h"

namespace rush::composite {
namespace {

// `sizes`, with those from `first` to `last` replaced.
DimVector splice(IntArrayRef sizes, int64_t first, int64_t last, IntArrayRef replacement) {
  DimVector spliced(sizes.slice(0, first));
  spliced.append(replacement);
  spliced.append(sizes.slice(last + 1));
  return spliced;
}

}  // namespace

Tensor reshape(const Tensor& self, IntArrayRef shape) {
  if (self.is_contiguous() || strides_for_view(self, infer_sizes(shape, self.numel()))) {
    return self.view(shape);
  }
  return self.contiguous().view(shape);
}

Tensor _unsafe_view(const Tensor& self, IntArrayRef size) { return self.view(size); }
Tensor view_as(const Tensor& self, const Tensor& other) { return self.view(other.sizes()); }
Tensor reshape_as(const Tensor& self, const Tensor& other) { return self.reshape(other.sizes()); }
Tensor ravel(const Tensor& self) { return self.contiguous().view({-1}); }

Tensor flatten(const Tensor& self, int64_t start_dim, int64_t end_dim) {
  const int64_t first = wrap_dim(start_dim, self.dim());
  const int64_t last = wrap_dim(end_dim, self.dim());
  check(first <= last, "start_dim {} comes after end_dim {}", start_dim, end_dim);
  if (self.dim() == 0) return self.view({1});
  if (first == last) return self;
  const int64_t merged = checked_numel(self.sizes().slice(first, last - first + 1));
  return self.reshape(splice(self.sizes(), first, last, merged));
}

Tensor unflatten(const Tensor& self, int64_t dim, IntArrayRef sizes) {
  dim = wrap_dim(dim, self.dim());
  check(!sizes.empty(), "sizes must not be empty");
  return self.view(splice(self.sizes(), dim, dim, infer_sizes(sizes, self.size(dim))));
}

Tensor squeeze(const Tensor& self) {
  return self.squeeze(dim_order_of(MemoryFormat::Contiguous, self.dim()));
}

Tensor detach(const Tensor& self) {
  Tensor alias = self.alias();
  untie_from_base(alias);
  return alias;
}

Tensor lift_fresh(const Tensor& self) { return self; }

Tensor _reshape_alias(const Tensor& self, IntArrayRef size, IntArrayRef stride) {
  return self.as_strided(size, stride);
}

}  // namespace rush::composite
