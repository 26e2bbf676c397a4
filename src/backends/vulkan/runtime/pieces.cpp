#include "backends/vulkan/runtime/pieces.h"

#include "backends/vulkan/runtime/gpu.h"

namespace rush::vulkan_backend {

std::optional<int64_t> dim_to_split(ArrayRef<View> views) {
  const Adapter& adapter = Gpu::current().adapter();
  if (adapter.has_addresses) return std::nullopt;
  // A binding starts at an aligned place, and ends at a whole word.
  const auto room =
      static_cast<int64_t>(adapter.limits.binding_bytes - adapter.limits.binding_alignment) - 4;
  for (const View& view : views) {
    if (!view.owner.defined() || view.numel() == 0) continue;
    const auto span_of = [&](int64_t dim) {
      return (view.size(dim) - 1) * std::abs(view.stride(dim));
    };
    int64_t widest = -1;
    int64_t elements = 1;
    for (int64_t dim = -view.rank(); dim < 0; ++dim) {
      elements += span_of(dim);
      if (span_of(dim) > span_of(widest)) widest = dim;
    }
    if (elements * view.element_bytes() > room && view.layout() == StorageLayout::Buffer) {
      return widest;
    }
  }
  return std::nullopt;
}

View Piece::of(const View& view, int64_t dim) const {
  return view.rank() < -dim || view.size(dim) == 1 ? view : view.narrowed(dim, first, count);
}

std::array<Piece, 2> halves_of(int64_t size) {
  const int64_t middle = size > 4 ? rounded_up<int64_t>(size / 2, 4) : size / 2;
  return {{{0, middle}, {middle, size - middle}}};
}

}  // namespace rush::vulkan_backend
