// The driver's functions for green contexts, which the runtime finds by name.

#include <cuda.h>

#include <algorithm>
#include <deque>
#include <string_view>

#include "cuda/simulator/machine/machine.h"
#include "cuda/simulator/machine/pages.h"
#include "cuda/simulator/machine/streams.h"

using namespace rush::simulator;

struct CUdevResourceDesc_st {
  unsigned multiprocessors;
};

struct CUgreenCtx_st {
  int device;
  unsigned multiprocessors;
};

namespace {

// As on sm_80.
constexpr unsigned kSmallestGroup = 4;
constexpr unsigned kGroupStep = 2;

template <class T>
T* keep(T value) {
  const MachineLock lock;
  static auto* const kept = new std::deque<T>;
  return &kept->emplace_back(value);
}

CUdevResource resource_of(unsigned multiprocessors) {
  CUdevResource resource{.type = CU_DEV_RESOURCE_TYPE_SM};
  resource.sm.smCount = multiprocessors;
  return resource;
}

CUresult get_device(CUdevice* device, int index) {
  *device = index;
  return is_device(index) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult get_resource(CUdevice device, CUdevResource* resource, CUdevResourceType type) {
  if (!is_device(device)) return CUDA_ERROR_INVALID_DEVICE;
  if (type != CU_DEV_RESOURCE_TYPE_SM) return CUDA_ERROR_INVALID_RESOURCE_TYPE;
  *resource = resource_of(kMultiprocessors);
  return CUDA_SUCCESS;
}

CUresult split(CUdevResource* groups, unsigned* group_count, const CUdevResource* whole,
               CUdevResource* rest, unsigned /*flags*/, unsigned least) {
  if (whole->type != CU_DEV_RESOURCE_TYPE_SM) return CUDA_ERROR_INVALID_RESOURCE_TYPE;
  if (least > whole->sm.smCount) return CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION;
  const auto size = static_cast<unsigned>(round_up(std::max(least, kSmallestGroup), kGroupStep));
  const unsigned most = whole->sm.smCount / size;
  *group_count = groups == nullptr ? most : std::min(*group_count, most);
  if (groups != nullptr) std::fill_n(groups, *group_count, resource_of(size));
  if (rest != nullptr) *rest = resource_of(whole->sm.smCount - *group_count * size);
  return CUDA_SUCCESS;
}

CUresult describe(CUdevResourceDesc* description, CUdevResource* resources, unsigned count) {
  unsigned total = 0;
  for (unsigned i = 0; i < count; ++i) {
    if (resources[i].type != CU_DEV_RESOURCE_TYPE_SM) return CUDA_ERROR_INVALID_RESOURCE_TYPE;
    total += resources[i].sm.smCount;
  }
  if (total == 0) return CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION;
  *description = keep(CUdevResourceDesc_st{total});
  return CUDA_SUCCESS;
}

CUresult create_context(CUgreenCtx* context, CUdevResourceDesc description, CUdevice device,
                        unsigned flags) {
  if (!is_device(device)) return CUDA_ERROR_INVALID_DEVICE;
  if (flags != CU_GREEN_CTX_DEFAULT_STREAM) return CUDA_ERROR_INVALID_VALUE;
  *context = keep(CUgreenCtx_st{device, description->multiprocessors});
  return CUDA_SUCCESS;
}

CUresult create_stream(CUstream* stream, CUgreenCtx context, unsigned flags, int /*priority*/) {
  if (flags != CU_STREAM_NON_BLOCKING) return CUDA_ERROR_INVALID_VALUE;
  const MachineLock lock;
  *stream = make_stream(context->device, cudaStreamNonBlocking);
  (*stream)->multiprocessors = static_cast<int>(context->multiprocessors);
  return CUDA_SUCCESS;
}

struct EntryPoint {
  std::string_view name;
  int since_version;
  void* function;
};

// The cast checks each function against the driver's declaration.
#define RUSH_ENTRY_POINT(name, version, function) \
  {#name, version, reinterpret_cast<void*>(static_cast<decltype(&name)>(function))}
const EntryPoint kEntryPoints[] = {
    RUSH_ENTRY_POINT(cuDeviceGet, 2000, get_device),
    RUSH_ENTRY_POINT(cuDeviceGetDevResource, 12040, get_resource),
    RUSH_ENTRY_POINT(cuDevSmResourceSplitByCount, 12040, split),
    RUSH_ENTRY_POINT(cuDevResourceGenerateDesc, 12040, describe),
    RUSH_ENTRY_POINT(cuGreenCtxCreate, 12040, create_context),
    RUSH_ENTRY_POINT(cuGreenCtxStreamCreate, 12050, create_stream),
};

}  // namespace

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                             unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* result) {
  return runtime_call([&] {
    if (static_cast<int>(version) > driver_version()) return cudaErrorInvalidValue;
    const auto* found = std::ranges::find(kEntryPoints, name, &EntryPoint::name);
    auto outcome = cudaDriverEntryPointSymbolNotFound;
    if (found != std::end(kEntryPoints)) {
      outcome = found->since_version <= static_cast<int>(version)
                    ? cudaDriverEntryPointSuccess
                    : cudaDriverEntryPointVersionNotSufficent;
    }
    *function = outcome == cudaDriverEntryPointSuccess ? found->function : nullptr;
    if (result != nullptr) *result = outcome;
    return cudaSuccess;
  });
}
