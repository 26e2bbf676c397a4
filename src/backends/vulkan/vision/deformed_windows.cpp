#include "backends/vulkan/primitives/indexed.h"
#include "backends/vulkan/primitives/moves.h"
#include "kernels/_deformed_windows.h"
#include "ops/convolution/window.h"

namespace rush::vulkan_backend {
namespace {

// Along one dimension, a pixel beside each tap.
struct Neighbour {
  Term pixel;
  Term weight;
  Term is_inside;
};

Neighbour neighbour_of(const Term& position, int step, int64_t extent) {
  const Term pixel = stored(Term(kFloor, {position}) + step);
  return {pixel.to(kLong), 1 - abs(position - pixel), both(pixel >= 0, pixel < extent)};
}

// All views here have the sizes [batch, groups, channels of a group, places, taps], or broadcast.
void deformed_windows(const TensorBase& input, const TensorBase& offset, const TensorBase& mask,
                      IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                      IntArrayRef dilation, int64_t offset_groups, const TensorBase& result) {
  if (result.numel() == 0) return;
  const auto by_taps = [&](const View& maps) {
    return flattened(maps, 2, 4).split(1, offset_groups).moved(2, -1).inserted(2);
  };
  const auto position_along = [&](int axis) -> Term {
    const auto part_of = [axis](const Term& number, int64_t width) {
      return axis == 0 ? quotient(number, width) : Term(kFmod, {number, width});
    };
    const Term place = part_of(View::positions(result.size(2)).inserted(1), offset.size(3));
    const Term tap = part_of(counting(result.size(3)), kernel_size[1]);
    const Term plain =
        place * along(stride, axis) - along(padding, axis) + tap * along(dilation, axis);
    return stored(plain.to(result.dtype()) + by_taps(offset).stepped(-1, axis, 2));
  };
  const Term y = position_along(0);
  const Term x = position_along(1);
  const View pixels = flattened(input, 2, 4).split(1, offset_groups).inserted(3).inserted(3);
  const View sums = View(result).split(1, offset_groups);
  const View values = View::temporary(sums.sizes, input.dtype());
  assign(sums, where(either(is_nan(y), is_nan(x)), kNaN, 0));
  for (int corner = 0; corner < 4; ++corner) {
    const Neighbour row = neighbour_of(y, corner / 2, input.size(2));
    const Neighbour column = neighbour_of(x, corner % 2, input.size(3));
    const Term is_inside = stored(both(row.is_inside, column.is_inside));
    read_indexed(pixels, stored(where(is_inside, row.pixel * input.size(3) + column.pixel, -1)),
                 values);
    const Term scale = mask.defined() ? Term(by_taps(mask)) : 1;
    const View weights = stored(where(is_inside, scale * row.weight * column.weight, 0));
    assign(sums, multiply_add(sums, weights, values));
  }
}

}  // namespace

void register_deformation_kernels() { kernels::_deformed_windows.set(kVulkan, deformed_windows); }

}  // namespace rush::vulkan_backend
