// Distances between all pairs of rows.

#include <algorithm>
#include "backends/vulkan/primitives/indexed.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/order.h"
#include "core/visit_dtype.h"
#include "kernels/_distances.h"
#include "kernels/_pdist_forward.h"
#include "ops/distance/minkowski.h"

namespace rush::vulkan_backend {
namespace {

Term distances_between(const View& points, const View& others, double order) {
  const Term gaps = abs(Term(points.inserted(-2)) - others.inserted(-3));
  const auto folded = [](const Term& terms, const Reduction& reduction = {}) -> Term {
    return reduced(stored(terms), -1, reduction).selected(-1, 0);
  };
  switch (distance_kind(order)) {
    case DistanceKind::Count:
      return folded(where(gaps > 0, 1, gaps));
    case DistanceKind::Manhattan:
      return folded(gaps);
    case DistanceKind::Euclidean:
      return sqrt(folded(gaps, {.squares = true}));
    case DistanceKind::Largest:
      return folded(gaps, {kLargest});
    case DistanceKind::General:
      break;
  }
  return pow(folded(pow(gaps, order)), 1 / order);
}

void measure(const View& points, const View& others, double order, const View& out) {
  // So many differences exist at a time.
  constexpr int64_t kMostGaps = 1 << 23;
  const int64_t step = std::max<int64_t>(kMostGaps / std::max<int64_t>(others.numel(), 1), 1);
  for (int64_t first = 0; first < points.size(-2); first += step) {
    const int64_t count = std::min(step, points.size(-2) - first);
    assign(out.narrowed(-2, first, count),
           distances_between(points.narrowed(-2, first, count), others, order));
  }
}

void distances(const TensorBase& x1, const TensorBase& x2, double order, const TensorBase& out) {
  measure(x1, x2, order, out);
}

void distances_within(const TensorBase& input, double order, const TensorBase& out) {
  const int64_t rows = input.size(0);
  const View all = View::temporary({rows, rows}, out.dtype());
  measure(input, input, order, all);
  const View is_later = stored(Term(View::positions({rows, rows}, {-1, 1})) > 0);
  const View places = places_among(running_sums(flattened(is_later)), View::positions(out.numel()),
                                   /*counts_equal=*/true);
  gather_lines(flattened(all), places, out);
}

}  // namespace

void register_distance_kernels() {
  kernels::_distances.set(kVulkan, distances);
  kernels::_pdist_forward.set(kVulkan, distances_within);
}

}  // namespace rush::vulkan_backend
