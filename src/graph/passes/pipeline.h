#pragma once

#include <string_view>

#include <rushlight/load_options.h>

#include "graph/graph.h"

namespace rush {

struct Pass {
  const char* name;
  void (*run)(Graph&, const LoadOptions&);
  /// If set, the pass emits calls of this kernel, and runs only for a device that has it.
  const AnyKernelSlot* needs = nullptr;
};

/// In the order in which a model's graph goes through them.
ArrayRef<Pass> optimisation_passes();

bool is_disabled(std::string_view pass, const LoadOptions& options);

/// Runs each pass that the options leave on, and that their device has the kernels for.
void optimise(Graph& graph, const LoadOptions& options = {});

/// Takes nested graphs through all passes. What is constant in them, packing among it, moves out to
/// the graph around them.
void optimise_bodies(Graph& graph, const LoadOptions& options);

}  // namespace rush
