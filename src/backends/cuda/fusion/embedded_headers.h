#pragma once

#include <span>

namespace rush::cuda_backend {

struct EmbeddedHeader {
  /// As an `#include` names it.
  const char* name;
  const char* text;
};

/// What prelude.cuh needs, and itself. cmake/cuda_embedded_headers.cmake writes the definition.
std::span<const EmbeddedHeader> embedded_headers();

}  // namespace rush::cuda_backend
