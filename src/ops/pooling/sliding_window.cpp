#include "ops/pooling/sliding_window.h"

#include "core/check.h"

namespace rush {
namespace {

// The upper limit is PyTorch's, and keeps the product of any two in range.
int64_t bounded_entry_of(const char* name, IntArrayRef values, int64_t axis, int64_t rank,
                         int64_t least) {
  const int64_t value = entry_of(name, values, axis, rank);
  check(value >= least && value <= INT32_MAX, "{} must be from {} to {}, but is {}", name, least,
        INT32_MAX, value);
  return value;
}

}  // namespace

int64_t SlidingWindow::places(int64_t extent, bool ceil_mode) const {
  int64_t room = 0;
  check(
      !__builtin_add_overflow(extent, 2 * padding - reach() + (ceil_mode ? stride - 1 : 0), &room),
      "a dimension of size {} is too large to pad", extent);
  if (room < 0) return 0;
  const int64_t last = room / stride;
  // Rounding up must not add a window that starts past the input.
  return ceil_mode && last * stride - padding >= extent ? last : last + 1;
}

SlidingWindow PoolingWindow::along(int64_t axis, int64_t rank) const {
  const int64_t size = bounded_entry_of("kernel_size", kernel_size, axis, rank, 1);
  const SlidingWindow window{
      .size = size,
      .stride = stride.empty() ? size : bounded_entry_of("stride", stride, axis, rank, 1),
      .padding = bounded_entry_of("padding", padding, axis, rank, 0),
      .dilation = dilation.empty() ? 1 : bounded_entry_of("dilation", dilation, axis, rank, 1)};
  check(window.padding <= size / 2, "padding must be at most half of kernel_size {}, but is {}",
        size, window.padding);
  return window;
}

int64_t entry_of(const char* name, IntArrayRef values, int64_t axis, int64_t rank) {
  check(values.size() == 1 || static_cast<int64_t>(values.size()) == rank,
        "{} must be one number or {}, but is {}", name, rank, values);
  return values[values.size() == 1 ? 0 : axis];
}

}  // namespace rush
