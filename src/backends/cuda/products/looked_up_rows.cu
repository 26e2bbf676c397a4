#include "backends/cuda/products/looked_up_rows.h"
#include "backends/cuda/runtime/faults.cuh"
#include "backends/cuda/runtime/launch.h"

namespace rush::cuda_backend {
namespace {

template <class Index>
__global__ void read_rows(Table table, const Index* indices, int64_t count, int64_t features,
                          float* out, FaultSink out_of_range) {
  for (int64_t i = blockIdx.x; i < count; i += gridDim.x) {
    const int64_t row = indices[i];
    if (row < 0 || row >= table.rows) {
      report_fault(out_of_range, row, table.rows);
      continue;
    }
    for (int64_t k = threadIdx.x; k < features; k += blockDim.x) {
      const int64_t place = row * table.pitch + k;
      if (table.scales == nullptr) {
        out[i * features + k] = static_cast<const float*>(table.data)[place];
      } else {
        const int level = static_cast<const int8_t*>(table.data)[place] - table.zero_points[row];
        out[i * features + k] = static_cast<float>(level) * table.scales[row];
      }
    }
  }
}

template <class Index>
void launch_reads(const Table& table, const TensorBase& indices, const TensorBase& out) {
  launch(read_rows<Index>, block_stride_geometry(indices.numel()), table, indices.data_ptr<Index>(),
         indices.numel(), out.size(-1), out.data_ptr<float>(),
         fault_sink(FaultKind::IndexError, "index {} is out of range for dimension 0 of size {}"));
}

}  // namespace

void look_up_rows(const Table& table, const TensorBase& indices, const TensorBase& out) {
  if (indices.dtype() == kInt) return launch_reads<int32_t>(table, indices, out);
  launch_reads<int64_t>(table, indices, out);
}

}  // namespace rush::cuda_backend
