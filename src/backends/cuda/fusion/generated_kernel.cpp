#include "backends/cuda/fusion/generated_kernel.h"

#include <nvrtc.h>

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <vector>

#include "backends/cuda/fusion/embedded_headers.h"
#include "backends/cuda/runtime/status.h"
#include "backends/cuda/runtime/stream.h"
#include "core/check.h"

namespace rush::cuda_backend {
namespace {

// The back end's own kernels are written for this one too.
constexpr int kOldestCapability = 80;

void check_nvrtc(nvrtcResult result, std::string_view log = {}) {
  if (result == NVRTC_SUCCESS) return;
  fail("NVRTC could not compile a fused kernel: {}. Disable the pass fuse_loops.\n{}",
       nvrtcGetErrorString(result), log);
}

bool nvrtc_knows(int capability) {
  int count = 0;
  check_nvrtc(nvrtcGetNumSupportedArchs(&count));
  std::vector<int> known(count);
  check_nvrtc(nvrtcGetSupportedArchs(known.data()));
  return std::find(known.begin(), known.end(), capability) != known.end();
}

class Program {
 public:
  explicit Program(const std::string& text) {
    std::vector<const char*> names;
    std::vector<const char*> texts;
    for (const EmbeddedHeader& header : embedded_headers()) {
      names.push_back(header.name);
      texts.push_back(header.text);
    }
    check_nvrtc(nvrtcCreateProgram(&handle_, text.c_str(), "fused.cu",
                                   static_cast<int>(names.size()), texts.data(), names.data()));
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { nvrtcDestroyProgram(&handle_); }

  // Machine code, or for a device that is newer than NVRTC, PTX that the driver finishes.
  std::string compile(int capability, bool is_aligned) const {
    const bool is_known = nvrtc_knows(capability);
    const std::string target =
        is_known ? format_message("--gpu-architecture=sm_{}", capability)
                 : format_message("--gpu-architecture=compute_{}", kOldestCapability);
    // A product that merged with the next step's sum would not be rounded as its own step's is.
    const char* const options[] = {target.c_str(), "--std=c++20", "--fmad=false",
                                   is_aligned ? "-DALIGNED=true" : "-DALIGNED=false"};
    const nvrtcResult result = nvrtcCompileProgram(handle_, std::size(options), options);
    if (result != NVRTC_SUCCESS) {
      check_nvrtc(result, fetch(nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str());
    }
    return is_known ? fetch(nvrtcGetCUBINSize, nvrtcGetCUBIN) : fetch(nvrtcGetPTXSize, nvrtcGetPTX);
  }

 private:
  std::string fetch(nvrtcResult (*get_size)(nvrtcProgram, size_t*),
                    nvrtcResult (*get)(nvrtcProgram, char*)) const {
    size_t size = 0;
    check_nvrtc(get_size(handle_, &size));
    std::string bytes(size, '\0');
    check_nvrtc(get(handle_, bytes.data()));
    return bytes;
  }

  nvrtcProgram handle_ = nullptr;
};

// A library belongs to no context, so its kernel runs on any device and in any green context.
cudaKernel_t load_kernel(const std::string& code) {
  cudaLibrary_t library = nullptr;
  check_status(cudaLibraryLoadData(&library, code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
               "load a fused kernel");
  cudaKernel_t kernel = nullptr;
  check_status(cudaLibraryGetKernel(&kernel, library, "fused"), "find a fused kernel");
  return kernel;
}

}  // namespace

GeneratedKernel& GeneratedKernel::of(const std::string& text) {
  static std::mutex mutex;
  static auto& all = *new std::unordered_map<std::string, GeneratedKernel>;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = all.try_emplace(text);
  if (is_new) entry->second.text_ = &entry->first;
  return entry->second;
}

cudaKernel_t GeneratedKernel::compiled(bool is_aligned) {
  const int capability = device_limits().compute_capability;
  const std::lock_guard lock(mutex_);
  cudaKernel_t& kernel = kernels_[{capability, is_aligned}];
  if (kernel == nullptr) kernel = load_kernel(Program(*text_).compile(capability, is_aligned));
  return kernel;
}

}  // namespace rush::cuda_backend
