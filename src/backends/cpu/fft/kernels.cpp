// A transform over several dimensions is one along each of them in turn.

#include "backends/cpu/copy.h"
#include "backends/cpu/fft/transform.h"
#include "backends/cpu/scratch.h"
#include "kernels/_fft_c2c.h"
#include "kernels/_fft_c2r.h"
#include "kernels/_fft_r2c.h"
#include "ops/spectral/normalization.h"

namespace rush::cpu {
namespace {

// The first of them reads `transform.source` and scales, and the others work in place.
void run_along(IntArrayRef dims, fft::Transform transform) {
  for (size_t i = dims.size(); i-- > 0;) {
    transform.dim = wrap_dim(dims[i], static_cast<int64_t>(transform.source.sizes.size()));
    fft::run(transform);
    transform.source = transform.target;
    transform.scale = 1;
  }
}

double scale_of(const TensorBase& signal, IntArrayRef dims, int64_t normalization) {
  double points = 1;
  for (const int64_t dim : dims) points *= static_cast<double>(signal.size(dim));
  return fft_scale(normalization, points);
}

void complex_to_complex(const TensorBase& self, IntArrayRef dims, int64_t normalization,
                        bool forward, const TensorBase& out) {
  if (out.numel() == 0) return;
  if (dims.empty()) return copy_elements(self, out);
  run_along(dims, {self, out, 0, forward, scale_of(self, dims, normalization)});
}

void real_to_complex(const TensorBase& self, IntArrayRef dims, int64_t normalization,
                     bool /*onesided*/, const TensorBase& out) {
  if (out.numel() == 0) return;
  run_along(dims, {self, out, 0, /*is_forward=*/true, scale_of(self, dims, normalization)});
}

void complex_to_real(const TensorBase& self, IntArrayRef dims, int64_t normalization,
                     int64_t last_dim_size, const TensorBase& out) {
  if (out.numel() == 0) return;
  fft::Transform last{self, out, wrap_dim(dims.back(), self.dim()), /*is_forward=*/false,
                      scale_of(out, dims, normalization)};
  if (dims.size() == 1) return fft::run(last);

  DimVector sizes = self.sizes();
  sizes[last.dim] = last_dim_size / 2 + 1;
  const DimVector strides = dense_strides(sizes, dim_order_of(out.sizes(), out.strides()));
  const Scratch<std::byte> room(checked_numel({checked_numel(sizes), self.element_size()}));
  const StridedView spectrum(self.data_ptr(), self.dtype(), sizes, self.strides());
  last.source = {room.data(), self.dtype(), sizes, strides};
  run_along({dims.data(), dims.size() - 1}, {spectrum, last.source, 0, /*is_forward=*/false});
  fft::run(last);
}

}  // namespace

void register_fft_kernels() {
  kernels::_fft_c2c.set(kCPU, complex_to_complex);
  kernels::_fft_r2c.set(kCPU, real_to_complex);
  kernels::_fft_c2r.set(kCPU, complex_to_real);
}

}  // namespace rush::cpu
