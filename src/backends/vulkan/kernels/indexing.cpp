// The kernels that read and write by integer indices.

#include "backends/vulkan/primitives/indexed.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/requirements.h"
#include "core/check.h"
#include "core/shape.h"
#include "kernels/_index.h"
#include "kernels/_index_put.h"
#include "kernels/_scatter.h"
#include "kernels/gather.h"
#include "ops/indexing/indexed_shape.h"

namespace rush::vulkan_backend {
namespace {

int fold_named(std::string_view name) {
  if (name == "sum") return kSum;
  if (name == "prod") return kProduct;
  if (name == "amax") return kLargest;
  check(name == "amin", "there is no such way to combine values");
  return kSmallest;
}

void check_indices(const View& indices, int64_t dim, int64_t size, IndexStyle style) {
  require_range(indices, style == IndexStyle::Python ? -size : 0, size - 1,
                {style == IndexStyle::Gather ? FaultKind::Error : FaultKind::IndexError,
                 "index {0} is out of range for dimension {1} of size {2}",
                 {dim, size}});
}

// With `dim` last, and the other dimensions cut to those of `index`.
View lines_beside(const View& index_lines, const TensorBase& tensor, int64_t dim) {
  View lines = View(tensor).lines_along(dim);
  std::copy(index_lines.sizes.begin(), index_lines.sizes.end() - 1, lines.sizes.begin());
  return lines;
}

void gather(const TensorBase& self, int64_t dim, const TensorBase& index, bool /*sparse_grad*/,
            const TensorBase& out) {
  if (index.numel() == 0) return;
  const View indices = View(index).lines_along(dim);
  const View table = lines_beside(indices, self, dim);
  check_indices(indices, wrap_dim(dim, self.dim()), table.size(-1), IndexStyle::Gather);
  gather_lines(table, indices, View(out).lines_along(dim));
}

void scatter(const TensorBase& self, int64_t dim, const TensorBase& index, const TensorBase& src,
             std::string_view combine) {
  if (index.numel() == 0) return;
  const View indices = View(index).lines_along(dim);
  const View table = lines_beside(indices, self, dim);
  const View values = lines_beside(indices, src, dim).narrowed(-1, 0, indices.size(-1));
  check_indices(indices, wrap_dim(dim, self.dim()), table.size(-1), IndexStyle::Gather);
  if (combine == "assign") return write_indexed(table.inserted(-2), indices, values);
  fold_indexed(fold_named(combine), table, indices, values);
}

// What several indices pick in a tensor, as one index into a table.
class Lookup {
 public:
  Lookup(const TensorBase& self, IntArrayRef dims, ArrayRef<TensorBase> indices, int64_t position,
         bool from_end)
      : position_(position), index_rank_(indices[0].dim()) {
    const DimVector sizes = distinct_sizes(indices);
    table_ = self;
    Term offset = 0;
    std::optional<Term> is_inside;
    int64_t span = 1;
    for (int64_t i = std::ssize(dims) - 1; i >= 0; --i) {
      const int64_t size = self.size(dims[i]);
      list_ = View(indices[i]).with(sizes, indices[i].strides());
      check_indices(list_, dims[i], size, from_end ? IndexStyle::Python : IndexStyle::Select);
      const Term index = from_end ? multiply_add(list_, list_ < Term(0), size) : list_;
      if (dims.size() == 1) {
        table_ = table_.lines_along(dims[i]);
        if (from_end) list_ = stored(index);
        return;
      }
      const Term fits = equal(index, clamp(index, 0, size - 1));
      is_inside = is_inside ? both(*is_inside, fits) : fits;
      offset = multiply_add(offset, index, self.stride(dims[i]));
      span += (size - 1) * self.stride(dims[i]);
    }
    for (int64_t dim = self.dim() - 1; dim >= 0; --dim) {
      if (std::ranges::count(dims, dim) != 0) table_ = table_.selected(dim, 0);
    }
    table_ = table_.inserted(-1, self.numel() > 0 ? span : 0);
    table_.strides.back() = 1;
    list_ = stored(where(is_inside.value(), offset, -1));
  }

  void read(const View& values) const {
    read_indexed(table_for_each(), list_, indexed_last(values));
  }

  void write(const View& values, IntArrayRef index_sizes, std::string_view combine) const {
    const IntArrayRef others = IntArrayRef(table_.sizes).slice(0, table_.rank() - 1);
    DimVector sizes = others.slice(0, position_);
    sizes.append(index_sizes);
    sizes.append(others.slice(position_));
    const View all = indexed_last(values.expanded(sizes));
    if (combine == "assign") return write_indexed(table_for_each(), list_, all);
    fold_indexed(fold_named(combine), table_, flattened(list_.expanded(index_sizes)),
                 flattened(all, all.rank() - index_rank_, all.rank()));
  }

 private:
  View indexed_last(View values) const {
    for (int64_t i = 0; i < index_rank_; ++i) values = values.moved(position_, -1);
    return values;
  }

  View table_for_each() const {
    View table = table_;
    for (int64_t i = 0; i < index_rank_; ++i) table = table.inserted(-2);
    return table;
  }

  // The dimensions that are not indexed, and then the one that `list_` counts along.
  View table_;
  View list_;
  int64_t position_;
  int64_t index_rank_;
};

void index(const TensorBase& self, IntArrayRef dims, ArrayRef<TensorBase> indices, int64_t position,
           bool from_end, const TensorBase& out) {
  Lookup(self, dims, indices, position, from_end).read(out);
}

void index_put(const TensorBase& self, IntArrayRef dims, ArrayRef<TensorBase> indices,
               int64_t position, bool from_end, const TensorBase& values,
               std::string_view combine) {
  Lookup(self, dims, indices, position, from_end).write(values, indices[0].sizes(), combine);
}

}  // namespace

void register_indexing_kernels() {
  kernels::gather.set(kVulkan, gather);
  kernels::_scatter_.set(kVulkan, scatter);
  kernels::_index.set(kVulkan, index);
  kernels::_index_put_.set(kVulkan, index_put);
}

}  // namespace rush::vulkan_backend
