// Widens an interval until it holds an acceptable point, and then narrows it. The constants and
// safeguards are PyTorch's, so that both try the same distances.

#include "optim/line_search.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace rush::optim {
namespace {

// The shares of the first slope that the loss must fall by, and that the new slope may keep.
constexpr double kDecrease = 1e-4;
constexpr double kFlatness = 0.9;
constexpr double kLeastMove = 1e-9;
constexpr int kMostRetries = 25;

// The minimum of the cubic with the losses and slopes of two points, kept within bounds.
double cubic_minimum(const LinePoint& a, const LinePoint& b, double least, double most) {
  const auto& [left, right] = a.distance <= b.distance ? std::tie(a, b) : std::tie(b, a);
  const double width = right.distance - left.distance;
  const double bend = left.slope + right.slope - 3 * (right.loss - left.loss) / width;
  const double root = std::sqrt(bend * bend - left.slope * right.slope);
  const double minimum =
      right.distance - width * (right.slope + root - bend) / (right.slope - left.slope + 2 * root);
  // The cubic has no minimum, or a loss was not finite.
  if (std::isnan(minimum)) return (least + most) / 2;
  return std::min(std::max(minimum, least), most);
}

class Search {
 public:
  Search(const LinePoint& origin, double reach, detail::FunctionRef<LinePoint(double)> evaluate)
      : origin_(origin), reach_(reach), evaluate_(evaluate) {}

  LinePoint widen(double distance) {
    LinePoint previous = origin_;
    LinePoint point = evaluate_(distance);
    for (; retries_ < kMostRetries; ++retries_) {
      if (too_high(point) || (retries_ > 1 && point.loss >= previous.loss)) {
        return narrow(previous, point);
      }
      if (flat(point)) return point;
      if (point.slope >= 0) return narrow(previous, point);
      const double least = point.distance + 0.01 * (point.distance - previous.distance);
      distance = cubic_minimum(previous, point, least, 10 * point.distance);
      previous = std::exchange(point, evaluate_(distance));
    }
    return point.loss < origin_.loss ? point : origin_;
  }

 private:
  // NaN is too high.
  bool too_high(const LinePoint& point) const {
    return !(point.loss <= origin_.loss + kDecrease * point.distance * origin_.slope);
  }
  bool flat(const LinePoint& point) const {
    return std::abs(point.slope) <= -kFlatness * origin_.slope;
  }

  LinePoint narrow(LinePoint best, LinePoint other) {
    if (other.loss < best.loss) std::swap(best, other);
    for (; retries_ < kMostRetries; ++retries_) {
      if (std::abs(other.distance - best.distance) * reach_ < kLeastMove) break;
      LinePoint point = evaluate_(distance_between(best, other));
      if (too_high(point) || point.loss >= best.loss) {
        other = std::move(point);
        if (other.loss < best.loss) std::swap(best, other);
        continue;
      }
      if (flat(point)) return point;
      if (point.slope * (other.distance - best.distance) >= 0) other = best;
      best = std::move(point);
    }
    return best;
  }

  // A guess near an end gains little. One is allowed, but not two in a row, nor one on the end.
  double distance_between(const LinePoint& a, const LinePoint& b) {
    const auto [least, most] = std::minmax(a.distance, b.distance);
    const double guess = cubic_minimum(a, b, least, most);
    const double margin = 0.1 * (most - least);
    const double clearance = std::min(most - guess, guess - least);
    stayed_near_end_ = clearance < margin && clearance > 0 && !stayed_near_end_;
    return stayed_near_end_ ? guess : std::clamp(guess, least + margin, most - margin);
  }

  const LinePoint& origin_;
  double reach_;
  detail::FunctionRef<LinePoint(double)> evaluate_;
  int retries_ = 0;
  bool stayed_near_end_ = false;
};

}  // namespace

LinePoint search_strong_wolfe(const LinePoint& origin, double first_distance, double reach,
                              detail::FunctionRef<LinePoint(double)> evaluate) {
  return Search(origin, reach, evaluate).widen(first_distance);
}

}  // namespace rush::optim
