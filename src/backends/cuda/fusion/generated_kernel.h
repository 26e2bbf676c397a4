#pragma once

#include <cuda_runtime_api.h>

#include <map>
#include <mutex>
#include <string>

namespace rush::cuda_backend {

/// The text of a `KernelSource`, and what NVRTC has made of it. Any threads may use it at once.
class GeneratedKernel {
 public:
  /// The same object for the same text, as long as the process lives.
  static GeneratedKernel& of(const std::string& text);

  /// For the current device. The first call for each kind of device and alignment compiles it.
  cudaKernel_t compiled(bool is_aligned);

 private:
  const std::string* text_ = nullptr;
  std::mutex mutex_;
  // By compute capability and alignment.
  std::map<std::pair<int, bool>, cudaKernel_t> kernels_;
};

}  // namespace rush::cuda_backend
