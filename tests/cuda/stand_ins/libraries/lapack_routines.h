#pragma once

// The stand-ins of cuSOLVER and cuBLAS hand their arithmetic to the system's LAPACK and BLAS, whose
// conventions those libraries follow.

#include <cuComplex.h>

#include <type_traits>
#include <vector>

#include "cuda/stand_ins/libraries/library_support.h"

namespace rush::simulator {

template <class T>
inline constexpr cudaDataType kTypeOf = std::is_same_v<T, float>       ? CUDA_R_32F
                                        : std::is_same_v<T, double>    ? CUDA_R_64F
                                        : std::is_same_v<T, cuComplex> ? CUDA_C_32F
                                                                       : CUDA_C_64F;

inline bool is_complex(cudaDataType type) { return type == CUDA_C_32F || type == CUDA_C_64F; }
inline cudaDataType real_type_of(cudaDataType type) {
  return type == CUDA_R_32F || type == CUDA_C_32F ? CUDA_R_32F : CUDA_R_64F;
}

/// A column-major matrix in the device's memory.
struct DeviceMatrix {
  DeviceMatrix(const char* name, cudaDataType type, const void* data, int64_t rows, int64_t columns,
               int64_t pitch);

  void* data;
  int rows, columns, pitch;
};

/// Room for any of LAPACK's workspaces, for a matrix with this longer side.
class LapackWork {
 public:
  explicit LapackWork(int side) : room_(8 * side * side + 64 * side + 8192) {}
  void* data() { return room_.data(); }
  int length() const { return static_cast<int>(room_.size()); }

 private:
  std::vector<Number> room_;
};

/// `name` lacks the first letter, which `type` gives.
void* find_routine(cudaDataType type, const char* name);

/// Fortran takes numbers by reference, and the length of each letter after all else.
template <class... Arguments>
void call_routine(cudaDataType type, const char* name, Arguments... arguments) {
  const auto address = []<class T>(T& argument) -> const void* {
    if constexpr (std::is_pointer_v<T>) {
      return argument;
    } else {
      static_assert(std::is_same_v<T, int> || std::is_same_v<T, char>);
      return &argument;
    }
  };
  constexpr size_t kOne = 1;
  using Routine = void (*)(decltype(address(arguments))..., size_t, size_t, size_t, size_t);
  reinterpret_cast<Routine>(find_routine(type, name))(address(arguments)..., kOne, kOne, kOne,
                                                      kOne);
}

}  // namespace rush::simulator
