#include <filesystem>

#include "backends/cpu/backend.h"
#include "core/accelerator.h"
#include "core/check.h"
#include "core/os/process.h"
#include "core/os/shared_library.h"
#include "core/text.h"

namespace rush {
namespace {

// Where a back end's library is, and what to say if it cannot be used.
struct AcceleratorLibrary {
  const char* file;
  /// The variable of the environment that names another file.
  const char* variable;
  const char* if_not_built;
  /// Null if the back end finds its driver by itself.
  const char* driver_file;
  const char* if_no_driver;
};

constexpr AcceleratorLibrary kCudaLibrary{
    .file = "librushlight_cuda.so",
    .variable = "RUSH_CUDA_LIBRARY",
    .if_not_built = "Build Rushlight where the CUDA toolkit and cuDNN are installed",
    .driver_file = "libcuda.so.1",
    .if_no_driver = "NVIDIA's driver is missing. Install it",
};

constexpr AcceleratorLibrary kVulkanLibrary{
    .file = "librushlight_vulkan.so",
    .variable = "RUSH_VULKAN_LIBRARY",
    .if_not_built = "Build Rushlight where Vulkan's headers, volk and glslc are installed",
};

// Either the back end, or why there is none.
struct Loaded {
  Accelerator* accelerator = nullptr;
  std::string problem;
};

// The driver is tried first, as the back end brings hundreds of megabytes of libraries with it.
void check_driver(const AcceleratorLibrary& library) {
  try {
    const os::SharedLibrary driver(library.driver_file);
  } catch (const FileError& error) {
    fail("{}, or use cpu ({}).", library.if_no_driver, error.msg());
  }
}

Accelerator* open(const AcceleratorLibrary& library) {
  std::string path(os::environment(library.variable));
  if (path.empty()) {
    path = os::SharedLibrary::beside_rushlight(library.file);
    std::error_code ignored;
    check(std::filesystem::exists(path, ignored),
          "the back end's library {} is missing. {}, or use cpu.", rush::quoted(path),
          library.if_not_built);
    if (library.driver_file != nullptr) check_driver(library);
  }
  const os::SharedLibrary opened(path);
  opened.check_shares_rushlight();
  auto* version = reinterpret_cast<int (*)()>(opened.find("rush_accelerator_version"));
  auto* start = reinterpret_cast<Accelerator* (*)()>(opened.find("rush_open_accelerator"));
  check(version != nullptr && start != nullptr, "the library {} is no back end of Rushlight",
        rush::quoted(path));
  check(version() == kAcceleratorVersion,
        "the library {} has version {} of the back ends' interface, and Rushlight has version {}. "
        "Install both from one build.",
        rush::quoted(path), version(), kAcceleratorVersion);
  return start();
}

Loaded try_to_open(const AcceleratorLibrary& library) {
  try {
    return {.accelerator = open(library)};
  } catch (const Error& error) {
    return {.problem = error.msg()};
  }
}

const Loaded& loaded(DeviceType type) {
  if (type == kCUDA) {
    static const Loaded& cuda = *new Loaded(try_to_open(kCudaLibrary));
    return cuda;
  }
  if (type == kVulkan) {
    static const Loaded& vulkan = *new Loaded(try_to_open(kVulkanLibrary));
    return vulkan;
  }
  static const Loaded& none = *new Loaded{.problem = "it has no back end. Use cpu."};
  return none;
}

}  // namespace

Accelerator* find_accelerator(DeviceType type) { return loaded(type).accelerator; }

const std::string& why_unavailable(DeviceType type) { return loaded(type).problem; }

Accelerator& load_accelerator(DeviceType type) {
  const Loaded& found = loaded(type);
  check<NotImplementedError>(found.accelerator != nullptr, "cannot run on the device {}: {}",
                             Device(type), found.problem);
  return *found.accelerator;
}

Backend& load_backend(DeviceType type) {
  return type == kCPU ? cpu::backend() : load_accelerator(type);
}

}  // namespace rush
