#pragma once

#include <string_view>
#include <vector>

#include "dispatch/tracer.h"
#include "graph/graph.h"

namespace rush {

/// A storage that a plan's steps use. Its address is set when a run starts.
struct Buffer {
  enum class Home : uint8_t { Arena, Input, Weight, Output };

  /// Any tensor that views it.
  TensorBase view;
  Home home = Home::Arena;
  /// The offset in the arena, or the index of the first input, weight or output that views it.
  size_t place = 0;
  /// The steps that first and last use it.
  size_t first_step = 0;
  size_t last_step = 0;

  size_t bytes() const { return view.impl().storage->nbytes; }
};

/// A kernel with its arguments checked and bound.
struct Step {
  Launch launch;
  AnyKernelSlot::Function kernel;
  /// Points into the graph.
  std::string_view node_name;
};

/// A graph specialised for one set of input sizes: only kernel calls remain. It refers to weights
/// by slot, and holds no memory for tensors. One run at a time may use it.
struct Plan {
  struct Output {
    /// Undefined for None.
    TensorBase view;
    size_t buffer = 0;
  };

  std::vector<Step> steps;
  std::vector<Buffer> buffers;
  std::vector<Output> outputs;
  size_t arena_bytes = 0;

  /// About how much memory the plan itself takes.
  size_t footprint() const;

  /// The inputs must be like those that it was specialised for, and `arena` large enough. Only the
  /// outputs are allocated.
  std::vector<TensorBase> run(const Stack& inputs, const Stack& weights, std::byte* arena);
};

/// Traces `graph`, which must outlive the plan, on meta tensors like these. Throws
/// `DataDependence` if a size or a branch depends on data.
Plan specialise(const Graph& graph, const Stack& inputs, const Stack& weights, Device device);

}  // namespace rush
