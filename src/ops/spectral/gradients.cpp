#include "ops/spectral/gradients.h"

#include <rushlight/ops/_fft_c2c.h>
#include <rushlight/ops/_fft_c2r.h>
#include <rushlight/ops/_fft_r2c.h>
#include <rushlight/ops/cat.h>
#include <rushlight/ops/ones.h>
#include <rushlight/ops/real.h>

#include "core/shape.h"
#include "ops/view/lying_along.h"

namespace rush::gradients {
namespace {

// Multiplies the frequencies that also stand for their mirror images: all but 0 and Nyquist's.
Tensor scale_mirrored(const Tensor& half, int64_t dim, int64_t points, double factor) {
  const Tensor factors =
      rush::ones({half.size(dim)}, half.options().dtype(toRealValueType(half.dtype())));
  factors.slice(0, 1, (points + 1) / 2).fill_(factor);
  return half.mul(lying_along(factors, dim, half.dim()));
}

}  // namespace

Tensor of_real_signal(const Tensor& grad, IntArrayRef sizes, IntArrayRef dims,
                      int64_t normalization, bool onesided) {
  if (!onesided) return rush::real(rush::_fft_c2c(grad, dims, normalization, /*forward=*/false));
  const int64_t last = wrap_dim(dims.back(), grad.dim());
  const int64_t points = sizes[last];
  return rush::_fft_c2r(scale_mirrored(grad, last, points, 0.5), dims, normalization, points);
}

Tensor of_half_spectrum(const Tensor& grad, IntArrayRef sizes, IntArrayRef dims,
                        int64_t normalization) {
  const int64_t last = wrap_dim(dims.back(), grad.dim());
  const Tensor half = rush::_fft_r2c(grad, dims, normalization, /*onesided=*/true);
  Tensor used = scale_mirrored(half, last, grad.size(last), 2);
  DimVector unused = sizes;
  unused[last] -= used.size(last);
  return unused[last] == 0 ? used : rush::cat({used, used.new_zeros(unused)}, last);
}

}  // namespace rush::gradients
