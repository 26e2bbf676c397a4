# NVRTC compiles fused kernels from the same formulas as nvcc does. This writes the text of those
# headers into a source, and adds that to cuda_host_sources.

file(GLOB embedded CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/src"
     src/backends/cuda/fusion/*.cuh src/backends/cuda/fusion/word.h src/core/host_device.h
     src/ops/activation/*_formulas.h src/ops/pointwise/*_formulas.h
     src/ops/pointwise/formula_basics.h)
set(entries "")
foreach(name ${embedded})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "src/${name}")
  file(READ "src/${name}" text)
  string(APPEND entries "{\"${name}\", R\"header(${text})header\"},\n")
endforeach()

set(source "${PROJECT_BINARY_DIR}/cuda/embedded_headers.cpp")
file(CONFIGURE OUTPUT "${source}" @ONLY CONTENT [[
#include "backends/cuda/fusion/embedded_headers.h"

namespace rush::cuda_backend {

std::span<const EmbeddedHeader> embedded_headers() {
  static constexpr EmbeddedHeader kHeaders[] = {
@entries@  };
  return kHeaders;
}

}  // namespace rush::cuda_backend
]])
list(APPEND cuda_host_sources "${source}")
