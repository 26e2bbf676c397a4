// Reading and writing along one dimension, with an index for each element.

#include <limits>

#include "core/tensor_spec.h"
#include "core/text.h"
#include "core/visit_dtype.h"
#include "internal_ops/_scatter.h"
#include "ops/indexing/index_checks.h"

namespace rush {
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

// The value that `combine` ignores.
Scalar identity_of(std::string_view combine, ScalarType dtype) {
  if (combine == "sum" || combine == "prod") return combine == "sum" ? 0 : 1;
  const bool lowest = combine == "amax";
  if (dtype == kBool) return !lowest;
  if (isFloatingType(dtype)) return (lowest ? -1 : 1) * std::numeric_limits<double>::infinity();
  return visit_integral(dtype, [&]<class T>() {
    return Scalar(lowest ? std::numeric_limits<T>::min() : std::numeric_limits<T>::max());
  });
}

}  // namespace

namespace rules {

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

}  // namespace rules

namespace composite {

Tensor take_along_dim(const Tensor& self, const Tensor& indices, std::optional<int64_t> dim) {
  check(indices.dtype() == kLong, "indices must be int64, but got {}", indices.dtype());
  if (!dim) return self.take(indices.reshape({-1}));
  check(indices.dim() == self.dim(), "expected indices with {} dimensions, but got sizes {}",
        self.dim(), indices.sizes());
  const int64_t axis = wrap_dim(*dim, self.dim());
  const int64_t length = self.size(axis);
  DimVector sizes(self.sizes());
  sizes[axis] = 1;
  sizes = broadcast_sizes(sizes, indices.sizes());
  const Tensor wrapped = indices.add(indices.lt(0), length).expand(sizes);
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
  const bool averages = reduce == "mean";
  const std::string_view combine = averages ? "sum" : reduce;
  check(combine == "sum" || combine == "prod" || combine == "amax" || combine == "amin",
        R"(reduce must be "sum", "prod", "mean", "amax" or "amin", but got {})",
        rush::quoted(reduce));
  rules::_scatter_(self, dim, index, src, combine);
  if (!include_self) self.scatter_(dim, index, identity_of(combine, self.dtype()));
  scatter_into(self, dim, index, src, combine);
  if (!averages) return;
  const Tensor counts = self.new_full(self.sizes(), include_self ? 1 : 0, kLong)
                            .scatter_(dim, index, 1, "add")
                            .clamp_min(1);
  self.copy_(self.is_floating_point() ? self.div(counts) : self.div(counts, "floor"));
}

Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src) {
  return self.clone().scatter_(dim, index, src);
}
Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value) {
  return self.clone().scatter_(dim, index, value);
}
Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
               std::string_view reduce) {
  return self.clone().scatter_(dim, index, src, reduce);
}
Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value,
               std::string_view reduce) {
  return self.clone().scatter_(dim, index, value, reduce);
}
Tensor scatter_add(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src) {
  return self.clone().scatter_add_(dim, index, src);
}
Tensor scatter_reduce(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                      std::string_view reduce, bool include_self) {
  return self.clone().scatter_reduce_(dim, index, src, reduce, include_self);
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

}  // namespace composite
}  // namespace rush
