#pragma once

// Which elements a pooling window covers along one dimension, for the kernels of every back end.

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/host_device.h"

namespace rush {

/// The input elements under one place of a window. Padding is left out.
template <class Index>
struct WindowSpan {
  Index first;
  Index count;    ///< May be 0: a dilated window can miss the input.
  Index divisor;  ///< This dimension's factor of what an average divides by.
};

/// `window` has the members of a `SlidingWindow`.
template <class Index, class Window>
RUSH_HOST_DEVICE WindowSpan<Index> sliding_span(const Window& window, Index place, Index extent,
                                                bool count_padding) {
  const Index step = window.dilation;
  const auto steps_to_cover = [step](Index length) {
    return step == 1 ? length : (length + step - 1) / step;
  };
  const auto cut = [](Index end, Index limit) { return end < limit ? end : limit; };
  const Index start = place * window.stride - window.padding;
  const Index end = start + (window.size - 1) * step + 1;
  const Index first = start < 0 ? start + steps_to_cover(-start) * step : start;
  const Index count = first < extent ? steps_to_cover(cut(end, extent) - first) : 0;
  return {first, count, count_padding ? cut(end, extent + window.padding) - start : count};
}

/// Where a window of fractional pooling starts. Each step is rounded to T, as in PyTorch, because
/// that decides the result. `last` is the start of the last window that fits.
template <class T>
RUSH_HOST_DEVICE int64_t fractional_start(int64_t place, int64_t places, int64_t last,
                                          double sample) {
  using Wide = std::conditional_t<std::is_same_v<T, double>, double, float>;
  const auto rounded = [](auto x) {
    return static_cast<Wide>(static_cast<T>(static_cast<Wide>(x)));
  };
  const Wide step = rounded(rounded(last) / rounded(places > 1 ? places - 1 : 1));
  const auto position = [&](int64_t at) {
    return std::trunc(rounded(rounded(rounded(at) + rounded(sample)) * step));
  };
  const double start = position(place) - position(0);
  // Rounding, or a sample that is no number from 0 to 1, must not lead outside the input.
  const bool is_inside = place + 1 < places && start >= 0 && start < static_cast<double>(last);
  return is_inside ? static_cast<int64_t>(start) : last;
}

/// Which of a channel's random samples is for `axis`. In two dimensions the width's comes first.
constexpr int fractional_sample_of(int axis, int rank) { return rank == 2 ? 1 - axis : axis; }

}  // namespace rush
