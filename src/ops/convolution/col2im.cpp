#include <algorithm>

#include <rushlight/tensor.h>

#include "core/check.h"
#include "core/shape.h"
#include "ops/convolution/window.h"

namespace rush::composite {
namespace {

struct FoldedAxis {
  int64_t size;
  int64_t taps;
  int64_t dilation;
  int64_t padding;
  int64_t stride;

  int64_t padded_size() const { return size + 2 * padding; }
  int64_t reach(int64_t some_taps) const { return (some_taps - 1) * dilation + 1; }
  int64_t places() const { return (padded_size() - reach(taps)) / stride + 1; }
  // So many neighbouring taps fall on different pixels at all places, and can be added in one go.
  int64_t disjoint_taps() const { return (stride + dilation - 1) / dilation; }

  // A view whose dimension `dim` runs over the places, and whose new last one over the taps.
  Tensor under_taps(const Tensor& padded, int64_t dim, int64_t first, int64_t count) const {
    return padded.slice(dim, first * dilation)
        .unfold(dim, reach(count), stride)
        .narrow(dim, 0, places())
        .slice(-1, 0, std::nullopt, dilation);
  }
};

int64_t one_of_pair(const char* name, IntArrayRef values, int64_t axis, int64_t least) {
  check(values.size() == 1 || values.size() == 2, "{} must be one or two numbers, but is {}", name,
        values);
  const int64_t value = along(values, axis);
  check(value >= least && value <= INT32_MAX, "{} must be from {} to {}, but is {}", name, least,
        INT32_MAX, values);
  return value;
}

}  // namespace

Tensor col2im(const Tensor& self, IntArrayRef output_size, IntArrayRef kernel_size,
              IntArrayRef dilation, IntArrayRef padding, IntArrayRef stride) {
  const auto axis = [&](int64_t index) {
    const FoldedAxis folded{one_of_pair("output_size", output_size, index, 0),
                            one_of_pair("kernel_size", kernel_size, index, 1),
                            one_of_pair("dilation", dilation, index, 1),
                            one_of_pair("padding", padding, index, 0),
                            one_of_pair("stride", stride, index, 1)};
    check(folded.reach(folded.taps) <= folded.padded_size(),
          "the window covers {} pixels, but the output has only {} with its padding",
          folded.reach(folded.taps), folded.padded_size());
    return folded;
  };
  const FoldedAxis height = axis(0);
  const FoldedAxis width = axis(1);
  check((self.dim() == 2 || self.dim() == 3) && self.size(-2) > 0,
        "expected sizes [batch, channels x taps, places] or [channels x taps, places], but got {}",
        self.sizes());
  check(self.size(-2) % (height.taps * width.taps) == 0,
        "{} rows do not divide among the {} x {} taps of the window", self.size(-2), height.taps,
        width.taps);
  check(self.size(-1) == checked_numel({height.places(), width.places()}),
        "the window has {} x {} places, but the input has {} columns", height.places(),
        width.places(), self.size(-1));

  const int64_t channels = self.size(-2) / (height.taps * width.taps);
  const Tensor columns = self.unflatten(-1, {height.places(), width.places()})
                             .unflatten(-3, {channels, height.taps, width.taps})
                             .movedim({-4, -3}, {-2, -1});
  DimVector sizes = self.sizes().slice(0, self.dim() - 2);
  sizes.append({channels, height.padded_size(), width.padded_size()});
  const Tensor padded = self.new_zeros(sizes);
  for (int64_t y = 0; y < height.taps; y += height.disjoint_taps()) {
    const int64_t rows = std::min(height.disjoint_taps(), height.taps - y);
    const Tensor band = height.under_taps(padded, padded.dim() - 2, y, rows);
    for (int64_t x = 0; x < width.taps; x += width.disjoint_taps()) {
      const int64_t count = std::min(width.disjoint_taps(), width.taps - x);
      width.under_taps(band, padded.dim() - 1, x, count)
          .add_(columns.narrow(-2, y, rows).narrow(-1, x, count));
    }
  }
  return padded.narrow(-2, height.padding, height.size)
      .narrow(-1, width.padding, width.size)
      .contiguous();
}

}  // namespace rush::composite
