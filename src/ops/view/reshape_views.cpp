// Views of the same elements, in the same order, with other sizes.

#include "ops/view/reshape_views.h"

#include <algorithm>

#include "core/check.h"
#include "core/tensor_spec.h"

namespace rush {

DimVector infer_sizes(IntArrayRef wanted, int64_t numel) {
  DimVector sizes(wanted);
  int64_t* unknown = std::find(sizes.begin(), sizes.end(), -1);
  const bool infers = unknown != sizes.end();
  if (infers) *unknown = 1;
  check(std::ranges::all_of(sizes, [](int64_t size) { return size >= 0; }),
        "one size may be -1, and the others must not be negative, but got {}", wanted);
  const int64_t known = checked_numel(sizes);
  if (infers) {
    check(known != 0 || numel != 0, "the -1 in sizes {} could be anything: give the size", wanted);
    if (known != 0) *unknown = numel / known;
  }
  check((infers ? known * *unknown : known) == numel, "sizes {} do not suit {} elements", wanted,
        numel);
  return sizes;
}

// The dimensions of `self` form runs of evenly spaced elements, and no new dimension may straddle
// two runs.
std::optional<DimVector> strides_for_view(const TensorBase& self, IntArrayRef sizes) {
  if (self.numel() == 0 && self.sizes() == sizes) return DimVector(self.strides());
  if (self.numel() == 0 || self.dim() == 0) return contiguous_strides(sizes);
  DimVector strides(sizes.size());
  size_t unplaced = sizes.size();
  for (int64_t dim = self.dim() - 1; dim >= 0;) {
    const int64_t spacing = self.stride(dim);
    int64_t run = self.size(dim--);
    while (dim >= 0 && (self.size(dim) == 1 || self.stride(dim) == run * spacing)) {
      run *= self.size(dim--);
    }
    int64_t covered = 1;
    while (unplaced > 0 && (covered < run || sizes[unplaced - 1] == 1)) {
      strides[--unplaced] = covered * spacing;
      covered *= sizes[unplaced];
    }
    if (covered != run) return std::nullopt;
  }
  return strides;
}

namespace views {

ViewSpec view(const TensorBase& self, IntArrayRef size) {
  DimVector sizes = infer_sizes(size, self.numel());
  std::optional<DimVector> strides = strides_for_view(self, sizes);
  check(strides.has_value(),
        "a tensor of sizes {} and strides {} has no view of sizes {}. Use reshape, which copies.",
        self.sizes(), self.strides(), sizes);
  return {std::move(sizes), std::move(*strides), self.storage_offset(), self.dtype()};
}

ViewSpec view(const TensorBase& self, ScalarType dtype) {
  check(dtype == self.dtype() || !(self.is_conj() || self.is_neg()),
        "a conjugated or negated view has no bits to reinterpret. Clone it first.");
  ViewSpec spec = ViewSpec::of(self);
  spec.dtype = dtype;
  const int64_t from = self.element_size();
  const auto to = static_cast<int64_t>(elementSize(dtype));
  if (from == to || to == 0) return spec;
  check(self.dim() > 0 && self.stride(-1) == 1,
        "to view {} as {}, a tensor needs a last dimension of stride 1, but the strides are {}",
        self.dtype(), dtype, self.strides());
  const auto rescale = [&](int64_t& count, const char* what) {
    int64_t bytes = 0;
    check(!__builtin_mul_overflow(count, from, &bytes) && bytes % to == 0,
          "to view {} as {}, the {} must span a multiple of {} bytes, but it is {} elements",
          self.dtype(), dtype, what, to, count);
    count = bytes / to;
  };
  rescale(spec.sizes.back(), "last size");
  rescale(spec.offset, "storage offset");
  for (int64_t dim = 0; dim < self.dim() - 1; ++dim) rescale(spec.strides[dim], "stride");
  return spec;
}

ViewSpec squeeze(const TensorBase& self, IntArrayRef dim) {
  const DimVector dims = wrap_dims(dim, self.dim());
  ViewSpec spec{{}, {}, self.storage_offset(), self.dtype()};
  for (int64_t i = 0; i < self.dim(); ++i) {
    if (self.size(i) == 1 && std::ranges::count(dims, i) != 0) continue;
    spec.sizes.push_back(self.size(i));
    spec.strides.push_back(self.stride(i));
  }
  return spec;
}

ViewSpec squeeze(const TensorBase& self, int64_t dim) { return squeeze(self, IntArrayRef(dim)); }

ViewSpec unsqueeze(const TensorBase& self, int64_t dim) {
  dim = wrap_dim(dim, self.dim() + 1);
  ViewSpec spec = ViewSpec::of(self);
  spec.sizes.insert(spec.sizes.begin() + dim, 1);
  spec.strides.insert(spec.strides.begin() + dim,
                      dim < self.dim() ? self.size(dim) * self.stride(dim) : 1);
  return spec;
}

ViewSpec alias(const TensorBase& self) { return ViewSpec::of(self); }

}  // namespace views
}  // namespace rush
