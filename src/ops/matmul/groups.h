#pragma once

// How `_grouped_mm` with offsets comes down to plain products, on any device.

#include "core/check.h"
#include "core/make_tensor.h"

namespace rush {

/// Calls `multiply(left, right, out)` with the parts of each group that is not empty. `ends` are
/// the offsets, on the host. What lies in no group is left as it is.
template <class Multiply>
void for_each_group(const TensorBase& left, const TensorBase& right, ArrayRef<int32_t> ends,
                    const TensorBase& out, const Multiply& multiply) {
  const int64_t left_dim = right.dim() == 3 ? 0 : 1;
  const int64_t right_dim = left.dim() == 3 ? 1 : 0;
  const int64_t total = left.dim() == 2 ? left.size(left_dim) : right.size(right_dim);
  for (size_t group = 0; group < ends.size(); ++group) {
    const int64_t first = group == 0 ? 0 : ends[group - 1];
    const int64_t end = ends[group];
    check(first <= end && end <= total,
          "offs must not decrease nor exceed {}, but goes from {} to {}", total, first, end);
    if (first == end || left.numel() == 0 || right.numel() == 0) continue;
    // One matrix of a batch, or else a span of a matrix's dimension `dim`.
    const auto part_of = [&](const TensorBase& tensor, int64_t dim) {
      ViewSpec view = ViewSpec::of(tensor);
      if (tensor.dim() == 3) {
        view.offset += static_cast<int64_t>(group) * tensor.stride(0);
        view.sizes.erase(view.sizes.begin());
        view.strides.erase(view.strides.begin());
      } else {
        view.offset += first * tensor.stride(dim);
        view.sizes[dim] = end - first;
      }
      return make_view(tensor, view);
    };
    multiply(part_of(left, left_dim), part_of(right, right_dim), part_of(out, left_dim));
  }
}

}  // namespace rush
