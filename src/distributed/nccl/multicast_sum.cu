// One load from a multicast address has the switch between the GPUs add up all their values.
// It is built for sm_90, the first to have that.

#include "distributed/nccl/multicast_sum.h"

#include <nccl_device.h>

namespace rush::distributed::detail {
namespace {

constexpr int kThreads = 512;

__device__ uint4 load_sum(const uint4* address, MulticastType type) {
  uint4 sum = {};
#define RUSH_LOAD_SUM(form)                                                                 \
  asm volatile("multimem.ld_reduce.relaxed.sys.global.add." form " {%0, %1, %2, %3}, [%4];" \
               : "=r"(sum.x), "=r"(sum.y), "=r"(sum.z), "=r"(sum.w)                         \
               : "l"(address)                                                               \
               : "memory")
  if (type == MulticastType::Float32) RUSH_LOAD_SUM("v4.f32");
  if (type == MulticastType::Float16) RUSH_LOAD_SUM("acc::f32.v4.f16x2");
  if (type == MulticastType::BFloat16) RUSH_LOAD_SUM("acc::f32.v4.bf16x2");
#undef RUSH_LOAD_SUM
  return sum;
}

__global__ void __launch_bounds__(kThreads) sum_kernel(ncclDevComm group, MulticastSum sum) {
  ncclLsaBarrierSession<ncclCoopCta> barrier(ncclCoopCta(), group, ncclTeamTagLsa(), blockIdx.x,
                                             /*multimem=*/true);
  barrier.sync(ncclCoopCta(), ::cuda::memory_order_acq_rel);
  const auto* all =
      static_cast<const uint4*>(ncclGetLsaMultimemPointer(sum.window, sum.offset, group));
  const size_t packs = sum.out != nullptr ? sum.bytes / kMulticastPackBytes : 0;
  for (size_t i = blockIdx.x * kThreads + threadIdx.x; i < packs;
       i += kMulticastBlocks * kThreads) {
    static_cast<uint4*>(sum.out)[i] = load_sum(all + i, sum.type);
  }
  // No rank may change its input while a root reads it.
  barrier.sync(ncclCoopCta(), ::cuda::memory_order_acq_rel);
}

}  // namespace

ncclResult_t launch_multicast_sum(const ncclDevComm& group, const MulticastSum& sum,
                                  cudaStream_t stream) {
  const cudaLaunchConfig_t config{
      .gridDim = kMulticastBlocks, .blockDim = kThreads, .stream = stream};
  const cudaError_t status = cudaLaunchKernelEx(&config, sum_kernel, group, sum);
  return status == cudaSuccess ? ncclSuccess : ncclUnhandledCudaError;
}

}  // namespace rush::distributed::detail
