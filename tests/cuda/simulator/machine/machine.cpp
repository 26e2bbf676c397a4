#include "cuda/simulator/machine/machine.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "cuda/simulator/controls.h"
#include "cuda/simulator/device_work.h"
#include "cuda/simulator/machine/block.h"

namespace rush::simulator {
namespace {

std::recursive_mutex machine_mutex;

int number_from_environment(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atoi(text) : otherwise;
}

}  // namespace

MachineLock::MachineLock() { machine_mutex.lock(); }
MachineLock::~MachineLock() { machine_mutex.unlock(); }

int driver_version() {
  static const int version = number_from_environment("RUSH_SIMULATOR_DRIVER", CUDART_VERSION);
  return version;
}

int device_count() {
  static const int count = number_from_environment("RUSH_SIMULATOR_DEVICES", kMostDevices);
  return std::clamp(count, 0, kMostDevices);
}

int& current_device() {
  thread_local int device = 0;
  return device;
}

cudaError_t& last_error() {
  thread_local cudaError_t error = cudaSuccess;
  return error;
}

// Unlike the real runtime, this accepts a driver of an older major version. Tests thereby reach
// the back end's own checks of the version, whichever toolkit is installed.
cudaError_t start_up_status() {
  if (driver_version() < 12000) return cudaErrorInsufficientDriver;
  return device_count() == 0 ? cudaErrorNoDevice : cudaSuccess;
}

void fail(const std::string& reason) {
  std::fprintf(stderr, "CUDA simulator: %s\n", reason.c_str());
  describe_running_thread();
  std::abort();
}

}  // namespace rush::simulator
