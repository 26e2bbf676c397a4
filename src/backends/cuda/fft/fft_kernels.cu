// cuFFT transforms up to three dimensions at once, which must be the innermost. The rules lay out
// results so, and then only an input in another order is copied.

#include <algorithm>

#include "backends/cuda/device/items.cuh"
#include "backends/cuda/device/visit.h"
#include "backends/cuda/fft/cufft_plans.h"
#include "backends/cuda/libraries/dense_array.h"
#include "backends/cuda/runtime/launch.h"
#include "core/shape.h"
#include "kernels/_fft_c2c.h"
#include "kernels/_fft_c2r.h"
#include "kernels/_fft_r2c.h"
#include "ops/spectral/normalization.h"

namespace rush::cuda_backend {
namespace {

template <class T>
__global__ void scale_values(T* values, int64_t count, T scale) {
  for (const int64_t i : ThreadItems(count)) values[i] *= scale;
}

void normalize(const TensorBase& out, IntArrayRef signal_sizes, IntArrayRef dims,
               int64_t normalization) {
  double points = 1;
  for (const int64_t dim : dims) points *= static_cast<double>(signal_sizes[dim]);
  const double scale = fft_scale(normalization, points);
  if (scale == 1) return;
  const int64_t count = out.is_complex() ? 2 * out.numel() : out.numel();
  visit_among<float, double>(toRealValueType(out.dtype()), [&]<class T>() {
    launch(scale_values<T>, grid_stride_geometry(count), static_cast<T*>(out.data_ptr()), count,
           static_cast<T>(scale));
  });
}

void sort_outermost_first(int64_t* first, int64_t* last, IntArrayRef strides) {
  std::stable_sort(first, last, [&](int64_t a, int64_t b) { return strides[a] > strides[b]; });
}

// `dims` are few enough for one plan. If a side is real, the last of them is halved on the other.
void transform_once(const DeviceView& source, const DeviceView& target, IntArrayRef dims,
                    bool is_forward) {
  const IntArrayRef points = isComplexType(target.dtype) ? source.sizes : target.sizes;
  FftShape shape{source.dtype, target.dtype};
  DimVector order;
  for (int64_t dim = 0; dim < static_cast<int64_t>(points.size()); ++dim) {
    if (std::find(dims.begin(), dims.end(), dim) != dims.end()) continue;
    order.push_back(dim);
    shape.batch *= points[dim];
  }
  sort_outermost_first(order.begin(), order.end(), target.strides);
  order.append(dims);
  for (const int64_t dim : dims) shape.points[shape.rank++] = points[dim];

  const size_t alignment = elementSize(toComplexType(source.dtype));
  const DenseArray from =
      DenseArray::to_read(source, dense_strides(source.sizes, order), alignment);
  const DenseArray to = DenseArray::to_write(target, dense_strides(target.sizes, order), alignment);
  run_cufft(shape, from.data(), to.data(), is_forward);
  to.store(target);
}

// From the last of `dims` on. The first plan reads `source`, and the others work in place.
void transform(DeviceView source, const DeviceView& target, IntArrayRef dims, bool is_forward) {
  while (!dims.empty()) {
    const size_t rest = dims.size() - std::min<size_t>(dims.size(), FftShape::kMostDims);
    transform_once(source, target, dims.slice(rest), is_forward);
    dims = dims.slice(0, rest);
    source = target;
  }
}

void complex_to_complex(const TensorBase& self, IntArrayRef given_dims, int64_t normalization,
                        bool forward, const TensorBase& out) {
  if (out.numel() == 0) return;
  if (given_dims.empty()) return copy_elements(self, out);
  DimVector dims = wrap_dims(given_dims, self.dim());
  sort_outermost_first(dims.begin(), dims.end(), out.strides());
  transform(self, out, dims, forward);
  normalize(out, self.sizes(), dims, normalization);
}

void real_to_complex(const TensorBase& self, IntArrayRef given_dims, int64_t normalization,
                     bool onesided, const TensorBase& out) {
  if (out.numel() == 0) return;
  DimVector dims = wrap_dims(given_dims, self.dim());
  sort_outermost_first(dims.begin(), dims.end() - 1, out.strides());
  // cuFFT gives only half of a real signal's spectrum.
  if (!onesided) copy_elements(self, out);
  transform(onesided ? self : out, out, dims, /*is_forward=*/true);
  normalize(out, self.sizes(), dims, normalization);
}

// cuFFT leaves the result undefined unless the spectrum is that of a real signal. So the other
// dimensions go first, and then the imaginary parts that such a spectrum lacks are cleared.
void complex_to_real(const TensorBase& self, IntArrayRef given_dims, int64_t normalization,
                     int64_t last_dim_size, const TensorBase& out) {
  if (out.numel() == 0) return;
  DimVector dims = wrap_dims(given_dims, self.dim());
  sort_outermost_first(dims.begin(), dims.end() - 1, self.strides());
  const int64_t last = dims.back();
  DimVector sizes = self.sizes();
  sizes[last] = last_dim_size / 2 + 1;
  DimVector order = dim_order_of(out.sizes(), out.strides());
  std::stable_partition(order.begin(), order.end(), [&](int64_t dim) { return dim != last; });
  const DenseArray spectrum(self.dtype(), sizes, dense_strides(sizes, order));
  const DeviceView source(self.data_ptr(), self.dtype(), sizes, self.strides());
  if (dims.size() == 1) copy_elements(source, spectrum.view());
  transform(source, spectrum.view(), IntArrayRef(dims).slice(0, dims.size() - 1), false);

  // Those of the first frequency and, for an even length, of the last.
  const int64_t frequencies = sizes[last];
  fill_elements({advanced(spectrum.data(), 1, out.dtype()),
                 out.dtype(),
                 {checked_numel(sizes) / frequencies, last_dim_size % 2 == 0 ? 2 : 1},
                 {2 * frequencies, 2 * (frequencies - 1)}},
                0);
  transform_once(spectrum.view(), out, last, /*is_forward=*/false);
  normalize(out, out.sizes(), dims, normalization);
}

}  // namespace

void register_fft_kernels() {
  kernels::_fft_c2c.set(kCUDA, complex_to_complex);
  kernels::_fft_r2c.set(kCUDA, real_to_complex);
  kernels::_fft_c2r.set(kCUDA, complex_to_real);
}

}  // namespace rush::cuda_backend
