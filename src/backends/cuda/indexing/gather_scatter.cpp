// The kernels that read and write by integer indices.

#include "backends/cuda/device/strided_layout.h"
#include "backends/cuda/indexing/lookup.h"
#include "core/check.h"
#include "core/shape.h"
#include "kernels/_index.h"
#include "kernels/_index_put.h"
#include "kernels/_scatter.h"
#include "kernels/gather.h"

namespace rush::cuda_backend {
namespace {

Combination combination_named(std::string_view name) {
  if (name == "assign") return Combination::Assign;
  if (name == "sum") return Combination::Sum;
  if (name == "prod") return Combination::Product;
  if (name == "amax") return Combination::Maximum;
  check(name == "amin", "there is no such way to combine values");
  return Combination::Minimum;
}

void gather(const TensorBase& self, int64_t dim, const TensorBase& index, bool /*sparse_grad*/,
            const TensorBase& out) {
  if (index.numel() == 0) return;
  dim = wrap_dim(dim, self.dim());
  const Lookup lookup(self, dim, index, IndexStyle::Gather);
  read_indexed(self, lookup, IndexedShape::along_dim(self, dim, index, lookup.strides()), out);
}

void scatter(const TensorBase& self, int64_t dim, const TensorBase& index, const TensorBase& src,
             std::string_view combine) {
  if (index.numel() == 0) return;
  dim = wrap_dim(dim, self.dim());
  const Lookup lookup(self, dim, index, IndexStyle::Gather);
  write_indexed(self, lookup, IndexedShape::along_dim(self, dim, index, lookup.strides()), src,
                strides_over(index, src), combination_named(combine));
}

void index(const TensorBase& self, IntArrayRef dims, ArrayRef<TensorBase> indices, int64_t position,
           bool from_end, const TensorBase& out) {
  const Lookup lookup(self, dims, indices, from_end ? IndexStyle::Python : IndexStyle::Select);
  read_indexed(
      self, lookup,
      IndexedShape::in_place_of(self, dims, indices[0].sizes(), position, lookup.strides()), out);
}

void index_put(const TensorBase& self, IntArrayRef dims, ArrayRef<TensorBase> indices,
               int64_t position, bool from_end, const TensorBase& values,
               std::string_view combine) {
  const Lookup lookup(self, dims, indices, from_end ? IndexStyle::Python : IndexStyle::Select);
  const IndexedShape shape =
      IndexedShape::in_place_of(self, dims, indices[0].sizes(), position, lookup.strides());
  write_indexed(self, lookup, shape, values,
                broadcast_strides(values.sizes(), values.strides(), shape.sizes.size()),
                combination_named(combine));
}

}  // namespace

void register_gather_scatter_kernels() {
  kernels::gather.set(kCUDA, gather);
  kernels::_scatter_.set(kCUDA, scatter);
  kernels::_index.set(kCUDA, index);
  kernels::_index_put_.set(kCUDA, index_put);
}

}  // namespace rush::cuda_backend
