#include "ops/pooling/sliding_window.h"

#include "core/check.h"

namespace rush {
namespace {

// The upper limit is PyTorch's, and keeps the product of any two in range.
void check_pair(const char* name, IntArrayRef values, int64_t least) {
  check(values.size() == 1 || values.size() == 2, "{} must be one or two numbers, but is {}", name,
        values);
  for (const int64_t value : values) {
    check(value >= least && value <= INT32_MAX, "{} must be from {} to {}, but is {}", name, least,
          INT32_MAX, value);
  }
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

std::array<SlidingWindow, 2> sliding_windows(IntArrayRef kernel_size, IntArrayRef stride,
                                             IntArrayRef padding, IntArrayRef dilation) {
  if (stride.empty()) stride = kernel_size;
  check_pair("kernel_size", kernel_size, 1);
  check_pair("stride", stride, 1);
  check_pair("padding", padding, 0);
  check_pair("dilation", dilation, 1);
  const std::array<SlidingWindow, 2> windows = {
      {{kernel_size.front(), stride.front(), padding.front(), dilation.front()},
       {kernel_size.back(), stride.back(), padding.back(), dilation.back()}}};
  for (const SlidingWindow& window : windows) {
    check(window.padding <= window.size / 2,
          "padding must be at most half of kernel_size {}, but is {}", window.size, window.padding);
  }
  return windows;
}

}  // namespace rush
