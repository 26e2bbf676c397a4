#include <algorithm>

#include "core/make_tensor.h"
#include "ops/indexing/index_checks.h"
#include "ops/pointwise/pointwise_spec.h"
#include "ops/view/reshape_views.h"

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

// A table's sizes or strides, with those of the indices in place of `dims`.
DimVector spliced(IntArrayRef of_table, IntArrayRef dims, IntArrayRef of_indices,
                  int64_t position) {
  DimVector result;
  for (int64_t dim = 0; dim < std::ssize(of_table); ++dim) {
    if (dim == position) result.append(of_indices);
    if (std::ranges::count(dims, dim) == 0) result.push_back(of_table[dim]);
  }
  return result;
}

// Unlike `is_contiguous`, this heeds dimensions of size 1, which bear on the order of the others.
bool is_row_major(const TensorBase& tensor) {
  return tensor.is_contiguous() && contiguous_strides(tensor.sizes()) == tensor.strides();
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
  check_source_dtype(self, src);
  check(index.numel() == 0 || fits_inside(index, src, kNoDim),
        "an index of sizes {} must fit inside the source's sizes {}", index.sizes(), src.sizes());
}

TensorSpec _index(const TensorBase& self, IntArrayRef dims, ArrayRef<TensorBase> indices,
                  int64_t position, bool from_end) {
  check(!dims.empty() && dims.size() == indices.size() && self.dim() > 0 &&
            wrap_dims(dims, self.dim()) == dims && position >= 0 &&
            position <= std::ranges::min(dims),
        "{} indices cannot stand for dimensions {} at position {}", indices.size(), dims, position);
  for (const TensorBase& index : indices) {
    check_index_dtype(index);
    check(index.sizes() == indices[0].sizes(), "expected indices of equal sizes");
  }
  const DimVector sizes = spliced(self.sizes(), dims, indices[0].sizes(), position);
  if (!from_end || self.numel() == 0 ||
      (is_row_major(self) && std::ranges::all_of(indices, is_row_major))) {
    return TensorSpec::contiguous(sizes, self.dtype());
  }
  // As for a pointwise operator, whose operands each repeat along the dimensions of the other.
  const DimVector repeats(indices[0].dim(), 0);
  const TensorBase table = make_view(self, {sizes, spliced(self.strides(), dims, repeats, position),
                                            self.storage_offset(), self.dtype()});
  const auto aligned = [&](const TensorBase& index) {
    const DimVector own = spliced(DimVector(self.dim(), 1), dims, index.sizes(), position);
    return make_view(
        index, {own, strides_for_view(index, own).value(), index.storage_offset(), index.dtype()});
  };
  const TensorBase first = aligned(indices.front());
  const TensorBase last = aligned(indices.back());
  return pointwise_spec({&table, &first, &last}, self.dtype());
}

void _index_put_(const TensorBase& self, IntArrayRef dims, ArrayRef<TensorBase> indices,
                 int64_t position, bool from_end, const TensorBase& values,
                 std::string_view /*combine*/) {
  const DimVector sizes = _index(self, dims, indices, position, from_end).sizes;
  check(broadcasts_to(values.sizes(), sizes),
        "values of sizes {} do not broadcast to the indexed sizes {}", values.sizes(), sizes);
  check_source_dtype(self, values);
}

TensorSpec embedding_dense_backward(const TensorBase& grad_output, const TensorBase& indices,
                                    int64_t num_weights, int64_t /*padding_idx*/,
                                    bool /*scale_grad_by_freq*/) {
  check_index_dtype(indices);
  check(grad_output.dim() > 0 &&
            grad_output.numel() == checked_numel({indices.numel(), grad_output.size(-1)}),
        "expected a row for each of {} indices, but got sizes {}", indices.numel(),
        grad_output.sizes());
  check(num_weights >= 0 && num_weights < INT64_MAX, "a weight cannot have {} rows", num_weights);
  return TensorSpec::contiguous({num_weights, grad_output.size(-1)}, grad_output.dtype());
}

void nonzero(const TensorBase& /*self*/) {}

TensorSpec nonzero_static(const TensorBase& self, int64_t size, int64_t /*fill_value*/) {
  check(size >= 0, "size must not be negative, but got {}", size);
  return TensorSpec::contiguous({size, self.dim()}, kLong);
}

TensorSpec masked_scatter(const TensorBase& self, const TensorBase& mask,
                          const TensorBase& source) {
  check_source_dtype(self, source);
  return TensorSpec::contiguous(sizes_with_mask(self, mask), self.dtype());
}

}  // namespace rush::rules
