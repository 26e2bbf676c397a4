#include <algorithm>

#include "core/tensor_spec.h"
#include "ops/indexing/index_checks.h"

namespace rush::rules {
namespace {

constexpr int64_t kNoDim = -1;

// Whether `index` is no larger than `tensor` in any dimension but `free_dim`.
bool fits_inside(const TensorBase& index, const TensorBase& tensor, int64_t free_dim) {
  const auto size = [](const TensorBase& of, int64_t dim) {
    return of.dim() > 0 ? of.size(dim) : 1;
  };
  const int64_t rank = std::max<int64_t>(index.dim(), 1);
  if (std::max<int64_t>(tensor.dim(), 1) != rank) return false;
  for (int64_t dim = 0; dim < rank; ++dim) {
    if (dim != free_dim && size(index, dim) > size(tensor, dim)) return false;
  }
  return true;
}

void check_index(const TensorBase& self, int64_t dim, const TensorBase& index) {
  dim = wrap_dim(dim, self.dim());
  if (index.numel() == 0) return;
  check_index_dtype(index);
  check(fits_inside(index, self, dim),
        "an index of sizes {} must fit inside sizes {}, apart from dimension {}", index.sizes(),
        self.sizes(), dim);
}

DimVector indexed_sizes(const TensorBase& self, IntArrayRef dims, IntArrayRef index_sizes,
                        int64_t position) {
  DimVector sizes;
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (dim == position) sizes.append(index_sizes);
    if (std::ranges::count(dims, dim) == 0) sizes.push_back(self.size(dim));
  }
  return sizes;
}

}  // namespace

TensorSpec gather(const TensorBase& self, int64_t dim, const TensorBase& index,
                  bool /*sparse_grad*/) {
  check_index(self, dim, index);
  return TensorSpec::contiguous(index.sizes(), self.dtype());
}

void _scatter_(const TensorBase& self, int64_t dim, const TensorBase& index, const TensorBase& src,
               std::string_view /*combine*/) {
  check_index(self, dim, index);
  check_same_dtype(self, src);
  check(index.numel() == 0 || fits_inside(index, src, kNoDim),
        "an index of sizes {} must fit inside the source's sizes {}", index.sizes(), src.sizes());
}

TensorSpec _index(const TensorBase& self, IntArrayRef dims, ArrayRef<TensorBase> indices,
                  int64_t position, bool /*from_end*/) {
  check(!dims.empty() && dims.size() == indices.size() && self.dim() > 0 &&
            wrap_dims(dims, self.dim()) == dims && position >= 0 &&
            position <= std::ranges::min(dims),
        "{} indices cannot stand for dimensions {} at position {}", indices.size(), dims, position);
  for (const TensorBase& index : indices) {
    check_index_dtype(index);
    check(index.sizes() == indices[0].sizes(), "expected indices of equal sizes");
  }
  return TensorSpec::contiguous(indexed_sizes(self, dims, indices[0].sizes(), position),
                                self.dtype());
}

void _index_put_(const TensorBase& self, IntArrayRef dims, ArrayRef<TensorBase> indices,
                 int64_t position, bool from_end, const TensorBase& values,
                 std::string_view /*combine*/) {
  const DimVector sizes = _index(self, dims, indices, position, from_end).sizes;
  check(broadcasts_to(values.sizes(), sizes),
        "values of sizes {} do not broadcast to the indexed sizes {}", values.sizes(), sizes);
  check_same_dtype(self, values);
}

void nonzero(const TensorBase& /*self*/) {}

TensorSpec nonzero_static(const TensorBase& self, int64_t size, int64_t /*fill_value*/) {
  check(size >= 0, "size must not be negative, but got {}", size);
  return TensorSpec::contiguous({size, self.dim()}, kLong);
}

TensorSpec masked_scatter(const TensorBase& self, const TensorBase& mask,
                          const TensorBase& source) {
  check_same_dtype(self, source);
  return TensorSpec::contiguous(sizes_with_mask(self, mask), self.dtype());
}

}  // namespace rush::rules
