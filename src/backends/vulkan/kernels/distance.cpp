// Distances between all pairs of rows.

#include <algorithm>

#include "backends/vulkan/primitives/indexed.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/order.h"
#include "core/visit_dtype.h"
#include "kernels/_cdist_backward.h"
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

// Calls `body` with a function that narrows a matrix to some of the rows of `points`.
template <class Body>
void for_some_points_at_a_time(const View& points, const View& others, const Body& body) {
  constexpr int64_t kMostGaps = 1 << 23;
  const int64_t step = std::max<int64_t>(kMostGaps / std::max<int64_t>(others.numel(), 1), 1);
  for (int64_t first = 0; first < points.size(-2); first += step) {
    body([&](const View& matrix) {
      return matrix.narrowed(-2, first, std::min(step, points.size(-2) - first));
    });
  }
}

void measure(const View& points, const View& others, double order, const View& out) {
  for_some_points_at_a_time(points, others, [&](const auto& rows_of) {
    assign(rows_of(out), distances_between(rows_of(points), others, order));
  });
}

// Of a distance that is not 0, by one of its differences.
Term slope_of(const Term& gap, const Term& distance, double order) {
  const DistanceKind kind = distance_kind(order);
  if (kind == DistanceKind::Euclidean) return gap / distance;
  const Term sign(kSign, {gap});
  if (kind == DistanceKind::Manhattan) return sign;
  if (kind == DistanceKind::Largest) return where(equal(abs(gap), distance), sign, 0);
  return where(equal(gap, 0), 0, sign * pow(abs(gap) / distance, order - 1));
}

void distances_backward(const TensorBase& grad, const TensorBase& x1, const TensorBase& x2,
                        double order, const TensorBase& lengths, const TensorBase& out) {
  for_some_points_at_a_time(x1, x2, [&](const auto& rows_of) {
    const Term distance = rows_of(lengths).inserted(-1);
    const Term slope =
        slope_of(Term(rows_of(x1).inserted(-2)) - View(x2).inserted(-3), distance, order);
    const View terms = stored(where(equal(distance, 0), 0, slope * rows_of(grad).inserted(-1)));
    reduce(terms, DimSet::exactly(-2, terms.rank()), rows_of(out));
  });
}

bool has_slopes(const TensorBase& /*grad*/, const TensorBase& x1, const TensorBase& /*x2*/,
                double order, const TensorBase& /*lengths*/) {
  return has_distance_slopes(order, isReducedFloatingType(x1.dtype()));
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
  kernels::_cdist_backward.set(kVulkan, distances_backward, has_slopes);
  kernels::_pdist_forward.set(kVulkan, distances_within);
}

}  // namespace rush::vulkan_backend
