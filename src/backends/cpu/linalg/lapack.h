#pragma once

// LAPACK, which is loaded on first use. Only its double-precision routines are called.
//
// LAPACK ends the process when it dislikes an argument, and some routines never return from a NaN.
// So sizes reach it only through `Shape`, and callers return early when there is nothing to do.

#include <cstddef>
#include <tuple>
#include <type_traits>

#include <rushlight/detail/function_ref.h>

#include "backends/cpu/linalg/matrix_batch.h"

namespace rush::cpu::lapack {

/// The sizes of a batch's matrices as Fortran's integers.
struct Shape {
  /// Throws if they, or the workspace that LAPACK derives from them, may not fit.
  explicit Shape(const MatrixBatch& batch);

  int rows;
  int columns;
};

/// A column-major copy in double precision, as LAPACK takes it. Too large a matrix is refused
/// first.
MatrixBatch copy_of(const TensorBase& matrices);

class Routine {
 public:
  /// The routine for the batch's dtype. Throws if there is no LAPACK.
  Routine(const MatrixBatch& batch, const char* real_name, const char* complex_name);

  /// Takes the arguments before INFO, which it returns.
  template <class... Arguments>
  int operator()(Arguments... arguments) const {
    int info = 0;
    std::apply(
        [&](auto... words) { reinterpret_cast<void (*)(decltype(words)...)>(address_)(words...); },
        std::tuple_cat(std::tuple(by_reference(arguments)..., &info), length_of(arguments)...));
    return info;
  }

 private:
  static const void* by_reference(const void* array) { return array; }
  static const void* by_reference(const int& number) { return &number; }
  static const void* by_reference(const char& letter) { return &letter; }
  static const void* by_reference(int64_t) = delete;

  // Fortran passes the length of each string after all other arguments.
  template <class Argument>
  static auto length_of(Argument) {
    if constexpr (std::is_same_v<Argument, char>) {
      return std::tuple(size_t{1});
    } else {
      return std::tuple();
    }
  }

  void* address_;
};

/// The arguments WORK and LWORK.
struct Workspace {
  void* data;
  int size;

  bool is_query() const { return size < 0; }
};

/// Asks `call` how much workspace it wants, and then calls it for each matrix in turn; LAPACK may
/// have threads of its own. `finish` takes each index and INFO.
void for_each_matrix(
    const MatrixBatch& batch, detail::FunctionRef<int(int64_t, Workspace)> call,
    detail::FunctionRef<void(int64_t, int)> finish = [](int64_t, int) {});

}  // namespace rush::cpu::lapack
