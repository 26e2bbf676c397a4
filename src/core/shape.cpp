#include "core/shape.h"

#include <algorithm>
#include <numeric>

#include "core/check.h"

namespace rush {
namespace {

DimVector ascending(size_t count) {
  DimVector dims(count);
  std::iota(dims.begin(), dims.end(), 0);
  return dims;
}

// The stride of the dimension outside one of `size`. Empty dimensions count as 1, as in PyTorch.
int64_t outer_stride(int64_t stride, int64_t size, IntArrayRef sizes) {
  int64_t outer = 0;
  check(!__builtin_mul_overflow(stride, std::max<int64_t>(size, 1), &outer),
        "sizes {} are too large: their product overflows", sizes);
  return outer;
}

}  // namespace

void fail_dim_out_of_range(int64_t dim, int64_t rank) {
  const int64_t extent = std::max<int64_t>(rank, 1);
  fail<IndexError>("dimension {} is out of range: expected {} to {}", dim, -extent, extent - 1);
}

DimVector wrap_dims(IntArrayRef dims, int64_t rank) {
  DimVector wrapped;
  for (const int64_t given : dims) {
    const int64_t dim = wrap_dim(given, rank);
    check(std::find(wrapped.begin(), wrapped.end(), dim) == wrapped.end(),
          "dimension {} appears more than once in {}", dim, dims);
    wrapped.push_back(dim);
  }
  return wrapped;
}

int64_t checked_numel(IntArrayRef sizes) {
  int64_t numel = 1;
  bool overflows = false;
  for (const int64_t size : sizes) {
    check(size >= 0, "sizes must not be negative, but got {}", sizes);
    overflows |= __builtin_mul_overflow(numel, size, &numel);
  }
  check(!overflows, "sizes {} are too large: their product overflows", sizes);
  return numel;
}

DimVector broadcast_sizes(IntArrayRef a, IntArrayRef b) {
  DimVector sizes(a.size() >= b.size() ? a : b);
  const IntArrayRef shorter = a.size() >= b.size() ? b : a;
  const size_t first = sizes.size() - shorter.size();
  for (size_t dim = first; dim < sizes.size(); ++dim) {
    const int64_t other = shorter[dim - first];
    if (sizes[dim] == 1) sizes[dim] = other;
    check(other == sizes[dim] || other == 1,
          "sizes {} and {} do not broadcast: in dimension {} they differ, and neither is 1", a, b,
          dim);
  }
  return sizes;
}

bool broadcasts_to(IntArrayRef sizes, IntArrayRef target) {
  if (sizes.size() > target.size()) return false;
  return std::equal(sizes.begin(), sizes.end(), target.end() - sizes.size(),
                    [](int64_t from, int64_t to) { return from == to || from == 1; });
}

DimVector dim_order_of(MemoryFormat format, int64_t rank) {
  check(format != MemoryFormat::Preserve, "preserve_format cannot be used here: name a format");
  DimVector order = ascending(rank);
  if (format == MemoryFormat::Contiguous) return order;
  const int64_t needed = format == MemoryFormat::ChannelsLast ? 4 : 5;
  check(rank == needed, "{} needs a tensor of {} dimensions, but got {}", format, needed, rank);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

DimVector dim_order_of(IntArrayRef sizes, IntArrayRef strides) {
  DimVector order = ascending(sizes.size());
  const auto rank = static_cast<int64_t>(order.size());
  // An insertion sort from the innermost dimension, which steps over those that tell nothing.
  for (int64_t start = rank - 2; start >= 0; --start) {
    int64_t moving = start;
    for (int64_t inner = start + 1; inner < rank; ++inner) {
      const int64_t a = order[moving];
      const int64_t b = order[inner];
      if (strides[a] == 0 || strides[b] == 0) continue;
      if (strides[a] > strides[b]) break;
      if (strides[a] < strides[b] || sizes[a] < sizes[b]) {
        std::swap(order[moving], order[inner]);
        moving = inner;
      }
    }
  }
  return order;
}

DimVector dense_strides(IntArrayRef sizes, IntArrayRef dim_order) {
  DimVector strides(sizes.size());
  int64_t stride = 1;
  for (size_t i = sizes.size(); i-- > 0;) {
    strides[dim_order[i]] = stride;
    stride = outer_stride(stride, sizes[dim_order[i]], sizes);
  }
  return strides;
}

DimVector dense_strides(IntArrayRef sizes, MemoryFormat format) {
  return dense_strides(sizes, dim_order_of(format, static_cast<int64_t>(sizes.size())));
}

DimVector contiguous_strides(IntArrayRef sizes) {
  DimVector strides(sizes);
  int64_t stride = 1;
  for (size_t dim = sizes.size(); dim-- > 0;) {
    strides[dim] = stride;
    stride = outer_stride(stride, sizes[dim], sizes);
  }
  return strides;
}

bool is_dense_in_order(IntArrayRef sizes, IntArrayRef strides, IntArrayRef dim_order) {
  int64_t expected = 1;
  for (size_t i = sizes.size(); i-- > 0;) {
    const int64_t dim = dim_order[i];
    if (sizes[dim] != 1 && strides[dim] != expected) return false;
    expected *= sizes[dim];
  }
  return true;
}

int64_t span_of(IntArrayRef sizes, IntArrayRef strides) {
  check(sizes.size() == strides.size(), "sizes {} and strides {} differ in length", sizes, strides);
  int64_t span = 1;
  bool empty = false;
  bool overflows = false;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    check(sizes[dim] >= 0, "sizes must not be negative, but got {}", sizes);
    check(strides[dim] >= 0, "strides must not be negative, but got {}", strides);
    int64_t reach = 0;
    overflows |= __builtin_mul_overflow(sizes[dim] - 1, strides[dim], &reach);
    overflows |= __builtin_add_overflow(span, reach, &span);
    empty |= sizes[dim] == 0;
  }
  if (empty) return 0;
  check(!overflows, "sizes {} with strides {} are too large: offsets overflow", sizes, strides);
  return span;
}

}  // namespace rush
