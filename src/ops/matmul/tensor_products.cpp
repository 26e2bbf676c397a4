#include <algorithm>

#include <rushlight/ops/_trilinear.h>
#include <rushlight/ops/tensordot.h>

#include "core/check.h"
#include "core/dim_set.h"
#include "ops/linalg/matrices.h"
#include "ops/matmul/contract.h"

namespace rush::composite {
namespace {

// The dimensions of `tensor` other than `summed`, and their sizes.
struct Remainder {
  Remainder(const Tensor& tensor, IntArrayRef summed) {
    const DimSet set = DimSet::exactly(summed, tensor.dim());
    for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
      if (set.contains(dim)) continue;
      dims.push_back(dim);
      sizes.push_back(tensor.size(dim));
    }
  }

  DimVector dims;
  DimVector sizes;
};

// A view with `rank` dimensions, of which `added` are new.
Tensor with_new_dims(Tensor tensor, IntArrayRef added, int64_t rank) {
  check(tensor.dim() + static_cast<int64_t>(added.size()) == rank,
        "sizes {} with the new dimensions {} must make {} dimensions", tensor.sizes(), added, rank);
  const DimSet set = DimSet::exactly(added, rank);
  for (int64_t dim = 0; dim < rank; ++dim) {
    if (set.contains(dim)) tensor = tensor.unsqueeze(dim);
  }
  return tensor;
}

}  // namespace

Tensor tensordot(const Tensor& self, const Tensor& other, IntArrayRef dims_self,
                 IntArrayRef dims_other) {
  check(dims_self.size() == dims_other.size(),
        "the lists of dimensions must be equally long, but are {} and {}", dims_self, dims_other);
  check_same_dtype(self, other);
  Tensor left = self;
  Tensor right = other;
  DimVector depths;
  for (size_t i = 0; i < dims_self.size(); ++i) {
    const int64_t here = self.size(dims_self[i]);
    const int64_t there = other.size(dims_other[i]);
    check(here == there || here == 1 || there == 1,
          "dimension {} of sizes {} does not match dimension {} of sizes {}", dims_self[i],
          self.sizes(), dims_other[i], other.sizes());
    // A size of 1 broadcasts, which comes to summing the other factor first.
    if (here != there && there == 1) left = left.sum(dims_self[i], true, self.dtype());
    if (here != there && here == 1) right = right.sum(dims_other[i], true, self.dtype());
    depths.push_back(here == there ? here : 1);
  }
  const Remainder rows(self, dims_self);
  const Remainder columns(other, dims_other);
  const int64_t depth = checked_numel(depths);
  left = left.permute(joined(rows.dims, dims_self)).reshape({checked_numel(rows.sizes), depth});
  right = right.permute(joined(dims_other, columns.dims))
              .reshape({depth, checked_numel(columns.sizes)});
  return left.mm(right).view(joined(rows.sizes, columns.sizes));
}

Tensor inner(const Tensor& self, const Tensor& other) {
  if (self.dim() == 0 || other.dim() == 0) return self.mul(other);
  check(self.size(-1) == other.size(-1),
        "the last sizes must be equal, but the sizes are {} and {}", self.sizes(), other.sizes());
  return rush::tensordot(self, other, -1, -1);
}

Tensor kron(const Tensor& self, const Tensor& other) {
  DimVector outer_sizes;
  DimVector inner_sizes;
  DimVector sizes;
  for (int64_t place = std::max(self.dim(), other.dim()); place > 0; --place) {
    const int64_t blocks = place > self.dim() ? 1 : self.size(-place);
    const int64_t block = place > other.dim() ? 1 : other.size(-place);
    outer_sizes.append({blocks, 1});
    inner_sizes.append({1, block});
    sizes.push_back(checked_numel({blocks, block}));
  }
  return self.contiguous().view(outer_sizes).mul(other.contiguous().view(inner_sizes)).view(sizes);
}

Tensor bilinear(const Tensor& input1, const Tensor& input2, const Tensor& weight,
                const Tensor& bias) {
  check_rank("weight", weight, 3);
  check(input1.dim() > 0 && input1.size(-1) == weight.size(1),
        "input1 must end in the weight's {} features, but has sizes {}", weight.size(1),
        input1.sizes());
  const IntArrayRef batch = input1.sizes().slice(0, input1.dim() - 1);
  check(joined(batch, weight.size(2)) == input2.sizes(),
        "input2 must have input1's batch {} and the weight's {} features, but has sizes {}", batch,
        weight.size(2), input2.sizes());
  if (bias.defined()) {
    check_same_dtype(weight, bias);
    check(bias.dim() > 0 && bias.size(0) == weight.size(0),
          "bias must have the weight's {} outputs, but has sizes {}", weight.size(0), bias.sizes());
  }
  const int64_t rows = checked_numel(batch);
  const Tensor product =
      rush::_trilinear(input1.reshape({rows, weight.size(1)}), weight,
                       input2.reshape({rows, weight.size(2)}), {1, 3}, {0}, {1, 2}, {2, 3})
          .view(joined(batch, weight.size(0)));
  return bias.defined() ? product.add(bias) : product;
}

// `unroll_dim` only suggests how to save memory, and is not followed.
Tensor _trilinear(const Tensor& i1, const Tensor& i2, const Tensor& i3, IntArrayRef expand1,
                  IntArrayRef expand2, IntArrayRef expand3, IntArrayRef sumdim,
                  int64_t unroll_dim) {
  check_same_dtype(i1, i2);
  check_same_dtype(i1, i3);
  const int64_t rank = i1.dim() + static_cast<int64_t>(expand1.size());
  check(unroll_dim >= 0 && unroll_dim < rank, "unroll_dim must be from 0 to {}, but is {}",
        rank - 1, unroll_dim);
  const Tensor first = with_new_dims(i1, expand1, rank);
  const Tensor second = with_new_dims(i2, expand2, rank);
  const Tensor third = with_new_dims(i3, expand3, rank);
  broadcast_sizes(broadcast_sizes(first.sizes(), second.sizes()), third.sizes());
  DimVector early;
  DimVector late;
  for (const int64_t dim : wrap_dims(sumdim, rank))
    (third.size(dim) == 1 ? early : late).push_back(dim);
  const Tensor product = contract(contract(first, second, early), third, late);
  return product.squeeze(sumdim).to(i1.dtype()).contiguous();
}

}  // namespace rush::composite
