// A transform over several dimensions is one along each of them in turn.

#include "backends/vulkan/complex/fourier.h"
#include "backends/vulkan/primitives/complex_term.h"
#include "backends/vulkan/primitives/moves.h"
#include "kernels/_fft_c2c.h"
#include "kernels/_fft_c2r.h"
#include "kernels/_fft_r2c.h"
#include "ops/spectral/normalization.h"

namespace rush::vulkan_backend {
namespace {

double scale_of(const TensorBase& signal, IntArrayRef dims, int64_t normalization) {
  double points = 1;
  for (const int64_t dim : dims) points *= static_cast<double>(signal.size(dim));
  return fft_scale(normalization, points);
}

// The last of `dims` goes first, as it alone may be real or halved.
void transform_along(IntArrayRef dims, View source, const View& result, Transform transform) {
  for (size_t i = dims.size(); i-- > 0;) {
    const View target = i == 0 ? result : View::temporary(result.sizes, result.dtype);
    transform_lines(source.lines_along(dims[i]), target.lines_along(dims[i]), transform);
    source = target;
    transform.scale = 1;
  }
}

void complex_to_complex(const TensorBase& self, IntArrayRef dims, int64_t normalization,
                        bool forward, const TensorBase& out) {
  if (out.numel() == 0) return;
  if (dims.empty()) return copy(out, self);
  transform_along(dims, self, out, {forward, scale_of(self, dims, normalization)});
}

void real_to_complex(const TensorBase& self, IntArrayRef dims, int64_t normalization,
                     bool /*onesided*/, const TensorBase& out) {
  if (out.numel() == 0) return;
  transform_along(dims, self, out, {/*is_forward=*/true, scale_of(self, dims, normalization)});
}

void complex_to_real(const TensorBase& self, IntArrayRef dims, int64_t normalization,
                     int64_t points, const TensorBase& out) {
  if (out.numel() == 0) return;
  const int64_t last = dims.back();
  const int64_t given = points / 2 + 1;
  const View result = View(out).lines_along(last);
  const View spectrum = View::temporary(result.sizes, self.dtype());
  const View source = View(self).narrowed(last, 0, given);
  const View lower = spectrum.narrowed(-1, 0, given).moved(-1, last);
  if (dims.size() == 1) copy(lower, source);
  transform_along(dims.slice(0, dims.size() - 1), source, lower, {/*is_forward=*/false});
  // A real signal's upper frequencies mirror its lower ones.
  assign(spectrum.narrowed(-1, given, points - given),
         conjugate(ComplexTerm::of(spectrum.narrowed(-1, 1, points - given).reversed(-1))));
  transform_lines(spectrum, result, {/*is_forward=*/false, scale_of(out, dims, normalization)});
}

}  // namespace

void register_fft_kernels() {
  kernels::_fft_c2c.set(kVulkan, complex_to_complex);
  kernels::_fft_r2c.set(kVulkan, real_to_complex);
  kernels::_fft_c2r.set(kVulkan, complex_to_real);
}

}  // namespace rush::vulkan_backend
