#include "backends/cuda/runtime/transfer.h"

#include "backends/cuda/runtime/status.h"
#include "backends/cuda/runtime/stream.h"

namespace rush::cuda_backend {
namespace {

void copy_and_wait(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                   const char* what) {
  refuse_capture(what);
  if (bytes != 0) check_status(cudaMemcpyAsync(to, from, bytes, kind, current_stream()), what);
  synchronize_stream();
}

}  // namespace

void read_bytes(void* host, const void* device, size_t bytes) {
  copy_and_wait(host, device, bytes, cudaMemcpyDeviceToHost, "copy to the host");
}

void write_bytes(void* device, const void* host, size_t bytes) {
  if (bytes != 0) copy_and_wait(device, host, bytes, cudaMemcpyHostToDevice, "copy from the host");
}

void copy_bytes(void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
  check_status(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, current_stream()),
               "copy within a device");
}

void fill_bytes(void* device, unsigned char value, size_t bytes) {
  if (bytes == 0) return;
  check_status(cudaMemsetAsync(device, value, bytes, current_stream()), "fill memory");
}

}  // namespace rush::cuda_backend
