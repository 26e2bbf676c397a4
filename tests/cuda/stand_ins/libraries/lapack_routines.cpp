#include "cuda/stand_ins/libraries/lapack_routines.h"

#include <dlfcn.h>

namespace rush::simulator {

DeviceMatrix::DeviceMatrix(const char* name, cudaDataType type, const void* address, int64_t m,
                           int64_t n, int64_t leading)
    : data(const_cast<void*>(address)),
      rows(static_cast<int>(m)),
      columns(static_cast<int>(n)),
      pitch(static_cast<int>(leading)) {
  require(m > 0 && n > 0 && leading >= m, "a leading dimension covers the rows");
  require_memory(name, address, ((n - 1) * leading + m) * size_of(type), size_of(type));
}

void* find_routine(cudaDataType type, const char* name) {
  static void* const library = dlopen("liblapack.so.3", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail("cuSOLVER's stand-in needs liblapack.so.3");
  const bool is_single = real_type_of(type) == CUDA_R_32F;
  const char letter = is_complex(type) ? (is_single ? 'c' : 'z') : (is_single ? 's' : 'd');
  const std::string symbol = letter + std::string(name) + '_';
  void* const routine = dlsym(library, symbol.c_str());
  if (routine == nullptr) fail("liblapack.so.3 lacks " + symbol);
  return routine;
}

}  // namespace rush::simulator
