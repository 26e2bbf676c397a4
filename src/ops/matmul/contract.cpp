#include "ops/matmul/contract.h"

#include <algorithm>

namespace rush {
namespace {

bool contains(IntArrayRef dims, int64_t dim) {
  return std::find(dims.begin(), dims.end(), dim) != dims.end();
}

}  // namespace

Tensor sum_over(const Tensor& tensor, IntArrayRef dims) {
  return dims.empty() ? tensor : tensor.sum(dims, /*keepdim=*/true);
}

Tensor contract(Tensor left, Tensor right, IntArrayRef dims) {
  struct Group {
    DimVector dims;
    int64_t size = 1;
  } batch, rows, columns, depth, only_left, only_right;
  for (int64_t dim = 0; dim < left.dim(); ++dim) {
    const bool in_left = left.size(dim) != 1;
    const bool in_right = right.size(dim) != 1;
    const bool is_summed = contains(dims, dim) && (in_left || in_right);
    Group& group = in_left && in_right ? (is_summed ? depth : batch)
                   : in_left           ? (is_summed ? only_left : rows)
                                       : (is_summed ? only_right : columns);
    group.dims.push_back(dim);
    group.size *= in_left ? left.size(dim) : right.size(dim);
  }
  left = sum_over(left, only_left.dims);
  right = sum_over(right, only_right.dims);
  if (depth.dims.empty()) return left.mul(right);

  // In this order each operand is a batch of matrices, as the other's dimensions have size 1.
  DimVector order;
  for (const Group* group : {&batch, &rows, &depth, &columns, &only_left, &only_right})
    order.append(group->dims);
  DimVector sizes;
  DimVector inverse(order.size());
  for (const int64_t dim : order) {
    inverse[dim] = static_cast<int64_t>(sizes.size());
    sizes.push_back(contains(dims, dim)   ? 1
                    : left.size(dim) != 1 ? left.size(dim)
                                          : right.size(dim));
  }
  const Tensor product =
      left.permute(order)
          .reshape({batch.size, rows.size, depth.size})
          .bmm(right.permute(order).reshape({batch.size, depth.size, columns.size}));
  return product.view(sizes).permute(inverse);
}

}  // namespace rush
