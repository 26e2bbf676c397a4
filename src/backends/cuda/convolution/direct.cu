#include "backends/cuda/convolution/direct.h"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/products/wide_sums.cuh"
#include "backends/cuda/runtime/launch.h"

namespace rush::cuda_backend {
namespace {

constexpr int kAxes = ConvolutionShape::kAxes;

struct Place {
  int64_t along[kAxes];
};

struct Array {
  void* data;
  ScalarType dtype;
  int64_t sizes[2 + kAxes];
  int64_t strides[2 + kAxes];

  constexpr int64_t places() const { return sizes[2] * sizes[3] * sizes[4]; }
  constexpr int64_t numel() const { return sizes[0] * sizes[1] * places(); }
  constexpr Place place(int64_t index) const {
    return {{index / (sizes[3] * sizes[4]), index / sizes[4] % sizes[3], index % sizes[4]}};
  }
  constexpr int64_t offset(int64_t first, int64_t second, const Place& place) const {
    int64_t offset = first * strides[0] + second * strides[1];
    for (int i = 0; i < kAxes; ++i) offset += place.along[i] * strides[2 + i];
    return offset;
  }
};

// Sets the place in x that a tap of a place in y reads, or for x itself, the place in y that reads
// it through a tap. Returns false if there is none.
__device__ bool connect(const ConvolutionShape& shape, Role result, const Place& tap, Place& in_x,
                        Place& in_y) {
  for (int i = 0; i < kAxes; ++i) {
    const ConvolutionAxis& axis = shape.axes[i];
    const int64_t shift = tap.along[i] * axis.dilation - axis.padding;
    if (result == Role::X) {
      const int64_t start = in_x.along[i] - shift;
      in_y.along[i] = start / axis.stride;
      if (start < 0 || start % axis.stride != 0 || in_y.along[i] >= axis.output) return false;
    } else {
      in_x.along[i] = in_y.along[i] * axis.stride + shift;
      if (in_x.along[i] < 0 || in_x.along[i] >= axis.input) return false;
    }
  }
  return true;
}

// A thread sums one element of the result: over taps and channels, or for w over places and images.
template <class Sum>
__global__ void sum_windows(ConvolutionShape shape, Role result, Array x, Array w, Array y) {
  const Array out = result == Role::X ? x : result == Role::W ? w : y;
  const Array swept = result == Role::W ? y : w;
  const int64_t group_inputs = shape.inputs / shape.groups;
  const int64_t group_outputs = shape.outputs / shape.groups;
  const int64_t terms = result == Role::X   ? group_outputs
                        : result == Role::W ? shape.batch
                                            : group_inputs;
  for (const int64_t index : ThreadItems(out.numel())) {
    const int64_t first = index / (out.sizes[1] * out.places());
    const int64_t second = index / out.places() % out.sizes[1];
    const Place own = out.place(index % out.places());
    Sum sum = 0;
    for (int64_t step = 0; step < swept.places(); ++step) {
      const Place tap = result == Role::W ? own : swept.place(step);
      Place in_x = own;
      Place in_y = result == Role::W ? swept.place(step) : own;
      if (!connect(shape, result, tap, in_x, in_y)) continue;
      for (int64_t term = 0; term < terms; ++term) {
        // The input is counted within its group.
        int64_t image = first, output = second, input = term;
        if (result == Role::X) {
          output = second / group_inputs * group_outputs + term;
          input = second % group_inputs;
        } else if (result == Role::W) {
          image = term;
          output = first;
          input = second;
        }
        const int64_t of_x = x.offset(image, output / group_outputs * group_inputs + input, in_x);
        const int64_t of_w = w.offset(output, input, tap);
        const int64_t of_y = y.offset(image, output, in_y);
        const Sum one = result == Role::X ? load_term<Sum>(y.data, y.dtype, of_y)
                                          : load_term<Sum>(x.data, x.dtype, of_x);
        const Sum other = result == Role::W ? load_term<Sum>(y.data, y.dtype, of_y)
                                            : load_term<Sum>(w.data, w.dtype, of_w);
        sum += one * other;
      }
    }
    store_sum(out.data, out.dtype, out.offset(first, second, own), sum);
  }
}

Array array_of(const Convolution& convolution, Role role, void* data, ScalarType dtype) {
  const DimVector sizes = convolution.shape.sizes_of(role);
  const DimVector strides = layout_strides(sizes, convolution.channels_last);
  Array array{data, dtype, {}, {}};
  for (int dim = 0; dim < 2 + kAxes; ++dim) {
    array.sizes[dim] = sizes[dim];
    array.strides[dim] = strides[dim];
  }
  return array;
}

}  // namespace

void convolve_directly(const Convolution& convolution) {
  const ScalarType dtype = convolution.dtype;
  const Array x = array_of(convolution, Role::X, convolution.x, dtype);
  const Array w = array_of(convolution, Role::W, convolution.w, dtype);
  const Array y = array_of(convolution, Role::Y, convolution.y, dtype_of_y(dtype));
  const Role result = convolution.result;
  const Array& out = result == Role::X ? x : result == Role::W ? w : y;
  launch(isFloatingType(dtype) ? sum_windows<double> : sum_windows<uint64_t>,
         grid_stride_geometry(out.numel()), convolution.shape, result, x, w, y);
}

}  // namespace rush::cuda_backend
