#include <algorithm>

#include <rushlight/ops/arange.h>

#include "core/check.h"

namespace rush::composite {

void fill_diagonal_(const Tensor& self, const Scalar& fill_value, bool wrap) {
  const IntArrayRef sizes = self.sizes();
  check(self.dim() == 2 ||
            (self.dim() > 2 && std::count(sizes.begin(), sizes.end(), sizes[0]) == self.dim()),
        "expected a matrix, or more dimensions of one size, but got sizes {}", sizes);
  if (wrap && sizes[0] > sizes[1] + 1) {
    // The diagonal starts again after a gap of one row.
    const TensorOptions options = self.options().dtype(kLong);
    const Tensor places = rush::arange(sizes[0], options).remainder(sizes[1] + 1);
    self.masked_fill_(places.unsqueeze(1).eq(rush::arange(sizes[1], options)), fill_value);
    return;
  }
  Tensor diagonal = self;
  while (diagonal.dim() > 1) diagonal = diagonal.diagonal();
  diagonal.fill_(fill_value);
}

}  // namespace rush::composite
