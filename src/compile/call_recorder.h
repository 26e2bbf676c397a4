#pragma once

#include <rushlight/compile.h>

#include "compile/sources.h"
#include "graph/program.h"

namespace rush::compiling {

/// A real call of a function, and the graph that would do the same for other elements.
struct Recording {
  struct Source {
    TensorBase tensor;
    Sources::Use use;
  };

  std::vector<Tensor> outputs;
  /// Why no graph can stand for the function, or else empty.
  std::string obstacle;
  /// The obstacle may be gone at the next call, as when this one filled a cache.
  bool is_worth_another_try = false;

  /// Its inputs are the call's defined ones, and then the live sources.
  ExportedProgram program;
  std::vector<Source> sources;
  /// Indices of the program's inputs.
  std::vector<size_t> written_inputs;
  /// Whether running it now would write, draw numbers or run a user's kernel a second time.
  bool has_effects = false;
};

/// Not nested, quantized, lazily conjugated or on another device.
bool is_plain(const TensorBase& tensor);

/// The inputs must be plain or undefined.
Recording record_call(detail::TraceCache::Function function, const std::vector<Tensor>& inputs);

}  // namespace rush::compiling
