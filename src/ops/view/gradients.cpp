#include "ops/view/gradients.h"

#include <algorithm>

#include <rushlight/ops/arange.h>

#include "core/shape.h"

namespace rush {
namespace {

// False only if it is plain that all elements lie apart.
bool may_overlap(IntArrayRef sizes, IntArrayRef strides) {
  std::vector<std::pair<int64_t, int64_t>> by_stride;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (sizes[dim] > 1) by_stride.emplace_back(strides[dim], sizes[dim]);
  }
  std::sort(by_stride.begin(), by_stride.end());
  int64_t reach = 0;
  for (const auto& [stride, size] : by_stride) {
    if (stride <= reach) return true;
    reach += stride * (size - 1);
  }
  return false;
}

// A flat tensor of `length`, in which each element is the sum of the `values` that lie there.
Tensor sum_in_storage(Tensor values, IntArrayRef strides, int64_t offset, int64_t length) {
  for (int64_t dim = 0; dim < values.dim(); ++dim) {
    if (strides[dim] == 0 && values.size(dim) > 1) values = values.sum(dim, /*keepdim=*/true);
  }
  Tensor storage = values.new_zeros({length});
  if (!may_overlap(values.sizes(), strides)) {
    storage.as_strided(values.sizes(), strides, offset).copy_(values);
    return storage;
  }
  const Tensor places = arange(length, values.options().dtype(kLong));
  return storage.index_add(0, places.as_strided(values.sizes(), strides, offset).flatten(),
                           values.flatten());
}

}  // namespace

namespace composite {

Tensor select_backward(const Tensor& grad_output, IntArrayRef input_sizes, int64_t dim,
                       int64_t index) {
  Tensor whole = grad_output.new_zeros(input_sizes);
  whole.select(dim, index).copy_(grad_output);
  return whole;
}

Tensor slice_backward(const Tensor& grad_output, IntArrayRef input_sizes, int64_t dim,
                      int64_t start, int64_t end, int64_t step) {
  Tensor whole = grad_output.new_zeros(input_sizes);
  whole.slice(dim, start, end, step).copy_(grad_output);
  return whole;
}

Tensor diagonal_backward(const Tensor& grad_output, IntArrayRef input_sizes, int64_t offset,
                         int64_t dim1, int64_t dim2) {
  Tensor whole = grad_output.new_zeros(input_sizes);
  whole.diagonal(offset, dim1, dim2).copy_(grad_output);
  return whole;
}

Tensor unfold_backward(const Tensor& grad_in, IntArrayRef input_sizes, int64_t dim, int64_t size,
                       int64_t step) {
  Tensor whole = grad_in.new_zeros(input_sizes);
  const Tensor windows = whole.unfold(dim, size, step);
  // Windows overlap, but runs of `step` elements of theirs do not.
  for (int64_t first = 0; first < size; first += step) {
    const int64_t length = std::min(step, size - first);
    windows.narrow(-1, first, length).add_(grad_in.narrow(-1, first, length));
  }
  return whole;
}

}  // namespace composite

namespace gradients {

Tensor unpermute(const Tensor& grad, IntArrayRef dims) {
  DimVector inverse(dims);
  for (int64_t i = 0; i < grad.dim(); ++i) inverse[wrap_dim(dims[i], grad.dim())] = i;
  return grad.permute(inverse);
}

Tensor widen(const Tensor& grad, IntArrayRef sizes, int64_t dim, int64_t start) {
  if (grad.sizes() == sizes) return grad;
  Tensor whole = grad.new_zeros(sizes);
  whole.narrow(dim, start, grad.size(dim)).copy_(grad);
  return whole;
}

Tensor unstride(const Tensor& grad, const Tensor& input, const Tensor& view) {
  if (input.numel() == 0 || view.numel() == 0) return grad.new_zeros(input.sizes());
  const int64_t first = std::min(input.storage_offset(), view.storage_offset());
  const int64_t input_offset = input.storage_offset() - first;
  const int64_t view_offset = view.storage_offset() - first;
  const int64_t length = std::max(input_offset + span_of(input.sizes(), input.strides()),
                                  view_offset + span_of(view.sizes(), view.strides()));
  Tensor storage = sum_in_storage(grad, view.strides(), view_offset, length);
  // Elements of the input that lie in one place share its gradient equally.
  if (may_overlap(input.sizes(), input.strides())) {
    const Tensor ones = grad.new_ones({}, toRealValueType(grad.dtype())).expand(input.sizes());
    storage = storage.div(sum_in_storage(ones, input.strides(), input_offset, length).clamp_min(1));
  }
  return storage.as_strided(input.sizes(), input.strides(), input_offset);
}

}  // namespace gradients
}  // namespace rush
