// Reading and writing along one dimension, with an index for each element.

#include "core/text.h"
#include "internal_ops/_scatter.h"
#include "ops/indexing/operands.h"
#include "ops/indexing/reduce_into.h"

namespace rush::composite {
namespace {

void scatter_into(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                  std::string_view combine) {
  _scatter_(self, dim, apart_from(self, index), apart_from(self, src), combine);
}

Tensor value_for_each(const Tensor& index, const Scalar& value, const Tensor& self) {
  return self.new_full({}, value).expand(index.sizes());
}

std::string_view combine_named(std::string_view reduce) {
  check(reduce == "add" || reduce == "multiply",
        R"(reduce must be "add" or "multiply", but got {})", rush::quoted(reduce));
  return reduce == "add" ? "sum" : "prod";
}

}  // namespace

Tensor take_along_dim(const Tensor& self, const Tensor& indices, std::optional<int64_t> dim) {
  check(indices.dtype() == kLong, "indices must be int64, but got {}", indices.dtype());
  if (!dim) return self.reshape({-1}).gather(0, indices.reshape({-1}));
  check(indices.dim() == self.dim(), "expected indices with {} dimensions, but got sizes {}",
        self.dim(), indices.sizes());
  const int64_t axis = wrap_dim(*dim, self.dim());
  const int64_t length = self.size(axis);
  DimVector sizes(self.sizes());
  sizes[axis] = 1;
  sizes = broadcast_sizes(sizes, indices.sizes());
  const Tensor wrapped = (length > 0 ? indices.remainder(length) : indices).expand(sizes);
  sizes[axis] = length;
  return self.expand(sizes).gather(axis, wrapped);
}

void scatter_(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src) {
  scatter_into(self, dim, index, src, "assign");
}
void scatter_(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value) {
  scatter_into(self, dim, index, value_for_each(index, value, self), "assign");
}
void scatter_(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
              std::string_view reduce) {
  scatter_into(self, dim, index, src, combine_named(reduce));
}
void scatter_(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value,
              std::string_view reduce) {
  scatter_into(self, dim, index, value_for_each(index, value, self), combine_named(reduce));
}
void scatter_add_(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src) {
  scatter_into(self, dim, index, src, "sum");
}

void scatter_reduce_(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                     std::string_view reduce, bool include_self) {
  reduce_into(self, src, reduce, include_self,
              [&](const Tensor& target, const Tensor& values, std::string_view combine) {
                scatter_into(target, dim, index, values, combine);
              });
}

Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src) {
  return self.clone(MemoryFormat::Contiguous).scatter_(dim, index, src);
}
Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value) {
  return self.clone(MemoryFormat::Contiguous).scatter_(dim, index, value);
}
Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
               std::string_view reduce) {
  return self.clone(MemoryFormat::Contiguous).scatter_(dim, index, src, reduce);
}
Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value,
               std::string_view reduce) {
  return self.clone(MemoryFormat::Contiguous).scatter_(dim, index, value, reduce);
}
Tensor scatter_add(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src) {
  return self.clone(MemoryFormat::Contiguous).scatter_add_(dim, index, src);
}
Tensor scatter_reduce(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                      std::string_view reduce, bool include_self) {
  return self.clone(MemoryFormat::Contiguous)
      .scatter_reduce_(dim, index, src, reduce, include_self);
}

Tensor one_hot(const Tensor& self, int64_t num_classes) {
  check(self.dtype() == kLong, "classes must be int64, but got {}", self.dtype());
  check(num_classes > 0 || (num_classes == -1 && self.numel() > 0),
        "num_classes must be positive, or -1 for a tensor that is not empty, but got {}",
        num_classes);
  DimVector sizes(self.sizes());
  sizes.push_back(num_classes > 0 ? num_classes : self.max().add(1).item<int64_t>());
  return self.new_zeros(sizes).scatter_(-1, self.unsqueeze(-1), 1);
}

}  // namespace rush::composite
