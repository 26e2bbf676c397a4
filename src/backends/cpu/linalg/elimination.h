#pragma once

// Gaussian elimination and its relatives, for float, double and Complex<double>. Each halves its
// problem until it is small, so that nearly all of the arithmetic is in matrix products. Whatever
// is written to has contiguous rows.

#include <cstdint>

#include <rushlight/complex.h>

#include "backends/cpu/gemm/matrix.h"

namespace rush::cpu {

/// One half of a square matrix. The other half is never read.
template <class T>
struct Triangle {
  Matrix<T> matrix;
  bool is_upper = false;
  /// Ones stand in for the diagonal.
  bool is_unit = false;

  Triangle transposed() const { return {matrix.transposed(), !is_upper, is_unit}; }
};

template <class T>
struct Elimination {
  /// out += sign * left x right.
  static void add_product(const Matrix<T>& out, int sign, const Matrix<T>& left,
                          const Matrix<T>& right);

  /// Overwrites `values` with the x for which triangle x = values.
  static void solve(const Triangle<T>& triangle, const Matrix<T>& values);

  /// Overwrites `matrix` with L below the diagonal, and U. At step i, row i is swapped with row
  /// `pivots[i]`, counted from 1. Returns the place of U's first diagonal zero, likewise, or 0.
  static int32_t factor_lu(const Matrix<T>& matrix, int32_t* pivots);

  /// Overwrites `matrix`, of which it reads the upper half, with the U of U^H U. Returns the order
  /// of the first leading minor that is not positive, or 0.
  static int32_t factor_cholesky(const Matrix<T>& matrix);
};

extern template struct Elimination<float>;
extern template struct Elimination<double>;
extern template struct Elimination<Complex<double>>;

/// |re| + |im|: within a factor of 1.5 of the modulus, and what LAPACK chooses pivots by.
template <class T>
auto taxicab_size(T value) {
  if constexpr (ComplexNumber<T>) {
    return taxicab_size(value.real()) + taxicab_size(value.imag());
  } else {
    return value < 0 ? -value : value;
  }
}

}  // namespace rush::cpu
