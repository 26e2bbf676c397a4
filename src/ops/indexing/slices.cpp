// Reading and writing whole slices along one dimension. The index is expanded over each slice, and
// the kernels of `gather` and `scatter` see that in its strides and move rows.

#include "core/shape.h"
#include "ops/indexing/index_checks.h"

namespace rush::composite {
namespace {

void check_list(const Tensor& index) {
  check<IndexError>(index.dim() <= 1, "expected a 0-d or 1-d index, but got sizes {}",
                    index.sizes());
  check_index_dtype(index);
}

// An index for each element of the slices of `self` that `index` lists.
Tensor over_slices(const Tensor& self, int64_t dim, const Tensor& index) {
  check_list(index);
  dim = wrap_dim(dim, self.dim());
  DimVector sizes(with_a_dim(self).sizes());
  DimVector strides(sizes.size(), 0);
  sizes[dim] = index.numel();
  strides[dim] = index.dim() > 0 ? index.stride(0) : 0;
  return index.as_strided(sizes, strides);
}

Tensor over_source(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  Tensor expanded = over_slices(self, dim, index);
  check(expanded.sizes() == with_a_dim(source).sizes(),
        "for {} indices into dimension {} of sizes {}, expected a source of sizes {}, but got {}",
        index.numel(), dim, self.sizes(), expanded.sizes(), source.sizes());
  return expanded;
}

template <class View>
Tensor overwrite(const Tensor& self, const Tensor& src, View view_of) {
  // As in PyTorch, the copy keeps even the gaps of `self`.
  Tensor result = overlaps_itself(self)
                      ? self.clone()
                      : self.new_empty_strided(self.sizes(), self.strides()).copy_(self);
  const Tensor view = view_of(result);
  check(view.sizes() == src.sizes(), "expected a source of sizes {}, but got {}", view.sizes(),
        src.sizes());
  view.copy_(src);
  return result;
}

}  // namespace

Tensor index_select(const Tensor& self, int64_t dim, const Tensor& index) {
  const Tensor selected = self.gather(dim, over_slices(self, dim, index));
  if (self.dim() > 0) return selected;
  check(index.numel() == 1, "a 0-d tensor takes one index, but got {}", index.numel());
  return selected.squeeze();
}

// The last three arguments matter only to gradients.
Tensor embedding(const Tensor& weight, const Tensor& indices, int64_t /*padding_idx*/,
                 bool /*scale_grad_by_freq*/, bool /*sparse*/) {
  check(weight.dim() == 2, "expected a 2-d weight, but got sizes {}", weight.sizes());
  DimVector sizes(indices.sizes());
  sizes.push_back(weight.size(1));
  return weight.index_select(0, indices.reshape({-1})).view(sizes);
}

void index_copy_(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  self.scatter_(dim, over_source(self, dim, index, source), source);
}

void index_add_(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                const Scalar& alpha) {
  check_same_dtype(self, source);
  self.scatter_add_(dim, over_source(self, dim, index, source),
                    alpha.equal(1) ? source : source.mul(source.new_full({}, alpha)));
}

void index_fill_(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& value) {
  check_list(index);
  check(value.dim() == 0, "the value must be a 0-d tensor, but has sizes {}", value.sizes());
  std::vector<Tensor> indices(wrap_dim(dim, self.dim()));
  indices.push_back(index);
  with_a_dim(self).index_put_(indices, value.to(self, false, /*copy=*/true));
}

void index_fill_(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value) {
  self.index_fill_(dim, index, self.new_full({}, value));
}

Tensor index_copy(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  return self.clone().index_copy_(dim, index, source);
}
Tensor index_add(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                 const Scalar& alpha) {
  return self.clone().index_add_(dim, index, source, alpha);
}
Tensor index_fill(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value) {
  return self.clone().index_fill_(dim, index, value);
}
Tensor index_fill(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& value) {
  return self.clone().index_fill_(dim, index, value);
}

Tensor slice_scatter(const Tensor& self, const Tensor& src, int64_t dim,
                     std::optional<int64_t> start, std::optional<int64_t> end, int64_t step) {
  return overwrite(self, src,
                   [&](const Tensor& copy) { return copy.slice(dim, start, end, step); });
}
Tensor select_scatter(const Tensor& self, const Tensor& src, int64_t dim, int64_t index) {
  return overwrite(self, src, [&](const Tensor& copy) { return copy.select(dim, index); });
}
Tensor diagonal_scatter(const Tensor& self, const Tensor& src, int64_t offset, int64_t dim1,
                        int64_t dim2) {
  return overwrite(self, src,
                   [&](const Tensor& copy) { return copy.diagonal(offset, dim1, dim2); });
}

}  // namespace rush::composite
