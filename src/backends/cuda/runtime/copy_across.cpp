// `copy_`, wherever its tensors are. Only dense runs of bytes travel between devices. Casts and
// changes of layout happen on a GPU, before or after.

#include <mutex>

#include "backends/cuda/copy/copy.h"
#include "backends/cuda/runtime/status.h"
#include "backends/cuda/runtime/stream.h"
#include "backends/cuda/runtime/transfer.h"
#include "core/accelerator.h"
#include "core/check.h"
#include "core/current_device.h"
#include "core/device_memory.h"
#include "core/dtype_set.h"
#include "core/make_tensor.h"
#include "core/overlap.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/copy.h"

namespace rush::cuda_backend {
namespace {

Accelerator& accelerator() { return load_accelerator(kCUDA); }

DeviceStream stream_for(const TensorBase& tensor) {
  return accelerator().current(tensor.get_device());
}

// Both are on one device, which may be the CPU.
void copy_locally(const TensorBase& target, const TensorBase& source) {
  if (target.is_cpu()) return kernels::copy_.get(kCPU)(target, source, false);
  if (target.dtype() == source.dtype() && overlap_of(target, source) == Overlap::Exact) return;
  const DeviceScope scope(target.device());
  copy_elements(source, target);
}

bool have_the_same_bytes(const TensorBase& a, const TensorBase& b) {
  if (a.dtype() != b.dtype() || a.numel() != b.numel()) return false;
  if (a.is_contiguous() && b.is_contiguous()) return true;
  return a.sizes() == b.sizes() && a.strides() == b.strides() && a.is_non_overlapping_and_dense();
}

// Without it, CUDA copies through the host.
void try_to_reach(int peer) {
  static std::once_flag tried[kMostDevices][kMostDevices];
  const int device = current_device();
  std::call_once(tried[device][peer], [&] {
    int can_reach = 0;
    check_status(cudaDeviceCanAccessPeer(&can_reach, device, peer), "look for a peer");
    if (can_reach != 0 && cudaDeviceEnablePeerAccess(peer, 0) != cudaSuccess) cudaGetLastError();
  });
}

// It runs on the source's stream, between the earlier and the later work of the target's.
void send_to_peer(const TensorBase& target, const TensorBase& source) {
  const DeviceScope scope(source.device());
  try_to_reach(target.get_device());
  order_after(accelerator(), stream_for(source), stream_for(target));
  check_status(cudaMemcpyPeerAsync(target.data_ptr(), target.get_device(), source.data_ptr(),
                                   source.get_device(), source.nbytes(), current_stream()),
               "copy to another device");
  order_after(accelerator(), stream_for(target), stream_for(source));
}

void send(const TensorBase& target, const TensorBase& source, bool non_blocking) {
  if (target.is_cuda() && source.is_cuda()) return send_to_peer(target, source);
  const TensorBase& host = target.is_cpu() ? target : source;
  void* to = target.data_ptr();
  const void* from = source.data_ptr();
  if (!non_blocking || !accelerator().is_pinned(host.data_ptr())) {
    return (target.is_cpu() ? read_bytes : write_bytes)(to, from, source.nbytes());
  }
  const cudaMemcpyKind kind = target.is_cpu() ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice;
  check_status(cudaMemcpyAsync(to, from, source.nbytes(), kind, current_stream()),
               "copy pinned memory");
  record_stream(host, stream_for(target.is_cpu() ? source : target));
}

// A kernel takes the number by value, so nothing waits, and a graph can capture it.
void fill_with_host_number(const TensorBase& target, const TensorBase& number) {
  const TensorBase cast = allocate_tensor(TensorSpec::like(number, target.dtype()), kCPU);
  copy_locally(cast, number);
  fill_elements(target, read_scalar(cast));
}

void upload(const TensorBase& target, const TensorBase& source, bool non_blocking) {
  TensorBase dense = source;
  if (!source.is_non_overlapping_and_dense()) {
    dense = allocate_tensor(TensorSpec::like(source), kCPU);
    copy_locally(dense, source);
  }
  if (have_the_same_bytes(target, dense)) return send(target, dense, non_blocking);
  const TensorBase arrived = allocate_tensor(TensorSpec::like(dense), target.device());
  send(arrived, dense, non_blocking);
  copy_locally(target, arrived);
}

// To the host or to a peer.
void download(const TensorBase& target, const TensorBase& source, bool non_blocking) {
  if (have_the_same_bytes(target, source)) return send(target, source, non_blocking);
  const TensorSpec layout = TensorSpec::like(target);
  const TensorBase ready = allocate_tensor(layout, source.device());
  copy_locally(ready, source);
  if (target.is_non_overlapping_and_dense()) return send(target, ready, non_blocking);
  const TensorBase arrived = allocate_tensor(layout, target.device());
  send(arrived, ready, /*non_blocking=*/false);
  copy_locally(target, arrived);
}

void copy_kernel(const TensorBase& self, const TensorBase& src, bool non_blocking) {
  check<NotImplementedError>(!src.is_meta() && !self.is_meta(),
                             "a meta tensor has no data to copy");
  if (self.numel() == 0) return;
  if (self.device() == src.device()) return copy_locally(self, src);
  if (src.is_cpu() && src.dim() == 0 && is_ordinary(self.dtype())) {
    return fill_with_host_number(self, src);
  }
  refuse_capture("copy between devices");
  if (src.is_cpu()) return upload(self, src, non_blocking);
  download(self, src, non_blocking);
}

}  // namespace

void register_copy_across_kernels() {
  kernels::copy_.set(kCUDA, copy_kernel);
  declare_freedoms(kernels::copy_, kCUDA, {.takes_strides = any_strides});
}

}  // namespace rush::cuda_backend
