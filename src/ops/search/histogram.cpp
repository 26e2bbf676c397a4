// Counting values in bins. A bin holds its lower edge, and the last holds its upper edge too.

#include <algorithm>
#include <cmath>

#include <rushlight/ops/linspace.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/shape.h"
#include "internal_ops/_bisect.h"
#include "ops/pointwise/pointwise_spec.h"
#include "ops/view/lying_along.h"

namespace rush::composite {
namespace {

using OptionalRange = std::optional<ArrayRef<double>>;
using HistogramAndEdges = std::tuple<Tensor, std::vector<Tensor>>;

struct Range {
  double lowest;
  double highest;

  static Range of(const Tensor& values) {
    return {values.min().item<double>(), values.max().item<double>()};
  }

  // A range of one point gets `margin` on each side.
  Range usable(double margin) const {
    check(std::isfinite(lowest) && std::isfinite(highest) && lowest <= highest,
          "the range must be finite and in order, but is from {} to {}", lowest, highest);
    return lowest == highest ? Range{lowest - margin, highest + margin} : *this;
  }
};

void check_bin_count(int64_t bins) {
  check(bins > 0 && bins < INT64_MAX, "the number of bins must be positive, but got {}", bins);
}

// The sum of the weights in each bin, or without weights the count.
Tensor tally(const Tensor& bin_of_each, int64_t bins, const Tensor& weights) {
  const Tensor amounts =
      weights.defined() ? weights : bin_of_each.new_ones({}, kLong).expand(bin_of_each.sizes());
  return amounts.new_zeros({bins}).scatter_add_(0, bin_of_each, amounts);
}

// The same, where values that are not `inside` go to a spare bin.
Tensor tally_inside(const Tensor& bin_of_each, const Tensor& inside, int64_t bins,
                    const Tensor& weights) {
  check_bin_count(bins);
  return tally(bin_of_each.where(inside, bins), bins + 1, weights).slice(0, 0, bins);
}

// A column for each coordinate.
Tensor as_points(const Tensor& self, size_t bin_lists) {
  check(self.dim() >= 2 && std::cmp_equal(self.size(-1), bin_lists),
        "expected points with a last size of {}, one for each list of bins, but got sizes {}",
        bin_lists, self.sizes());
  require_floating(self.dtype());
  return self.flatten(0, -2);
}

Tensor as_column(const Tensor& self) { return self.reshape({self.numel(), 1}); }

Tensor flat_weight(const Tensor& self, const Tensor& weight) {
  if (!weight.defined()) return weight;
  check(weight.sizes() == self.sizes(), "expected weights of sizes {}, but got {}", self.sizes(),
        weight.sizes());
  return weight.reshape({-1});
}

Tensor density_of(const Tensor& histogram, TensorList edges) {
  Tensor density = histogram / histogram.sum();
  for (int64_t dim = 0; dim < histogram.dim(); ++dim) {
    density = density / lying_along(edges[dim].diff(), dim, histogram.dim());
  }
  return density;
}

}  // namespace

Tensor bincount(const Tensor& self, const Tensor& weights, int64_t minlength) {
  check(minlength >= 0, "minlength must not be negative, but got {}", minlength);
  check(self.dim() == 1 && isIntegralType(self.dtype(), false),
        "expected a vector of integers, but got {} of sizes {}", self.dtype(), self.sizes());
  if (self.numel() == 0) return self.new_zeros({minlength}, kLong);
  const auto lowest = self.min().item<int64_t>();
  const auto highest = self.max().item<int64_t>();
  check(lowest >= 0 && highest < INT64_MAX, "cannot count values from {} to {}: each names a bin",
        lowest, highest);
  Tensor amounts = flat_weight(self, weights);
  if (amounts.defined() && amounts.dtype() != kFloat) amounts = amounts.to(kDouble);
  return tally(self.to(kLong), std::max(highest + 1, minlength), amounts);
}

// The bin comes from arithmetic in the tensor's dtype, as in PyTorch, and not from a search.
Tensor histc(const Tensor& self, int64_t bins, const Scalar& min, const Scalar& max) {
  check_bin_count(bins);
  require_floating(self.dtype());
  Range range{min.toDouble(), max.toDouble()};
  if (range.lowest == range.highest && self.numel() > 0) range = Range::of(self);
  range = range.usable(/*margin=*/1);
  const Tensor values = self.reshape({-1});
  const Tensor lowest = self.new_full({}, range.lowest);
  const Tensor highest = self.new_full({}, range.highest);
  const Tensor positions = (values - lowest) * bins / (highest - lowest);
  const Tensor bin_of_each = positions.nan_to_num().clamp(0, bins).to(kLong).clamp_max(bins - 1);
  return tally_inside(bin_of_each, (values >= lowest) & (values <= highest), bins, Tensor())
      .to(self.dtype());
}

std::vector<Tensor> _histogramdd_bin_edges(const Tensor& self, IntArrayRef bins,
                                           OptionalRange range, const Tensor& /*weight*/,
                                           bool /*density*/) {
  const Tensor points = as_points(self, bins.size());
  check(!range || range->size() == 2 * bins.size(),
        "the range needs two numbers for each of {} coordinates", bins.size());
  std::vector<Tensor> edges;
  for (int64_t dim = 0; dim < std::ssize(bins); ++dim) {
    check_bin_count(bins[dim]);
    Range outer{0, 1};
    if (range) {
      outer = {(*range)[2 * dim], (*range)[2 * dim + 1]};
    } else if (points.numel() > 0) {
      outer = Range::of(points.select(1, dim));
    }
    outer = outer.usable(/*margin=*/0.5);
    edges.push_back(linspace(outer.lowest, outer.highest, bins[dim] + 1, self.options()));
  }
  return edges;
}

Tensor _histogramdd_from_bin_tensors(const Tensor& self, TensorList bins, const Tensor& weight,
                                     bool density) {
  const Tensor points = as_points(self, bins.size());
  check(!weight.defined() || (weight.dtype() == self.dtype() &&
                              weight.sizes() == self.sizes().slice(0, self.dim() - 1)),
        "expected a {} weight for each point of a tensor of sizes {}", self.dtype(), self.sizes());
  DimVector sizes;
  Tensor cell = points.new_zeros({points.size(0)}, kLong);
  Tensor inside = points.new_ones({points.size(0)}, kBool);
  for (const Tensor& edges : bins) {
    check(edges.dim() == 1 && edges.numel() >= 2,
          "expected a vector of at least two edges, but got sizes {}", edges.sizes());
    const Tensor values = points.select(1, std::ssize(sizes));
    sizes.push_back(edges.numel() - 1);
    cell = cell * sizes.back() + (_bisect(edges, values, true).clamp_max(sizes.back()) - 1);
    inside &= (values >= edges[0]) & (values <= edges[-1]);
  }
  const Tensor weights = weight.defined() ? weight.reshape({-1}) : weight;
  const Tensor histogram =
      tally_inside(cell, inside, checked_numel(sizes), weights).to(self.dtype()).view(sizes);
  return density ? density_of(histogram, bins) : histogram;
}

HistogramAndEdges histogramdd(const Tensor& self, TensorList bins, OptionalRange /*range*/,
                              const Tensor& weight, bool density) {
  return {_histogramdd_from_bin_tensors(self, bins, weight, density), bins.vec()};
}

HistogramAndEdges histogramdd(const Tensor& self, IntArrayRef bins, OptionalRange range,
                              const Tensor& weight, bool density) {
  const std::vector<Tensor> edges = _histogramdd_bin_edges(self, bins, range, weight, density);
  return histogramdd(self, edges, range, weight, density);
}

HistogramAndEdges histogramdd(const Tensor& self, int64_t bins, OptionalRange range,
                              const Tensor& weight, bool density) {
  check(self.size(-1) <= kMaxRank, "points have at most {} coordinates, but got sizes {}", kMaxRank,
        self.sizes());
  return histogramdd(self, DimVector(self.size(-1), bins), range, weight, density);
}

Tensor _histogramdd_from_bin_cts(const Tensor& self, IntArrayRef bins, OptionalRange range,
                                 const Tensor& weight, bool density) {
  return std::get<0>(histogramdd(self, bins, range, weight, density));
}

std::tuple<Tensor, Tensor> histogram(const Tensor& self, const Tensor& bins, const Tensor& weight,
                                     bool density) {
  const Tensor weights = weight.defined() ? weight.reshape({-1}) : weight;
  return {_histogramdd_from_bin_tensors(as_column(self), bins, weights, density), bins.clone()};
}

std::tuple<Tensor, Tensor> histogram(const Tensor& self, int64_t bins, OptionalRange range,
                                     const Tensor& weight, bool density) {
  const Tensor edges = _histogramdd_bin_edges(as_column(self), bins, range, weight, density)[0];
  return histogram(self, edges, weight, density);
}

}  // namespace rush::composite
