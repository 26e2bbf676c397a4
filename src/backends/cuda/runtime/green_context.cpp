// A kernel runs in the context of its stream, so a green context is used through its streams alone,
// and never becomes the thread's context. Memory, events and library handles stay the device's.

#include <cuda.h>
#include <cudaTypedefs.h>

#include <algorithm>
#include <map>

#include "backends/cuda/runtime/status.h"
#include "backends/cuda/runtime/stream.h"
#include "backends/cuda/runtime/stream_pool.h"
#include "core/check.h"

namespace rush::cuda_backend {
namespace {

// The same floor as PyTorch's.
constexpr int kOldestDriver = 12080;

template <class Function>
Function find_in_driver(const char* name) {
  void* function = nullptr;
  cudaDriverEntryPointQueryResult result = cudaDriverEntryPointSymbolNotFound;
  check_status(
      cudaGetDriverEntryPointByVersion(name, &function, kOldestDriver, cudaEnableDefault, &result),
      "look for a function of the driver");
  check<NotImplementedError>(result == cudaDriverEntryPointSuccess,
                             "green contexts need {}, which this driver lacks. Update it.", name);
  return reinterpret_cast<Function>(function);
}

// The back end does not link to the driver, so that it loads without one.
struct Driver {
  PFN_cuDeviceGet_v2000 get_device = find_in_driver<decltype(get_device)>("cuDeviceGet");
  PFN_cuDeviceGetDevResource_v12040 get_resource =
      find_in_driver<decltype(get_resource)>("cuDeviceGetDevResource");
  PFN_cuDevSmResourceSplitByCount_v12040 split =
      find_in_driver<decltype(split)>("cuDevSmResourceSplitByCount");
  PFN_cuDevResourceGenerateDesc_v12040 describe =
      find_in_driver<decltype(describe)>("cuDevResourceGenerateDesc");
  PFN_cuGreenCtxCreate_v12040 create_context =
      find_in_driver<decltype(create_context)>("cuGreenCtxCreate");
  PFN_cuGreenCtxStreamCreate_v12050 create_stream =
      find_in_driver<decltype(create_stream)>("cuGreenCtxStreamCreate");
};

const Driver& driver() {
  int version = 0;
  check_status(cudaDriverGetVersion(&version), "tell the driver's version");
  check<NotImplementedError>(
      version >= kOldestDriver,
      "green contexts need a driver for CUDA 12.8 or later, but this one is for {}.{}. Update it.",
      version / 1000, version % 1000 / 10);
  static const Driver functions;
  return functions;
}

void check_result(CUresult result, const char* what) {
  check(result == CUDA_SUCCESS, "CUDA could not {}: the driver gave the error {}", what,
        static_cast<int>(result));
}

// The driver rounds a count up to whole groups, so smaller counts are tried until one fits.
CUdevResource choose_multiprocessors(CUdevice device, int most) {
  CUdevResource all{};
  check_result(driver().get_resource(device, &all, CU_DEV_RESOURCE_TYPE_SM), "count the SMs");
  check<ValueError>(most >= 1 && static_cast<unsigned>(most) <= all.sm.smCount,
                    "a green context needs from 1 to this device's {} SMs, but got {}",
                    all.sm.smCount, most);
  if (static_cast<unsigned>(most) == all.sm.smCount) return all;
  unsigned smallest = all.sm.smCount;
  for (auto count = static_cast<unsigned>(most); count > 0; --count) {
    CUdevResource group{};
    unsigned groups = 1;
    const CUresult result = driver().split(&group, &groups, &all, nullptr, 0, count);
    // A count near the total may round up to more than there is.
    if (result == CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION || groups == 0) continue;
    check_result(result, "split the SMs");
    if (group.sm.smCount <= static_cast<unsigned>(most)) return group;
    smallest = group.sm.smCount;
  }
  fail<ValueError>("the smallest green context of this device has {} SMs, but {} were asked for",
                   smallest, most);
}

struct Partition {
  CUgreenCtx context = nullptr;
  StreamPool streams;
};

// By device and count of SMs. They are never destroyed, as their streams are not.
struct Partitions {
  std::mutex mutex;
  std::map<std::pair<int, unsigned>, Partition> by_size;
};

Partitions& partitions() {
  static Partitions& instance = *new Partitions;
  return instance;
}

CUgreenCtx create_context(CUdevice device, CUdevResource multiprocessors) {
  CUdevResourceDesc description = nullptr;
  check_result(driver().describe(&description, &multiprocessors, 1), "describe a green context");
  CUgreenCtx context = nullptr;
  check_result(driver().create_context(&context, description, device, CU_GREEN_CTX_DEFAULT_STREAM),
               "create a green context");
  return context;
}

}  // namespace

ConfinedStream next_confined_stream(int most_multiprocessors) {
  const int index = current_device();
  // It starts the device's own context, which a green one is a part of.
  check_status(cudaSetDevice(index), "start a device");
  CUdevice device = 0;
  check_result(driver().get_device(&device, index), "find a device");
  const CUdevResource chosen = choose_multiprocessors(device, most_multiprocessors);

  const std::lock_guard lock(partitions().mutex);
  Partition& partition = partitions().by_size[{index, chosen.sm.smCount}];
  if (partition.context == nullptr) partition.context = create_context(device, chosen);
  cudaStream_t stream = partition.streams.next([&] {
    CUstream created = nullptr;
    check_result(driver().create_stream(&created, partition.context, CU_STREAM_NON_BLOCKING, 0),
                 "create a green context's stream");
    return created;
  });
  return {{static_cast<DeviceIndex>(index), stream}, static_cast<int>(chosen.sm.smCount)};
}

bool is_confined(cudaStream_t stream) {
  const std::lock_guard lock(partitions().mutex);
  return std::any_of(partitions().by_size.begin(), partitions().by_size.end(),
                     [stream](auto& entry) { return entry.second.streams.holds(stream); });
}

}  // namespace rush::cuda_backend
