// Chooses among cuDNN's engines, and runs the chosen one.

#include "backends/cuda/convolution/cudnn_plans.h"

#include <exception>
#include <optional>
#include <type_traits>

#include "backends/cuda/convolution/cudnn_operation.h"
#include "backends/cuda/libraries/per_thread.h"
#include "backends/cuda/runtime/scratch.h"
#include "backends/cuda/runtime/status.h"
#include "core/check.h"

namespace rush::cuda_backend {
namespace {

// A plan may hold megabytes of compiled code.
constexpr size_t kMostPlans = 1024;
// As in PyTorch.
constexpr int kMostTimedEngines = 10;
constexpr int kTimedRuns = 3;

struct Plan {
  Descriptor descriptor;
  int64_t workspace_bytes = 0;
};

struct Library {
  Library() { check_cudnn(cudnnCreate(&handle), "start"); }

  cudnnHandle_t handle = nullptr;
  PlanCache<ConvolutionKey, std::optional<Plan>> plans{kMostPlans};
};

cudnnStatus_t execute(cudnnHandle_t handle, const Plan& plan, const Convolution& convolution) {
  const Scratch workspace(plan.workspace_bytes);
  void* const addresses[] = {convolution.x, convolution.w, convolution.y};
  Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  pack.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {id_of(Role::X), id_of(Role::W), id_of(Role::Y)})
      .set_all(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, addresses,
               std::size(addresses))
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace.data())
      .finalize();
  return cudnnBackendExecute(handle, plan.descriptor.get(), pack.get());
}

// From the likely quickest on.
std::vector<Descriptor> suggested_engines(const Descriptor& graph, cudnnBackendHeurMode_t mode) {
  Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
  cudnnStatus_t status = cudnnBackendFinalize(heuristic.get());
  int64_t count = 0;
  if (status == CUDNN_STATUS_SUCCESS) {
    status = cudnnBackendGetAttribute(heuristic.get(), CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                      CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &count, nullptr);
  }
  if (is_unsupported(status)) return {};
  check_cudnn(status, "list its engines");
  if (count == 0) return {};
  return heuristic.read_parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                              count);
}

bool is_forbidden(cudnnBackendNumericalNote_t note, const ConvolutionKey& key) {
  switch (note) {
    case CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS:
      return true;
    case CUDNN_NUMERICAL_NOTE_TENSOR_CORE:
      return key.dtype == kFloat && !key.allows_tf32;
    case CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION:
      return !key.allows_reduced_sums;
    case CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC:
      return key.is_deterministic;
    default:
      return false;
  }
}

bool is_allowed(const Descriptor& configuration, const ConvolutionKey& key) {
  const Descriptor engine =
      configuration.read_parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1)
          .at(0);
  cudnnBackendNumericalNote_t notes[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
  const int64_t count = engine.read(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                                    notes, CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  return std::none_of(notes, notes + count, [&](auto note) { return is_forbidden(note, key); });
}

// The heuristics also suggest engines that turn out not to apply, for many different reasons.
std::optional<Plan> build_plan(cudnnHandle_t handle, const Descriptor& configuration) {
  Plan plan{Descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)};
  plan.descriptor.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle)
      .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration);
  if (cudnnBackendFinalize(plan.descriptor.get()) != CUDNN_STATUS_SUCCESS) return std::nullopt;
  plan.descriptor.read(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64,
                       &plan.workspace_bytes, 1);
  return plan;
}

// A moment of the current stream.
class Moment {
 public:
  Moment() {
    cudaEvent_t made = nullptr;
    check_status(cudaEventCreateWithFlags(&made, cudaEventDefault), "make an event");
    event_.reset(made);
    check_status(cudaEventRecord(made, current_stream()), "record an event");
  }

  float milliseconds_since(const Moment& start) const {
    float milliseconds = 0;
    check_status(cudaEventSynchronize(event_.get()), "wait for a convolution");
    check_status(cudaEventElapsedTime(&milliseconds, start.event_.get(), event_.get()),
                 "time a convolution");
    return milliseconds;
  }

 private:
  struct Destroy {
    void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
  };
  std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, Destroy> event_;
};

// Tries engines on the caller's own operands: each run overwrites the whole result.
class EngineSearch {
 public:
  EngineSearch(cudnnHandle_t handle, const ConvolutionKey& key, const Convolution& convolution)
      : handle_(handle), key_(key), convolution_(convolution) {}

  std::optional<Plan> run() {
    if (key_.benchmarks) refuse_capture("time cuDNN's engines");
    Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, describe_operation(key_))
        .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle_);
    const cudnnStatus_t status = cudnnBackendFinalize(graph.get());
    if (is_unsupported(status)) return std::nullopt;
    check_cudnn(status, "accept a convolution");
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      for (const Descriptor& configuration : suggested_engines(graph, mode)) {
        if (is_allowed(configuration, key_)) consider(configuration);
        if (working_ == (key_.benchmarks ? kMostTimedEngines : 1)) break;
      }
      if (best_) return best_;
    }
    if (lack_of_memory_) std::rethrow_exception(lack_of_memory_);
    return std::nullopt;
  }

 private:
  void consider(const Descriptor& configuration) {
    const std::optional<Plan> plan = build_plan(handle_, configuration);
    // A trial would become part of the CUDA graph.
    if (!plan || (!is_capturing() && !works(*plan))) return;
    ++working_;
    const float milliseconds = key_.benchmarks ? time(*plan) : 0;
    if (best_ && milliseconds >= best_milliseconds_) return;
    best_ = plan;
    best_milliseconds_ = milliseconds;
  }

  bool works(const Plan& plan) {
    try {
      const cudnnStatus_t status = execute(handle_, plan, convolution_);
      if (is_unsupported(status)) return false;
      check_cudnn(status, "convolve");
      return true;
    } catch (const OutOfMemoryError&) {
      lack_of_memory_ = std::current_exception();
      return false;
    }
  }

  float time(const Plan& plan) const {
    const Moment start;
    for (int i = 0; i < kTimedRuns; ++i)
      check_cudnn(execute(handle_, plan, convolution_), "convolve");
    return Moment().milliseconds_since(start);
  }

  const cudnnHandle_t handle_;
  const ConvolutionKey& key_;
  const Convolution& convolution_;
  int working_ = 0;
  std::optional<Plan> best_;
  float best_milliseconds_ = 0;
  std::exception_ptr lack_of_memory_;
};

}  // namespace

bool try_cudnn(const Convolution& convolution) {
  Library& library = state_of_thread<Library>();
  check_cudnn(cudnnSetStream(library.handle, current_stream()), "take a stream");
  const ConvolutionKey key = key_of(convolution, math_modes(), current_device());
  const std::optional<Plan>& plan = library.plans.get(key, is_capturing(), [&] {
    std::optional<Plan> found = EngineSearch(library.handle, key, convolution).run();
    if (!found) {
      warn(format_message(
          "cuDNN has no engine for a {} convolution with a weight of sizes {} on sizes {}, so a "
          "much slower kernel does it.",
          key.dtype, key.shape.sizes_of(Role::W, key.shape.rank),
          key.shape.sizes_of(Role::X, key.shape.rank)));
    }
    return found;
  });
  if (plan) check_cudnn(execute(library.handle, *plan, convolution), "convolve");
  return plan.has_value();
}

}  // namespace rush::cuda_backend
