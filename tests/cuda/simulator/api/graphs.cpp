// The runtime's functions that capture streams, and launch what was captured.

#include <algorithm>
#include <utility>

#include "cuda/simulator/machine/machine.h"
#include "cuda/simulator/machine/streams.h"

using namespace rush::simulator;

struct CUgraph_st {
  int device;
  std::shared_ptr<const std::vector<Work>> nodes;
};

struct CUgraphExec_st : CUgraph_st {};

namespace {

template <class Graph>
cudaError_t destroy(Graph* graph) {
  return runtime_call([&] {
    if (graph == nullptr) return cudaErrorInvalidValue;
    delete graph;
    return cudaSuccess;
  });
}

}  // namespace

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return runtime_call([&] {
    std::swap(*mode, thread_capture_mode());
    return cudaSuccess;
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  return runtime_call([&] {
    Stream& stream = stream_of(handle);
    if (is_default(stream)) return cudaErrorStreamCaptureUnsupported;
    if (stream.capture) return cudaErrorIllegalState;
    stream.capture = std::make_shared<Capture>(
        Capture{.origin = &stream, .mode = mode, .thread = std::this_thread::get_id()});
    return cudaSuccess;
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t handle, cudaStreamCaptureStatus* status) {
  return runtime_call([&] {
    const Capture* capture = stream_of(handle).capture.get();
    *status = capture == nullptr    ? cudaStreamCaptureStatusNone
              : capture->is_invalid ? cudaStreamCaptureStatusInvalidated
                                    : cudaStreamCaptureStatusActive;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* graph) {
  return runtime_call([&] {
    Stream& stream = stream_of(handle);
    const std::shared_ptr<Capture> capture = stream.capture;
    *graph = nullptr;
    if (!capture) return cudaErrorIllegalState;
    if (capture->origin != &stream) return invalidate(*capture, cudaErrorStreamCaptureUnmatched);
    if (capture->mode != cudaStreamCaptureModeRelaxed &&
        capture->thread != std::this_thread::get_id()) {
      return cudaErrorStreamCaptureWrongThread;
    }
    capture->has_ended = true;
    for (Stream* member : all_streams()) {
      if (member->capture == capture) member->capture = nullptr;
    }
    if (capture->is_invalid) return cudaErrorStreamCaptureInvalidated;
    if (std::ranges::any_of(capture->owners, [&](Stream* owner) { return owner != &stream; })) {
      return cudaErrorStreamCaptureUnjoined;
    }
    *graph = new CUgraph_st{stream.device,
                            std::make_shared<const std::vector<Work>>(std::move(capture->nodes))};
    return cudaSuccess;
  });
}

// It only counts them.
cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return runtime_call([&] {
    if (graph == nullptr || nodes != nullptr) return cudaErrorInvalidValue;
    *count = graph->nodes->size();
    return cudaSuccess;
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  return runtime_call([&] {
    if (graph == nullptr) return cudaErrorInvalidValue;
    *executable = new CUgraphExec_st{*graph};
    return cudaSuccess;
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long flags) {
  return cudaGraphInstantiateWithFlags(executable, graph, flags);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t handle) {
  return runtime_call([&] {
    Stream& stream = stream_of(handle);
    if (executable == nullptr || executable->device != stream.device) return cudaErrorInvalidValue;
    if (stream.capture) return invalidate(*stream.capture);
    return submit(stream, [nodes = executable->nodes] {
      for (const Work& node : *nodes) node();
    });
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy(graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return destroy(executable); }
