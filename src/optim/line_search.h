#pragma once

#include <rushlight/detail/function_ref.h>
#include <rushlight/tensor.h>

namespace rush::optim {

/// The loss at a distance along the direction of search.
struct LinePoint {
  double distance;
  double loss;
  /// The derivative of the loss by the distance.
  double slope;
  Tensor gradient;
};

/// Looks for a point that meets the strong Wolfe conditions: the loss has fallen enough, and the
/// slope has flattened enough. Failing that, it returns the best point that it saw. `reach` is how
/// far any parameter moves for a distance of 1.
LinePoint search_strong_wolfe(const LinePoint& origin, double first_distance, double reach,
                              rush::detail::FunctionRef<LinePoint(double)> evaluate);

}  // namespace rush::optim
