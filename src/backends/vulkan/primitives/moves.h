#pragma once

// Copies within a device.

#include "backends/vulkan/primitives/term.h"

namespace rush::vulkan_backend {

/// The same elements as integers, which move without a change. A complex one becomes two.
View as_bits(const View& view);

/// It broadcasts and casts.
void copy(const View& target, const View& source);
void fill(const View& target, const Scalar& value);

/// Each of these copies only if it must.
View converted(const View& view, ScalarType dtype);
/// With the dimensions from `first` up to `end` as one.
View flattened(const View& view, int64_t first, int64_t end);
inline View flattened(const View& view) { return flattened(view, 0, view.rank()); }

/// Has `write` fill such a view of `target`.
void write_flattened(const View& target, int64_t first, int64_t end,
                     detail::FunctionRef<void(const View&)> write);

/// It waits.
std::vector<int64_t> integers_on_host(const View& view);

}  // namespace rush::vulkan_backend
