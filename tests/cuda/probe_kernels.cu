#include "backends/cuda/device/dynamic_shared.cuh"
#include "backends/cuda/runtime/faults.cuh"
#include "backends/cuda/runtime/launch.h"
#include "probe_kernels.h"

namespace rush::testing {
namespace {

using namespace cuda_backend;

__global__ void multiprocessor_kernel(int32_t* ids) {
#ifdef __CUDACC__
  unsigned id = 0;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
  // Blocks that ended at once could all land on the same few SMs.
  __nanosleep(100000);
  ids[blockIdx.x] = static_cast<int32_t>(id);
#else
  ids[blockIdx.x] = simulator::current_multiprocessor();
#endif
}

__global__ void reverse_kernel(int32_t* values, unsigned count) {
  int32_t* staged = dynamic_shared<int32_t>();
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x) staged[i] = values[i];
  __syncthreads();
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x) values[i] = staged[count - 1 - i];
}

__global__ void fault_kernel(FaultSink sink, int64_t index, int64_t size) {
  report_fault(sink, index, size);
}

}  // namespace

void write_multiprocessor_ids(const TensorBase& ids) {
  launch(multiprocessor_kernel, {dim3(ids.numel()), dim3(1)}, ids.data_ptr<int32_t>());
}

void reverse_in_shared_memory(const TensorBase& values) {
  launch(reverse_kernel, {dim3(1), dim3(kWarpSize), values.nbytes()}, values.data_ptr<int32_t>(),
         static_cast<unsigned>(values.numel()));
}

void report_bad_index(int64_t index, int64_t size) {
  launch(fault_kernel, {dim3(2), dim3(kWarpSize)},
         fault_sink(FaultKind::IndexError, "bad index {} of {}"), index, size);
}

}  // namespace rush::testing
