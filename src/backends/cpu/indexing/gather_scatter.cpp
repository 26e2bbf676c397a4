// The kernels that read and write by integer indices.

#include <atomic>
#include <cstring>

#include "backends/cpu/element_size.h"
#include "backends/cpu/indexing/indexed_elements.h"
#include "backends/cpu/row_walk.h"
#include "kernels/_index.h"
#include "kernels/_index_put.h"
#include "kernels/_scatter.h"
#include "kernels/gather.h"

namespace rush::cpu {
namespace {

constexpr int64_t kGrain = 16384;

IndexedElements along_dim(const TensorBase& self, int64_t dim, const TensorBase& index,
                          const Offsets& offsets) {
  return {IndexedShape::along_dim(self, dim, index, offsets.strides()), self, offsets};
}

IndexedElements in_place_of(const TensorBase& self, IntArrayRef dims, IntArrayRef index_sizes,
                            int64_t position, const Offsets& offsets) {
  return {IndexedShape::in_place_of(self, dims, index_sizes, position, offsets.strides()), self,
          offsets};
}

// A line of a table, and consecutive indices into it.
struct Lookup {
  const std::byte* line;
  int64_t stride;
  uint64_t length;
  const int64_t* indices;
  int64_t count;
};

template <size_t kBytes>
bool look_up(const Lookup lookup, std::byte* out) {
  const int64_t step = lookup.stride * static_cast<int64_t>(kBytes);
#pragma GCC unroll 4
  for (int64_t i = 0; i < lookup.count; ++i) {
    const int64_t index = lookup.indices[i];
    if (static_cast<uint64_t>(index) >= lookup.length) return false;
    std::memcpy(out + i * kBytes, lookup.line + index * step, kBytes);
  }
  return true;
}

// Along the last dimension, indices are checked as they are used, which spares a pass over them.
// It returns false if their layout does not suit, or if one is out of range.
bool try_gather_in_lines(const TensorBase& self, int64_t dim, const TensorBase& index,
                         const TensorBase& out) {
  if (index.dtype() != kLong || self.dim() == 0 || index.dim() == 0) return false;
  DimVector line_strides(self.strides());
  line_strides[dim] = 0;
  const LoopNest nest({out, index, {nullptr, kByte, index.sizes(), line_strides}});
  if (nest.axis(0).strides[1] != 1 || nest.axis(0).strides[2] != 0) return false;
  const auto read =
      visit_element_size(out.dtype(), []<size_t kBytes>() { return &look_up<kBytes>; });
  const StridedView table(self);
  const StridedView target(out);
  const Lookup first{table.data, self.stride(dim), static_cast<uint64_t>(self.size(dim)),
                     index.data_ptr<int64_t>()};
  std::atomic<bool> inside = true;
  parallel_for(0, nest.steps(), kGrain, [&](int64_t begin, int64_t end) {
    walk_rows(nest, begin, end, [&](const RowOfSteps& row) {
      const Lookup lookup{table.at(row.starts[2]), first.stride, first.length,
                          first.indices + row.starts[1], row.count};
      if (!read(lookup, target.at(row.starts[0]))) inside.store(false, std::memory_order_relaxed);
    });
  });
  return inside;
}

void gather(const TensorBase& self, int64_t dim, const TensorBase& index, bool /*sparse_grad*/,
            const TensorBase& out) {
  if (index.numel() == 0) return;
  dim = wrap_dim(dim, self.dim());
  if (try_gather_in_lines(self, dim, index, out)) return;
  const Offsets offsets(self, dim, index, IndexStyle::Gather);
  along_dim(self, dim, index, offsets).read(out);
}

void scatter(const TensorBase& self, int64_t dim, const TensorBase& index, const TensorBase& src,
             std::string_view combine) {
  if (index.numel() == 0) return;
  dim = wrap_dim(dim, self.dim());
  const Offsets offsets(self, dim, index, IndexStyle::Gather);
  along_dim(self, dim, index, offsets)
      .write({src.data_ptr(), src.dtype(), index.sizes(), strides_over(index, src)}, combine);
}

void index(const TensorBase& self, IntArrayRef dims, ArrayRef<TensorBase> indices, int64_t position,
           bool from_end, const TensorBase& out) {
  const Offsets offsets(self, dims, indices, from_end ? IndexStyle::Python : IndexStyle::Select);
  in_place_of(self, dims, indices[0].sizes(), position, offsets).read(out);
}

// Copies slices of `values` to the places along `dim` that `index` lists.
struct SliceCopy {
  const TensorBase& table;
  int64_t dim;
  const int64_t* index;
  const TensorBase& values;

  void copy(int64_t level, std::byte* to, const std::byte* from) const {
    const int64_t size = values.sizes()[level];
    const int64_t element_size = table.element_size();
    if (level + 1 == table.dim()) {
      std::memcpy(to, from, size * element_size);
      return;
    }
    for (int64_t i = 0; i < size; ++i) {
      copy(level + 1, to + (level == dim ? index[i] : i) * table.strides()[level] * element_size,
           from + i * values.strides()[level] * element_size);
    }
  }
};

// A few rows, such as a token's keys for a cache, take less time to copy than to plan loops for.
// It returns false, having written nothing, if the layout does not suit or an index needs a look.
bool try_put_few_rows(const TensorBase& self, int64_t dim, const TensorBase& index,
                      const TensorBase& values) {
  const int64_t last = self.dim() - 1;
  if (dim >= last || values.dim() != self.dim() || values.dtype() != self.dtype()) return false;
  if (index.dim() != 1 || index.dtype() != kLong || !index.is_contiguous()) return false;
  if (values.numel() == 0 || values.numel() > kGrain) return false;
  if (self.strides()[last] != 1 || values.strides()[last] != 1) return false;
  constexpr int64_t kShortestRow = 8;
  if (self.sizes()[last] < kShortestRow) return false;
  for (int64_t level = 0; level <= last; ++level) {
    if (values.sizes()[level] != (level == dim ? index.numel() : self.sizes()[level])) return false;
  }
  const int64_t* const places = index.data_ptr<int64_t>();
  const auto is_inside = [&](int64_t place) { return place >= 0 && place < self.sizes()[dim]; };
  if (!std::all_of(places, places + index.numel(), is_inside)) return false;
  SliceCopy{self, dim, places, values}.copy(0, StridedView(self).data, StridedView(values).data);
  return true;
}

void index_put(const TensorBase& self, IntArrayRef dims, ArrayRef<TensorBase> indices,
               int64_t position, bool from_end, const TensorBase& values,
               std::string_view combine) {
  const bool assigns_slices = dims.size() == 1 && position == dims[0] && combine == "assign";
  if (assigns_slices && try_put_few_rows(self, dims[0], indices[0], values)) return;
  const Offsets offsets(self, dims, indices, from_end ? IndexStyle::Python : IndexStyle::Select);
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
