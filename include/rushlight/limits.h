#pragma once

#include <cstdint>

namespace rush {

/// What a file may ask of the process. The environment's RUSH_LIMITS sets them too, as in
/// "nodes=2000000,memory_bytes=8000000000".
enum class Limit : int8_t {
  /// How deep containers, size expressions and graphs may nest.
  Nesting,
  /// Of a model's graphs together.
  Nodes,
  ExpressionTerms,
  /// Of a `torch.save` file. It may have three instructions for each.
  PickleValues,
  JsonBytes,
  /// How many times its own size a file may decompress to, beyond the first 512 MiB.
  Expansion,
  /// The CPU memory of all tensors and runs together. By default it is all that the machine or the
  /// container has, so that asking for more is an error and not the end of the process.
  MemoryBytes,
};

int64_t get_limit(Limit limit);
/// For the whole process, from now on.
void set_limit(Limit limit, int64_t value);

}  // namespace rush
