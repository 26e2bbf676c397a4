// The distinct elements or slices of a tensor. NaNs differ from each other.

#include <algorithm>

#include <rushlight/ops/cat.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "internal_ops/_row_order.h"

namespace rush::composite {
namespace {

using Results = std::tuple<Tensor, Tensor, Tensor>;

struct Wanted {
  bool inverse;
  bool counts;
};

// The runs of equal entries along the first dimension. If the entries were sorted, `origins` says
// where each came from. A result that is not wanted is empty.
Results runs_of(const Tensor& entries, const Tensor& origins, Wanted wanted) {
  const int64_t length = entries.size(0);
  Tensor inverse = entries.new_empty({0}, kLong);
  Tensor counts = entries.new_empty({0}, kLong);
  if (length == 0) return {entries.clone(), inverse, counts};

  Tensor differs = entries.slice(0, 1) != entries.slice(0, 0, -1);
  if (differs.dim() > 1) differs = differs.flatten(1).any(1);
  const Tensor starts_run = cat({differs.new_ones({1}), differs});
  const Tensor starts = starts_run.nonzero().select(1, 0);
  if (wanted.inverse) {
    inverse = starts_run.cumsum(0) - 1;
    if (origins.defined()) inverse = inverse.scatter(0, origins, inverse);
  }
  if (wanted.counts) counts = cat({starts, starts.new_full({1}, length)}).diff();
  return {entries.index_select(0, starts), inverse, counts};
}

Results unique_elements(const Tensor& self, bool sorts, Wanted wanted) {
  Tensor elements = self.reshape({-1});
  Tensor origins;
  if (sorts) std::tie(elements, origins) = elements.sort();
  auto [values, inverse, counts] = runs_of(elements, origins, wanted);
  return {values, wanted.inverse ? inverse.view(self.sizes()) : inverse, counts};
}

// As in PyTorch, all three results are given whether or not they were asked for.
Results unique_slices(const Tensor& self, int64_t dim, bool sorts) {
  check(std::ranges::count(self.sizes(), 0) == (self.size(dim) == 0 ? 1 : 0),
        "only dimension {} may be empty, but got sizes {}", dim, self.sizes());
  Tensor slices = self.movedim(dim, 0);
  Tensor origins;
  if (sorts && self.numel() > 0) {
    origins = _row_order(slices.reshape({slices.size(0), -1}));
    slices = slices.index_select(0, origins);
  }
  auto [values, inverse, counts] = runs_of(slices, origins, {.inverse = true, .counts = true});
  return {values.movedim(0, dim), inverse, counts};
}

}  // namespace

// The result is sorted even if it need not be.
Results _unique2(const Tensor& self, bool /*sorted*/, bool return_inverse, bool return_counts) {
  return unique_elements(self, /*sorts=*/true, {return_inverse, return_counts});
}

std::tuple<Tensor, Tensor> _unique(const Tensor& self, bool sorted, bool return_inverse) {
  auto [values, inverse, counts] = _unique2(self, sorted, return_inverse, false);
  return {values, inverse};
}

Results unique_dim(const Tensor& self, int64_t dim, bool /*sorted*/, bool /*return_inverse*/,
                   bool /*return_counts*/) {
  return unique_slices(self, dim, /*sorts=*/true);
}

Results unique_dim_consecutive(const Tensor& self, int64_t dim, bool /*return_inverse*/,
                               bool /*return_counts*/) {
  return unique_slices(self, dim, /*sorts=*/false);
}

Results unique_consecutive(const Tensor& self, bool return_inverse, bool return_counts,
                           std::optional<int64_t> dim) {
  if (dim && !(*dim == 0 && self.dim() == 1)) return unique_slices(self, *dim, /*sorts=*/false);
  return unique_elements(self, /*sorts=*/false, {return_inverse, return_counts});
}

}  // namespace rush::composite
