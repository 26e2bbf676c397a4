// Python's indexing by tensors: `x[rows, :, columns]`. An undefined index stands for `:`.

#include <algorithm>

#include "internal_ops/_index.h"
#include "internal_ops/_index_put.h"
#include "ops/indexing/operands.h"

namespace rush::composite {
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

void check_index_dtypes(TensorList indices) {
  for (const Tensor& index : indices) {
    if (index.defined()) check_index_dtype(index);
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

// The only index, if it is a mask, in a shape that broadcasts to `self`.
Tensor sole_mask(const Tensor& self, TensorList indices) {
  const auto is_given = [](const Tensor& index) { return index.defined(); };
  const Tensor* given = std::ranges::find_if(indices, is_given);
  if (std::ranges::count_if(indices, is_given) != 1 || given->dtype() != kBool) return {};
  DimVector sizes(given->sizes());
  sizes.resize(self.dim() - (given - indices.begin()), 1);
  return given->view(sizes);
}

// Indices that a mask leaves out may be anything, so all are brought into range.
std::vector<Tensor> clamped(const Tensor& self, TensorList indices) {
  check_index_dtypes(indices);
  check_indices(self, indices);
  std::vector<Tensor> inside;
  for (const Tensor& index : indices) {
    const int64_t size = self.size(std::ssize(inside));
    inside.push_back(index.defined() ? index.to(kLong).clamp(-size, size - 1) : index);
  }
  return inside;
}

}  // namespace

Tensor index(const Tensor& self, TensorList indices) {
  check_indices(self, indices);
  const IntegerIndices integers = to_integers(self, indices);
  return _index(self, integers.dims, integers.tensors, integers.position, /*from_end=*/true);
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
  _index_put_(self, integers.dims, integers.tensors, integers.position, /*from_end=*/true,
              apart_from(self, values), accumulate ? "sum" : "assign");
}

Tensor index_put(const Tensor& self, TensorList indices, const Tensor& values, bool accumulate) {
  return self.clone().index_put_(indices, values, accumulate);
}

void _index_put_impl_(const Tensor& self, TensorList indices, const Tensor& values, bool accumulate,
                      bool /*unsafe*/) {
  index_put_(self, indices, values, accumulate);
}

Tensor _unsafe_index_put(const Tensor& self, TensorList indices, const Tensor& values,
                         bool accumulate) {
  return index_put(self, indices, values, accumulate);
}

Tensor _unsafe_masked_index(const Tensor& self, const Tensor& mask, TensorList indices,
                            const Scalar& fill) {
  check_index_dtypes(indices);
  check_indices(self, indices);
  // An empty dimension has nothing to pick, so it stands for one that holds the fill.
  DimVector sizes(self.sizes());
  for (size_t dim = 0; dim < indices.size(); ++dim) {
    if (indices[dim].defined() && sizes[dim] == 0) sizes[dim] = 1;
  }
  const Tensor table = sizes == self.sizes() ? self : self.new_full({}, fill).expand(sizes);
  return index(table, clamped(table, indices)).masked_fill(mask.logical_not(), fill);
}

Tensor _unsafe_masked_index_put_accumulate(const Tensor& self, const Tensor& mask,
                                           TensorList indices, const Tensor& values) {
  if (self.numel() == 0) return self.clone();
  return index_put(self, clamped(self, indices), values.masked_fill(mask.logical_not(), 0), true);
}

Tensor take(const Tensor& self, const Tensor& index) {
  check(index.dtype() == kLong, "indices must be int64, but got {}", index.dtype());
  return _index(self.reshape({-1}), 0, index.contiguous(), 0, /*from_end=*/true);
}

void put_(const Tensor& self, const Tensor& index, const Tensor& source, bool accumulate) {
  check(index.dtype() == kLong, "indices must be int64, but got {}", index.dtype());
  check<IndexError>(index.numel() == source.numel(),
                    "expected a value for each of {} indices, but got {}", index.numel(),
                    source.numel());
  const Tensor dense = self.contiguous();
  index_put_(dense.view({-1}), apart_from(self, index),
             apart_from(self, source).reshape(index.sizes()), accumulate);
  if (!dense.is_same(self)) self.copy_(dense);
}

Tensor put(const Tensor& self, const Tensor& index, const Tensor& source, bool accumulate) {
  Tensor result = self.clone();
  put_(result, index, source, accumulate);
  return result;
}

}  // namespace rush::composite
