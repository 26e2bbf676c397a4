// Reading and writing whole slices along one dimension.

#include "internal_ops/_index.h"
#include "internal_ops/_index_put.h"
#include "ops/indexing/operands.h"
#include "ops/indexing/reduce_into.h"

namespace rush::composite {
namespace {

void check_list(const Tensor& index) {
  check<IndexError>(index.dim() <= 1, "expected a 0-d or 1-d index, but got sizes {}",
                    index.sizes());
  check_index_dtype(index);
}

void write_slices(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                  std::string_view combine) {
  check_list(index);
  dim = wrap_dim(dim, self.dim());
  const Tensor target = with_a_dim(self);
  DimVector sizes(target.sizes());
  sizes[dim] = index.numel();
  check(sizes == with_a_dim(source).sizes(),
        "for {} indices into dimension {} of sizes {}, expected a source of sizes {}, but got {}",
        index.numel(), dim, self.sizes(), sizes, source.sizes());
  _index_put_(target, dim, with_a_dim(apart_from(self, index)), dim, /*from_end=*/false,
              apart_from(self, source), combine);
}

}  // namespace

Tensor index_select(const Tensor& self, int64_t dim, const Tensor& index) {
  check_list(index);
  dim = wrap_dim(dim, self.dim());
  if (self.dim() > 0) return _index(self, dim, with_a_dim(index), dim, /*from_end=*/false);
  check(index.numel() == 1, "a 0-d tensor takes one index, but got {}", index.numel());
  return index_select(self.unsqueeze(0), 0, index).squeeze();
}

void index_copy_(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  check(index.dtype() == kLong, "indices must be int64, but got {}", index.dtype());
  write_slices(self, dim, index, source, "assign");
}

void index_add_(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                const Scalar& alpha) {
  check_source_dtype(self, source);
  write_slices(self, dim, index, alpha.equal(1) ? source : source.mul(source.new_full({}, alpha)),
               "sum");
}

void index_reduce_(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                   std::string_view reduce, bool include_self) {
  check(reduce != "sum", R"(reduce cannot be "sum". Use index_add.)");
  reduce_into(self, source, reduce, include_self,
              [&](const Tensor& target, const Tensor& values, std::string_view combine) {
                write_slices(target, dim, index, values, combine);
              });
}

void index_fill_(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& value) {
  check<IndexError>(index.dtype() == kLong, "indices must be int64, but got {}", index.dtype());
  check(index.dim() <= 1, "expected a 0-d or 1-d index, but got sizes {}", index.sizes());
  check(value.dim() == 0, "the value must be a 0-d tensor, but has sizes {}", value.sizes());
  check(self.is_complex() || !value.is_complex(), "a complex value cannot fill a {} tensor",
        self.dtype());
  std::vector<Tensor> indices(wrap_dim(dim, self.dim()));
  indices.push_back(index);
  with_a_dim(self).index_put_(indices, value.to(self, false, /*copy=*/true));
}

void index_fill_(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value) {
  self.index_fill_(dim, index, self.new_full({}, value));
}

Tensor index_copy(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  return self.clone(MemoryFormat::Contiguous).index_copy_(dim, index, source);
}
Tensor index_add(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                 const Scalar& alpha) {
  return self.clone(MemoryFormat::Contiguous).index_add_(dim, index, source, alpha);
}
Tensor index_fill(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value) {
  return self.clone().index_fill_(dim, index, value);
}
Tensor index_fill(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& value) {
  return self.clone().index_fill_(dim, index, value);
}

Tensor index_reduce(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                    std::string_view reduce, bool include_self) {
  return self.clone(MemoryFormat::Contiguous)
      .index_reduce_(dim, index, source, reduce, include_self);
}

}  // namespace rush::composite
