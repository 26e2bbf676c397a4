// Python's indexing by tensors: `x[rows, :, columns]`. An undefined index stands for `:`.

#include <algorithm>

#include "core/tensor_spec.h"
#include "internal_ops/_index.h"
#include "internal_ops/_index_put.h"
#include "ops/indexing/index_checks.h"

namespace rush {
namespace {

// The arguments of `_index` and `_index_put_`.
struct IntegerIndices {
  DimVector dims;
  std::vector<Tensor> tensors;
  int64_t position = 0;
};

bool is_mask(const Tensor& index) {
  return index.defined() && (index.dtype() == kBool || index.dtype() == kByte);
}

void check_indices(const Tensor& self, TensorList indices) {
  int64_t dim = 0;
  for (const Tensor& index : indices) {
    const int64_t covered = is_mask(index) ? index.dim() : 1;
    check<IndexError>(dim + covered <= self.dim(), "too many indices for a tensor of sizes {}",
                      self.sizes());
    if (is_mask(index)) {
      check<IndexError>(index.dim() > 0 && index.sizes() == self.sizes().slice(dim, covered),
                        "a mask of sizes {} does not match sizes {} from dimension {} on",
                        index.sizes(), self.sizes(), dim);
    } else if (index.defined()) {
      check<IndexError>(index.dtype() == kLong || index.dtype() == kInt,
                        "indices must be int64, int32, bool or uint8, but got {}", index.dtype());
    }
    dim += covered;
  }
}

DimVector common_sizes(TensorList indices) try {
  DimVector sizes;
  for (const Tensor& index : indices) sizes = broadcast_sizes(sizes, index.sizes());
  return sizes;
} catch (const Error& error) {
  fail<IndexError>("the indices do not go together: {}", error.what());
}

IntegerIndices to_integers(const Tensor& self, TensorList indices) {
  IntegerIndices integers;
  int64_t dim = 0;
  for (const Tensor& index : indices) {
    for (const Tensor& tensor : is_mask(index) ? index.nonzero_numpy() : std::vector{index}) {
      if (tensor.defined()) {
        integers.dims.push_back(dim);
        integers.tensors.push_back(tensor.is_cpu() ? tensor.to(self.device()) : tensor);
      }
      ++dim;
    }
  }
  check<IndexError>(!integers.dims.empty(), "expected at least one index that is not None");
  const DimVector sizes = common_sizes(integers.tensors);
  for (Tensor& tensor : integers.tensors) tensor = tensor.expand(sizes);
  // The dimensions of adjacent indices stay in their place. Others come first.
  const bool adjacent = integers.dims.back() - integers.dims.front() < std::ssize(integers.dims);
  integers.position = adjacent ? integers.dims.front() : 0;
  return integers;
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

// The only index, if it is a mask, in a shape that broadcasts to `self`.
Tensor sole_mask(const Tensor& self, TensorList indices) {
  const auto is_given = [](const Tensor& index) { return index.defined(); };
  const Tensor* given = std::ranges::find_if(indices, is_given);
  if (std::ranges::count_if(indices, is_given) != 1 || given->dtype() != kBool) return {};
  DimVector sizes(given->sizes());
  sizes.resize(self.dim() - (given - indices.begin()), 1);
  return given->view(sizes);
}

}  // namespace

namespace rules {

TensorSpec _index(const TensorBase& self, IntArrayRef dims, ArrayRef<TensorBase> indices,
                  int64_t position) {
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
                 int64_t position, const TensorBase& values, std::string_view /*combine*/) {
  const DimVector sizes = _index(self, dims, indices, position).sizes;
  check(broadcasts_to(values.sizes(), sizes),
        "values of sizes {} do not broadcast to the indexed sizes {}", values.sizes(), sizes);
  check_same_dtype(self, values);
}

}  // namespace rules

namespace composite {

Tensor index(const Tensor& self, TensorList indices) {
  check_indices(self, indices);
  const IntegerIndices integers = to_integers(self, indices);
  return _index(self, integers.dims, integers.tensors, integers.position);
}

Tensor _unsafe_index(const Tensor& self, TensorList indices) { return index(self, indices); }

void index_put_(const Tensor& self, TensorList indices, const Tensor& values, bool accumulate) {
  check_indices(self, indices);
  // `x[mask] = number` has no size that depends on data, so a graph can plan it.
  if (!accumulate && values.numel() == 1 && values.dim() <= 1) {
    if (const Tensor mask = sole_mask(self, indices); mask.defined()) {
      self.masked_fill_(mask, values.view(IntArrayRef()));
      return;
    }
  }
  IntegerIndices integers = to_integers(self, indices);
  for (Tensor& index : integers.tensors) index = apart_from(self, index);
  _index_put_(self, integers.dims, integers.tensors, integers.position, apart_from(self, values),
              accumulate ? "sum" : "assign");
}

Tensor index_put(const Tensor& self, TensorList indices, const Tensor& values, bool accumulate) {
  return self.clone().index_put_(indices, values, accumulate);
}

Tensor take(const Tensor& self, const Tensor& index) {
  check(index.dtype() == kLong, "indices must be int64, but got {}", index.dtype());
  return _index(self.reshape({-1}), 0, index, 0);
}

}  // namespace composite
}  // namespace rush
