#include "backends/cuda/device/strided_layout.h"

#include <algorithm>
#include <cstdlib>

#include <rushlight/tensor_base.h>

#include "backends/cuda/device/offset_map.h"
#include "core/check.h"

namespace rush::cuda_backend {
namespace {

// Half the range, so that a 32-bit index may run past the end by a whole grid.
constexpr int64_t kMaxNarrowCount = int64_t{1} << 30;

// Innermost first, without those of size 1.
DimVector dims_in_order(IntArrayRef sizes, ArrayRef<IntArrayRef> strides, DimOrder order) {
  DimVector dims;
  for (size_t dim = sizes.size(); dim-- > 0;) {
    if (sizes[dim] != 1) dims.push_back(static_cast<int64_t>(dim));
  }
  if (order == DimOrder::Memory) {
    std::sort(dims.begin(), dims.end(), [first = strides[0]](int64_t a, int64_t b) {
      return first[a] != first[b] ? first[a] < first[b] : a > b;
    });
  }
  return dims;
}

void erase_dim(StridedLayout& layout, int dim) {
  layout.sizes.erase(layout.sizes.begin() + dim);
  for (int i = 0; i < layout.operand_count; ++i) {
    layout.strides[i].erase(layout.strides[i].begin() + dim);
  }
}

int dim_to_split(const StridedLayout& layout) {
  if (layout.rank() > StridedLayout::kMaxNarrowRank) {
    return static_cast<int>(std::min_element(layout.sizes.begin() + 1, layout.sizes.end()) -
                            layout.sizes.begin());
  }
  int widest = 0;
  int64_t widest_span = 0;
  for (int dim = 0; dim < layout.rank(); ++dim) {
    for (int i = 0; i < layout.operand_count; ++i) {
      const int64_t step = std::max<int64_t>(std::abs(layout.strides[i][dim]), 1);
      const int64_t span = (layout.sizes[dim] - 1) * step;
      if (span > widest_span) {
        widest = dim;
        widest_span = span;
      }
    }
  }
  return widest;
}

}  // namespace

int64_t StridedLayout::numel() const {
  int64_t count = 1;
  for (const int64_t size : sizes) count *= size;
  return count;
}

bool StridedLayout::is_dense(int operand) const {
  int64_t expected = 1;
  for (int dim = 0; dim < rank(); ++dim) {
    if (sizes[dim] > 1 && strides[operand][dim] != expected) return false;
    expected *= sizes[dim];
  }
  return true;
}

bool StridedLayout::fits_32_bits() const {
  if (rank() > kMaxNarrowRank || numel() > kMaxNarrowCount) return false;
  for (int i = 0; i < operand_count; ++i) {
    int64_t span = 0;
    for (int dim = 0; dim < rank(); ++dim) span += (sizes[dim] - 1) * std::abs(strides[i][dim]);
    if (span > INT32_MAX) return false;
  }
  return true;
}

StridedLayout merge_dims(IntArrayRef sizes, ArrayRef<IntArrayRef> strides, DimOrder order) {
  StridedLayout layout;
  layout.operand_count = static_cast<int>(strides.size());
  const auto continues_last = [&](int64_t dim) {
    for (int i = 0; i < layout.operand_count; ++i) {
      if (strides[i][dim] != layout.strides[i].back() * layout.sizes.back()) return false;
    }
    return true;
  };
  const bool is_empty = std::find(sizes.begin(), sizes.end(), 0) != sizes.end();
  for (const int64_t dim : is_empty ? DimVector() : dims_in_order(sizes, strides, order)) {
    if (!layout.sizes.empty() && continues_last(dim)) {
      layout.sizes.back() *= sizes[dim];
      continue;
    }
    layout.sizes.push_back(sizes[dim]);
    for (int i = 0; i < layout.operand_count; ++i) layout.strides[i].push_back(strides[i][dim]);
  }
  if (layout.sizes.empty()) {
    layout.sizes.push_back(is_empty ? 0 : 1);
    for (int i = 0; i < layout.operand_count; ++i) layout.strides[i].push_back(1);
  }
  return layout;
}

DimVector broadcast_strides(IntArrayRef sizes, IntArrayRef strides, size_t rank) {
  DimVector result(rank, 0);
  for (size_t back = 1; back <= std::min(rank, sizes.size()); ++back) {
    const size_t dim = sizes.size() - back;
    if (sizes[dim] != 1) result[rank - back] = strides[dim];
  }
  return result;
}

StridedLayout layout_of(IntArrayRef sizes, ArrayRef<const TensorBase*> tensors, DimOrder order) {
  DimVector strides[StridedLayout::kMaxOperands];
  IntArrayRef lists[StridedLayout::kMaxOperands];
  for (size_t i = 0; i < tensors.size(); ++i) {
    strides[i] = broadcast_strides(tensors[i]->sizes(), tensors[i]->strides(), sizes.size());
    lists[i] = strides[i];
  }
  return merge_dims(sizes, {&lists[0], tensors.size()}, order);
}

StridedLayout split_off_half(StridedLayout& layout, PieceStart& start) {
  const int dim = dim_to_split(layout);
  StridedLayout second = layout;
  // Cutting a long row at a multiple of 16 elements keeps both halves aligned.
  const int64_t half = layout.sizes[dim] / 2;
  layout.sizes[dim] = half < 16 ? half : half / 16 * 16;
  second.sizes[dim] -= layout.sizes[dim];
  for (int i = 0; i < layout.operand_count; ++i) {
    start.offsets[i] += layout.sizes[dim] * layout.strides[i][dim];
  }
  for (StridedLayout* part : {&layout, &second}) {
    if (part->sizes[dim] == 1 && part->rank() > 1) erase_dim(*part, dim);
  }
  return second;
}

void fail_too_many_dims(int rank, int limit) {
  fail<NotImplementedError>(
      "on CUDA, tensors may have at most {} dimensions that cannot be merged, but these have {}. "
      "Call contiguous() on them first.",
      limit, rank);
}

}  // namespace rush::cuda_backend
