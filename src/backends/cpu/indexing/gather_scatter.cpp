// The kernels that read and write by integer indices.

#include "backends/cpu/indexing/indexed_elements.h"
#include "kernels/_index.h"
#include "kernels/_index_put.h"
#include "kernels/_scatter.h"
#include "kernels/gather.h"

namespace rush::cpu {
namespace {

// A 0-d tensor counts as one of sizes [1], so a partner may have a stride more or less.
DimVector strides_over(const TensorBase& index, const TensorBase& tensor) {
  DimVector strides(tensor.strides());
  strides.resize(index.dim());
  return strides;
}

IndexedElements along_dim(const TensorBase& self, int64_t dim, const TensorBase& index,
                          const Offsets& offsets) {
  IndexedElements elements{self, offsets, index.sizes(), strides_over(index, self),
                           offsets.strides()};
  if (index.dim() > 0) elements.table_strides[dim] = 0;
  return elements;
}

IndexedElements in_place_of(const TensorBase& self, IntArrayRef dims, IntArrayRef index_sizes,
                            int64_t position, const Offsets& offsets) {
  IndexedElements elements{self, offsets};
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (dim == position) {
      elements.sizes.append(index_sizes);
      elements.table_strides.resize(elements.sizes.size(), 0);
      elements.offset_strides.append(offsets.strides());
    }
    if (std::ranges::count(dims, dim) != 0) continue;
    elements.sizes.push_back(self.size(dim));
    elements.table_strides.push_back(self.stride(dim));
    elements.offset_strides.push_back(0);
  }
  return elements;
}

void gather(const TensorBase& self, int64_t dim, const TensorBase& index, bool /*sparse_grad*/,
            const TensorBase& out) {
  if (index.numel() == 0) return;
  dim = wrap_dim(dim, self.dim());
  const Offsets offsets(self, dim, index, NegativeIndices::Refuse);
  along_dim(self, dim, index, offsets).read(out);
}

void scatter(const TensorBase& self, int64_t dim, const TensorBase& index, const TensorBase& src,
             std::string_view combine) {
  if (index.numel() == 0) return;
  dim = wrap_dim(dim, self.dim());
  const Offsets offsets(self, dim, index, NegativeIndices::Refuse);
  along_dim(self, dim, index, offsets)
      .write({src.data_ptr(), src.dtype(), index.sizes(), strides_over(index, src)}, combine);
}

void index(const TensorBase& self, IntArrayRef dims, ArrayRef<TensorBase> indices, int64_t position,
           const TensorBase& out) {
  const Offsets offsets(self, dims, indices, NegativeIndices::CountFromEnd);
  in_place_of(self, dims, indices[0].sizes(), position, offsets).read(out);
}

void index_put(const TensorBase& self, IntArrayRef dims, ArrayRef<TensorBase> indices,
               int64_t position, const TensorBase& values, std::string_view combine) {
  const Offsets offsets(self, dims, indices, NegativeIndices::CountFromEnd);
  in_place_of(self, dims, indices[0].sizes(), position, offsets).write(values, combine);
}

}  // namespace

void register_gather_scatter_kernels() {
  kernels::gather.set(kCPU, gather);
  kernels::_scatter_.set(kCPU, scatter);
  kernels::_index.set(kCPU, index);
  kernels::_index_put_.set(kCPU, index_put);
}

}  // namespace rush::cpu
