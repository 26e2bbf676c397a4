#include <algorithm>

#include "backends/cpu/pooling/pool.h"

namespace rush::cpu {

PoolAxis::PoolAxis(int64_t extent, int64_t places, const SlidingWindow& window, bool count_padding)
    : extent(extent), places(places), step(window.dilation), spans(places), window(window) {
  const auto steps_to_cover = [&](int64_t length) {
    return step == 1 ? length : (length + step - 1) / step;
  };
  for (int64_t place = 0; place < places; ++place) {
    const int64_t start = place * window.stride - window.padding;
    const int64_t end = start + window.reach();
    const int64_t first = start < 0 ? start + steps_to_cover(-start) * step : start;
    const int64_t count = first < extent ? steps_to_cover(std::min(end, extent) - first) : 0;
    const int64_t padded_count = std::min(end, extent + window.padding) - start;
    spans[place] = {first, count, count_padding ? padded_count : count};
  }
}

PoolAxis::PoolAxis(int64_t extent, int64_t places) : extent(extent), places(places), spans(places) {
  // place * extent / places, kept as a quotient and a remainder so that nothing overflows.
  int64_t first = 0;
  int64_t remainder = 0;
  for (PoolSpan& span : spans) {
    remainder += extent;
    const int64_t whole = remainder / places;
    remainder %= places;
    const int64_t count = whole + (remainder > 0 ? 1 : 0);
    span = {first, count, count};
    first += whole;
  }
  if (extent % places == 0) window = {.size = extent / places, .stride = extent / places};
}

}  // namespace rush::cpu
