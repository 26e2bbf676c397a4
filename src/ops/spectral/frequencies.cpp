// The frequencies of a spectrum, and their order.

#include <rushlight/ops/arange.h>

#include "core/check.h"
#include "core/shape.h"
#include "core/visit_dtype.h"

namespace rush::composite {
namespace {

// Rolls each dimension by half its size, which is rounded up if `extra` is 1.
Tensor roll_by_half(const Tensor& self, OptionalIntArrayRef chosen, int64_t extra) {
  DimVector dims;
  if (chosen) dims = *chosen;
  for (int64_t dim = 0; !chosen && dim < self.dim(); ++dim) dims.push_back(dim);
  DimVector shifts;
  for (const int64_t dim : dims) shifts.push_back((self.size(dim) + extra) / 2);
  return self.roll(shifts, dims);
}

// The first `count` multiples of the lowest frequency of `n` points, from `first` on.
Tensor harmonics(int64_t first, int64_t count, int64_t n, double spacing, TensorOptions options) {
  check(n >= 0, "the number of points must not be negative, but got {}", n);
  check(isFloatingType(options.dtype()), "expected a floating dtype, but got {}", options.dtype());
  const Tensor multiples =
      arange(first, first + count, options.dtype(compute_dtype(options.dtype())));
  return multiples.mul(1 / (static_cast<double>(n) * spacing)).to(options.dtype());
}

}  // namespace

Tensor fft_fftshift(const Tensor& self, OptionalIntArrayRef dim) {
  return roll_by_half(self, dim, 0);
}
Tensor fft_ifftshift(const Tensor& self, OptionalIntArrayRef dim) {
  return roll_by_half(self, dim, 1);
}

Tensor fft_fftfreq(int64_t n, double d, TensorOptions options) {
  return fft_ifftshift(harmonics(-(n / 2), n, n, d, options), std::nullopt);
}
Tensor fft_rfftfreq(int64_t n, double d, TensorOptions options) {
  return harmonics(0, n / 2 + 1, n, d, options);
}

}  // namespace rush::composite
