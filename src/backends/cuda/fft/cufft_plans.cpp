#include "backends/cuda/fft/cufft_plans.h"

#include <cufftXt.h>

#include <memory>

#include "backends/cuda/libraries/per_thread.h"
#include "backends/cuda/libraries/plan_cache.h"
#include "backends/cuda/runtime/capture_scope.h"
#include "backends/cuda/runtime/scratch.h"
#include "core/check.h"

namespace rush::cuda_backend {
namespace {

// Each plan holds tables in the device's memory.
constexpr size_t kMostPlans = 256;

void check_cufft(cufftResult status, const char* what) {
  check<OutOfMemoryError>(status != CUFFT_ALLOC_FAILED,
                          "cuFFT has no memory to {}. cuda::empty_cache() may free some.", what);
  check(status == CUFFT_SUCCESS, "cuFFT could not {}: its status is {}", what,
        static_cast<int>(status));
}

cufftType type_of(const FftShape& shape) {
  const bool is_double = toRealValueType(shape.source_dtype) == kDouble;
  if (!isComplexType(shape.source_dtype)) return is_double ? CUFFT_D2Z : CUFFT_R2C;
  if (!isComplexType(shape.target_dtype)) return is_double ? CUFFT_Z2D : CUFFT_C2R;
  return is_double ? CUFFT_Z2Z : CUFFT_C2C;
}

struct Plan {
  Plan() { check_cufft(cufftCreate(&handle), "start"); }
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan() {
    const DeviceTurn turn(DeviceTurn::WaitingForDevice);
    cufftDestroy(handle);
  }

  cufftHandle handle = 0;
  size_t workspace_bytes = 0;
};

std::unique_ptr<Plan> make_plan(FftShape shape) {
  auto plan = std::make_unique<Plan>();
  check_cufft(cufftSetAutoAllocation(plan->handle, 0), "plan a transform");
  // With no embedding, cuFFT takes the signals as dense and ignores the strides and distances.
  check_cufft(
      cufftMakePlanMany64(plan->handle, shape.rank, shape.points.data(), nullptr, 1, 0, nullptr, 1,
                          0, type_of(shape), shape.batch, &plan->workspace_bytes),
      "plan a transform");
  return plan;
}

struct Library {
  PlanCache<FftShape, std::unique_ptr<Plan>> plans{kMostPlans};
};

}  // namespace

void run_cufft(const FftShape& shape, void* source, void* target, bool is_forward) {
  auto& plans = state_of_thread<Library>().plans;
  // Making a plan uploads its tables, and dropping one frees them.
  if (!plans.contains(shape)) refuse_capture("plan a Fourier transform");
  const Plan& plan = *plans.get(shape, is_capturing(), [&] { return make_plan(shape); });
  const Scratch workspace(plan.workspace_bytes);
  check_cufft(cufftSetStream(plan.handle, current_stream()), "take a stream");
  if (workspace.data() != nullptr)
    check_cufft(cufftSetWorkArea(plan.handle, workspace.data()), "take a workspace");
  check_cufft(cufftXtExec(plan.handle, source, target, is_forward ? CUFFT_FORWARD : CUFFT_INVERSE),
              "transform");
}

}  // namespace rush::cuda_backend
