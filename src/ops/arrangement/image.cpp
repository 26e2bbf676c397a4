// Moving an image's elements between its channels and its pixels.

#include <rushlight/ops/constant_pad_nd.h>
#include <rushlight/ops/empty.h>

#include "core/check.h"
#include "core/shape.h"

namespace rush::composite {
namespace {

void check_shuffle(const Tensor& self, int64_t factor) {
  check(self.dim() >= 3, "expected channels, height and width, but got sizes {}", self.sizes());
  check(factor > 0, "the factor must be positive, but got {}", factor);
}

// An uninitialised tensor like `self`, in the same memory format, with other last three sizes.
Tensor empty_image(const Tensor& self, IntArrayRef channels_height_width) {
  DimVector sizes(self.sizes().slice(0, self.dim() - 3));
  sizes.append(channels_height_width);
  return empty(sizes, self.options(), self.suggest_memory_format());
}

// Both of these are views of sizes [..., channels, factor, factor, height, width].
Tensor blocks_in_channels(const Tensor& image, int64_t factor) {
  return image.unflatten(-3, {image.size(-3) / factor / factor, factor, factor});
}
Tensor blocks_in_pixels(const Tensor& image, int64_t factor) {
  return image.unflatten(-2, {image.size(-2) / factor, factor})
      .unflatten(-1, {image.size(-1) / factor, factor})
      .movedim({-3, -1}, {-4, -3});
}

// An `int[2]` may hold one number for both.
DimVector as_pair(IntArrayRef values, int64_t least, const char* name) {
  check((values.size() == 1 || values.size() == 2) && values.front() >= least &&
            values.back() >= least,
        "{} must be one or two numbers of at least {}, but got {}", name, least, values);
  return {values.front(), values.back()};
}

}  // namespace

Tensor pixel_shuffle(const Tensor& self, int64_t upscale_factor) {
  const int64_t factor = upscale_factor;
  check_shuffle(self, factor);
  const int64_t area = checked_numel({factor, factor});
  check(self.size(-3) % area == 0, "{} channels do not divide by the factor's square, {}",
        self.size(-3), area);
  Tensor result = empty_image(self, {self.size(-3) / area, checked_numel({self.size(-2), factor}),
                                     checked_numel({self.size(-1), factor})});
  blocks_in_pixels(result, factor).copy_(blocks_in_channels(self, factor));
  return result;
}

Tensor pixel_unshuffle(const Tensor& self, int64_t downscale_factor) {
  const int64_t factor = downscale_factor;
  check_shuffle(self, factor);
  check(self.size(-2) % factor == 0 && self.size(-1) % factor == 0,
        "a height of {} and a width of {} do not both divide by the factor, {}", self.size(-2),
        self.size(-1), factor);
  Tensor result = empty_image(self, {checked_numel({self.size(-3), factor, factor}),
                                     self.size(-2) / factor, self.size(-1) / factor});
  blocks_in_channels(result, factor).copy_(blocks_in_pixels(self, factor));
  return result;
}

Tensor channel_shuffle(const Tensor& self, int64_t groups) {
  check(self.dim() > 2, "expected at least 3 dimensions, but got sizes {}", self.sizes());
  check(groups > 0 && self.size(1) % groups == 0, "{} channels do not divide into {} groups",
        self.size(1), groups);
  const int64_t members = self.size(1) / groups;
  Tensor result = empty(self.sizes(), self.options(), self.suggest_memory_format());
  result.unflatten(1, {members, groups})
      .copy_(self.unflatten(1, {groups, members}).transpose(1, 2));
  return result;
}

Tensor native_channel_shuffle(const Tensor& self, int64_t groups) {
  return channel_shuffle(self, groups);
}

Tensor im2col(const Tensor& self, IntArrayRef kernel_size, IntArrayRef dilation,
              IntArrayRef padding, IntArrayRef stride) {
  const DimVector kernel = as_pair(kernel_size, 1, "kernel_size");
  const DimVector gaps = as_pair(dilation, 1, "dilation");
  const DimVector border = as_pair(padding, 0, "padding");
  const DimVector steps = as_pair(stride, 1, "stride");
  check(
      (self.dim() == 3 || self.dim() == 4) && checked_numel(self.sizes().slice(self.dim() - 3)) > 0,
      "expected an image or a batch of them, with channels and pixels, but got sizes {}",
      self.sizes());
  Tensor windows = constant_pad_nd(self, {border[1], border[1], border[0], border[0]});
  for (const int axis : {0, 1}) {
    const int64_t reach = span_of(kernel[axis], gaps[axis]);
    windows = windows.unfold(self.dim() - 2 + axis, reach, steps[axis]);
    windows = windows.slice(-1, 0, reach, gaps[axis]);
  }
  const Tensor columns = windows.movedim({-2, -1}, {-4, -3}).clone(MemoryFormat::Contiguous);
  return columns.flatten(-2).flatten(-4, -2);
}

}  // namespace rush::composite
