// The values at fractions of the way through sorted elements.

#include <limits>

#include <rushlight/ops/_assert_async.h>
#include <rushlight/ops/median.h>
#include <rushlight/ops/nanmedian.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/shape.h"
#include "core/text.h"

namespace rush::composite {
namespace {

constexpr const char* kFractionRange = "q must be from 0 to 1";
// Float32 tells all positions apart up to here.
constexpr int64_t kMostFloatPositions = int64_t{1} << 24;

struct QuantileOptions {
  std::optional<int64_t> dim;
  bool keepdim;
  std::string_view interpolation;
  bool skips_nan;
};

// The sizes of one quantile, and then a dimension with the elements that it reduces.
Tensor reduced_dim_last(const Tensor& self, const QuantileOptions& options) {
  if (options.dim && self.dim() > 0) {
    const int64_t dim = wrap_dim(*options.dim, self.dim());
    return options.keepdim ? self.unsqueeze(-1).transpose(dim, -1) : self.movedim(dim, -1);
  }
  wrap_dim(options.dim.value_or(0), self.dim());
  DimVector sizes(options.keepdim ? self.dim() : 0, 1);
  sizes.push_back(self.numel());
  return self.reshape(sizes);
}

// NaNs are sorted last, so a line that has one, and does not skip it, is read at its end.
Tensor positions_in(const Tensor& sorted, const Tensor& q, bool skips_nan) {
  const int64_t last = sorted.size(-1) - 1;
  const Tensor fractions = last < kMostFloatPositions ? q : q.to(kDouble);
  if (skips_nan) return fractions * (sorted.eq(sorted).sum(-1, true) - 1).clamp_min(0);
  return (fractions * last).where(~sorted.slice(-1, last).isnan(), last);
}

Tensor interpolate(const Tensor& sorted, const Tensor& positions, std::string_view method) {
  const auto at = [&](const Tensor& whole) { return sorted.gather(-1, whole.to(kLong)); };
  if (method == "lower") return at(positions.floor());
  if (method == "higher") return at(positions.ceil());
  if (method == "nearest") return at(positions.round());
  check(method == "linear" || method == "midpoint",
        R"(interpolation must be "linear", "lower", "higher", "midpoint" or "nearest", but got {})",
        rush::quoted(method));
  const Tensor below = at(positions.floor());
  const Tensor above = at(positions.ceil());
  if (method == "midpoint") return below.lerp(above, 0.5);
  return below.lerp(above, positions.frac().to(sorted.dtype()));
}

Tensor quantiles(const Tensor& self, const Tensor& q, const QuantileOptions& options) {
  check(self.numel() > 0, "a tensor of sizes {} has no elements to rank", self.sizes());
  check(self.dtype() == kFloat || self.dtype() == kDouble,
        "expected float32 or float64, but got {}. Convert the tensor first.", self.dtype());
  check(q.dim() <= 1 && q.dtype() == self.dtype(),
        "q must be a 0-d or 1-d {} tensor, but got {} of sizes {}", self.dtype(), q.dtype(),
        q.sizes());
  _assert_async(((q >= 0) & (q <= 1)).all(), kFractionRange);
  const Tensor sorted = std::get<0>(reduced_dim_last(self, options).sort());
  const Tensor positions = positions_in(sorted, q.reshape({q.numel()}), options.skips_nan);
  const Tensor values = interpolate(sorted, positions, options.interpolation).contiguous();
  return q.dim() == 0 ? values.squeeze(-1) : values.movedim(-1, 0);
}

Tensor fraction_for(const Tensor& self, double q) {
  check(q >= 0 && q <= 1, "{}, but got {}", kFractionRange, q);
  return self.new_full({}, q);
}

Tensor median_of_nothing(const Tensor& self) {
  return self.new_full({}, std::numeric_limits<double>::quiet_NaN(), kFloat).to(self.dtype());
}

}  // namespace

Tensor median(const Tensor& self) {
  if (self.numel() == 0) return median_of_nothing(self);
  return std::get<0>(rush::median(self.reshape({-1}), 0));
}

Tensor nanmedian(const Tensor& self) {
  if (self.numel() == 0) return median_of_nothing(self);
  return std::get<0>(rush::nanmedian(self.reshape({-1}), 0));
}

Tensor quantile(const Tensor& self, const Tensor& q, std::optional<int64_t> dim, bool keepdim,
                std::string_view interpolation) {
  return quantiles(self, q, {dim, keepdim, interpolation, /*skips_nan=*/false});
}
Tensor nanquantile(const Tensor& self, const Tensor& q, std::optional<int64_t> dim, bool keepdim,
                   std::string_view interpolation) {
  return quantiles(self, q, {dim, keepdim, interpolation, /*skips_nan=*/true});
}

Tensor quantile(const Tensor& self, double q, std::optional<int64_t> dim, bool keepdim,
                std::string_view interpolation) {
  return quantile(self, fraction_for(self, q), dim, keepdim, interpolation);
}
Tensor nanquantile(const Tensor& self, double q, std::optional<int64_t> dim, bool keepdim,
                   std::string_view interpolation) {
  return nanquantile(self, fraction_for(self, q), dim, keepdim, interpolation);
}

}  // namespace rush::composite
