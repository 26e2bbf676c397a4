#include "backends/cuda/convolution/scale_weight.h"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/runtime/launch.h"

namespace rush::cuda_backend {
namespace {

// The weight is rows of `row_size`, with `channels` innermost. A transposed one has its outputs
// there, and the rows give only their group.
struct WeightLayout {
  int64_t rows;
  int64_t row_size;
  int64_t channels;
  int64_t rows_per_group;
  bool transposed;
};

__global__ void scale_channels(float* weight, WeightLayout layout, const float* scales,
                               int64_t scale_stride) {
  for (const int64_t index : ThreadItems(layout.rows * layout.row_size)) {
    const int64_t row = index / layout.row_size;
    const int64_t output =
        layout.transposed ? row / layout.rows_per_group * layout.channels + index % layout.channels
                          : row;
    weight[index] *= scales[output * scale_stride];
  }
}

}  // namespace

void scale_weight(float* weight, IntArrayRef sizes, bool transposed, int64_t groups,
                  const TensorBase& scale) {
  WeightLayout layout{sizes[0], 1, sizes[1], sizes[0] / groups, transposed};
  for (const int64_t size : sizes.slice(1)) layout.row_size *= size;
  launch(scale_channels, grid_stride_geometry(layout.rows * layout.row_size), weight, layout,
         scale.data_ptr<float>(), scale.stride(0));
}

}  // namespace rush::cuda_backend
