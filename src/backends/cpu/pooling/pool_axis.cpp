#include "backends/cpu/pooling/pool.h"

namespace rush::cpu {
namespace {

void slide(PoolAxis& axis, const SlidingWindow& window, bool count_padding) {
  for (int64_t place = 0; place < axis.places; ++place) {
    axis.spans[place] = sliding_span(window, place, axis.extent, count_padding);
  }
  axis.step = window.dilation;
  axis.window = window;
}

void divide_evenly(PoolAxis& axis) {
  // place * extent / places, kept as a quotient and a remainder so that nothing overflows.
  int64_t first = 0;
  int64_t remainder = 0;
  for (PoolSpan& span : axis.spans) {
    remainder += axis.extent;
    const int64_t whole = remainder / axis.places;
    remainder %= axis.places;
    const int64_t count = whole + (remainder > 0 ? 1 : 0);
    span = {first, count, count};
    first += whole;
  }
  const int64_t share = axis.extent / axis.places;
  if (share * axis.places == axis.extent) axis.window = {.size = share, .stride = share};
}

}  // namespace

PoolAxis::PoolAxis(const PoolGeometry& geometry, int64_t dim)
    : extent(geometry.input_sizes.end()[dim]),
      places(geometry.output_sizes.end()[dim]),
      spans(places) {
  if (geometry.windows) {
    slide(*this, geometry.windows->along(geometry.rank + dim, geometry.rank),
          geometry.count_padding);
  } else {
    divide_evenly(*this);
  }
  if (!geometry.divisor_override) return;
  for (PoolSpan& span : spans) span.divisor = dim == -1 ? *geometry.divisor_override : 1;
}

PoolAxis::PoolAxis(int64_t extent, int64_t places) : extent(extent), places(places), spans(places) {
  divide_evenly(*this);
}

}  // namespace rush::cpu
