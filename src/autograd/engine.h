#pragma once

#include "autograd/step.h"

namespace rush::autograd {

struct BackwardRequest {
  std::vector<Edge> roots;
  /// One for each root, and already fit for it.
  Gradients gradients;
  /// Only the steps that lead to these run. With none, all do.
  std::vector<Edge> targets;
  /// Whether the targets' gradients go to their `grad`, or are returned.
  bool accumulates = true;
  bool retain_graph = false;
  bool create_graph = false;
};

/// Runs on the calling thread. Threads may do so at once, and a step may do so from inside.
Gradients run_backward(BackwardRequest request);

/// From a hook. `callback` is called when this thread's outermost backward pass has ended, and
/// dropped if that throws.
void call_after_backward(std::function<void()> callback);

}  // namespace rush::autograd
