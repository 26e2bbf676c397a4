// Records a plan's launches as a CUDA graph.

#include <rushlight/error.h>

#include "backends/cuda/runtime/capture_scope.h"
#include "backends/cuda/runtime/status.h"
#include "backends/cuda/runtime/stream.h"
#include "dispatch/work_recorder.h"

namespace rush::cuda_backend {
namespace {

template <class Handle, cudaError_t (*kDestroy)(Handle)>
struct Destroy {
  void operator()(Handle handle) const { kDestroy(handle); }
};
template <class Handle, cudaError_t (*kDestroy)(Handle)>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<Handle, kDestroy>>;

using OwnedStream = Owned<cudaStream_t, cudaStreamDestroy>;
using OwnedGraph = Owned<cudaGraph_t, cudaGraphDestroy>;
using OwnedExecutable = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;

// For a failure that is expected. Otherwise a later check would take it for its own.
bool succeeded(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
  return status == cudaSuccess;
}

class RecordedGraph final : public RecordedWork {
 public:
  explicit RecordedGraph(cudaGraphExec_t executable) : executable_(executable) {}

  void replay() const override {
    check_status(cudaGraphLaunch(executable_.get(), current_stream()), "launch a graph");
  }

 private:
  OwnedExecutable executable_;
};

// Leaves the stream usable however its scope ends.
class Capture {
 public:
  // The relaxed mode lets the pool take new memory.
  explicit Capture(cudaStream_t stream) : stream_(stream) {
    check_status(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "begin a capture");
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() {
    if (stream_ != nullptr) end();
  }

  // Null if a call broke the capture.
  OwnedGraph end() {
    cudaGraph_t graph = nullptr;
    const bool is_whole = succeeded(cudaStreamEndCapture(std::exchange(stream_, nullptr), &graph));
    return OwnedGraph(is_whole ? graph : nullptr);
  }

 private:
  cudaStream_t stream_;
};

class GraphRecorder final : public WorkRecorder {
 public:
  // A graph's kernels stay in the context of their capture, whichever stream launches it.
  bool suits_current_stream() const override { return !is_confined(current_stream()); }

  std::unique_ptr<const RecordedWork> record(detail::FunctionRef<void()> launch) override {
    const OwnedGraph graph = capture(launch);
    cudaGraphExec_t executable = nullptr;
    if (!graph || !succeeded(cudaGraphInstantiate(&executable, graph.get(), 0))) return nullptr;
    return std::make_unique<RecordedGraph>(executable);
  }

 private:
  // On a stream of its own, since other threads may use the caller's meanwhile. It must not
  // synchronise with the default stream, or they could not use that either.
  OwnedGraph capture(detail::FunctionRef<void()> launch) {
    if (!stream_) {
      cudaStream_t stream = nullptr;
      check_status(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
      stream_.reset(stream);
    }
    const StreamScope on_own_stream(stream_.get());
    const CaptureScope in_own_memory(memory_);
    Capture capture(stream_.get());
    try {
      launch();
    } catch (const Error&) {
      cudaGetLastError();
      return nullptr;
    }
    return capture.end();
  }

  OwnedStream stream_;
  CapturePool memory_{Device(kCUDA, static_cast<DeviceIndex>(current_device()))};
};

std::unique_ptr<WorkRecorder> make_recorder() { return std::make_unique<GraphRecorder>(); }

}  // namespace

void register_replay_kernels() { work_recorder_maker(kCUDA) = make_recorder; }

}  // namespace rush::cuda_backend
