#include "backends/cpu/indexing/offsets.h"

#include <atomic>

#include "backends/cpu/row_walk.h"
#include "core/check.h"

namespace rush::cpu {
namespace {

constexpr int64_t kGrain = 32768;

// One dimension of the table.
struct Bounds {
  int64_t dim;
  int64_t size;
  int64_t stride;
  int64_t lowest;
  IndexStyle style;
};

Bounds bounds_of(const TensorBase& table, int64_t dim, IndexStyle style) {
  const int64_t size = table.dim() > 0 ? table.size(dim) : 1;
  const int64_t stride = table.dim() > 0 ? table.stride(dim) : 0;
  return {dim, size, stride, style == IndexStyle::Python ? -size : 0, style};
}

[[noreturn]] void fail_outside(const Bounds& bounds, int64_t index) {
  if (bounds.style == IndexStyle::Gather) fail(kIndexOutOfRange, index, bounds.dim, bounds.size);
  fail<IndexError>(kIndexOutOfRange, index, bounds.dim, bounds.size);
}

// Whether every index is from 0 to just below `size`.
bool all_below(const StridedView& index, int64_t size) {
  const LoopNest nest(index);
  std::atomic<bool> inside = true;
  parallel_for(0, nest.steps(), kGrain, [&](int64_t begin, int64_t end) {
    walk_rows(nest, begin, end, [&](const RowOfSteps& row) {
      const auto* values = reinterpret_cast<const uint64_t*>(index.data) + row.starts[0];
      // The sign bit of one term or the other is set outside the range, with no comparison.
      uint64_t signs = 0;
      for (int64_t i = 0; i < row.count; ++i) {
        const uint64_t value = values[i * row.strides[0]];
        signs |= value | (static_cast<uint64_t>(size - 1) - value);
      }
      if (static_cast<int64_t>(signs) < 0) inside.store(false, std::memory_order_relaxed);
    });
  });
  return inside;
}

template <class Index>
void add_offsets(const StridedView& index, const Bounds bounds, const StridedView& sums) {
  const LoopNest nest({sums, index});
  parallel_for(0, nest.steps(), kGrain, [&](int64_t begin, int64_t end) {
    walk_rows(nest, begin, end, [&](const RowOfSteps row) {
      auto* offsets = reinterpret_cast<int64_t*>(sums.data) + row.starts[0];
      const auto* values = reinterpret_cast<const Index*>(index.data) + row.starts[1];
      for (int64_t i = 0; i < row.count; ++i) {
        const int64_t value = values[i * row.strides[1]];
        if (value < bounds.lowest || value >= bounds.size) fail_outside(bounds, value);
        offsets[i] += (value < 0 ? value + bounds.size : value) * bounds.stride;
      }
    });
  });
}

}  // namespace

Offsets::Offsets(const TensorBase& table, IntArrayRef dims, ArrayRef<TensorBase> indices,
                 IndexStyle style) {
  const DimVector sizes = distinct_sizes(indices);
  const auto distinct = [&](const TensorBase& index) {
    return StridedView(index.data_ptr(), index.dtype(), sizes, index.strides());
  };

  // The usual index serves as it is.
  const Bounds first = bounds_of(table, dims[0], style);
  if (indices.size() == 1 && indices[0].dtype() == kLong &&
      all_below(distinct(indices[0]), first.size)) {
    data_ = indices[0].data_ptr<int64_t>();
    scale_ = first.stride;
    strides_ = indices[0].strides();
    return;
  }

  const Scratch<int64_t>& sums = sums_.emplace(checked_numel(sizes));
  std::fill(sums.begin(), sums.end(), 0);
  data_ = sums.data();
  strides_ = contiguous_strides(sizes);
  for (size_t i = 0; i < indices.size(); ++i) {
    const auto add = indices[i].dtype() == kLong ? add_offsets<int64_t> : add_offsets<int32_t>;
    add(distinct(indices[i]), bounds_of(table, dims[i], style), {data_, kLong, sizes, strides_});
  }
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (sizes[dim] == 1) strides_[dim] = 0;
  }
}

}  // namespace rush::cpu
