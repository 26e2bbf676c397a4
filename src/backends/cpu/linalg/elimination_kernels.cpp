// The kernels that need no LAPACK: LU, Cholesky, their solvers and the matrix exponential.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include <rushlight/parallel.h>

#include "backends/cpu/linalg/elimination.h"
#include "backends/cpu/linalg/failure.h"
#include "backends/cpu/linalg/matrix_batch.h"
#include "backends/cpu/staged.h"
#include "core/check.h"
#include "kernels/_pivoted_rows.h"
#include "kernels/_solve_lu.h"
#include "kernels/_solve_triangular.h"
#include "kernels/linalg_cholesky_ex.h"
#include "kernels/linalg_lu_factor_ex.h"
#include "kernels/linalg_matrix_exp.h"

namespace rush::cpu {
namespace {

// Below this order the loops are too short for wider vectors to pay, so accuracy is nearly free.
constexpr int64_t kLeastSinglePrecisionOrder = 32;

ScalarType working_dtype(const TensorBase& matrices) {
  const bool is_large =
      std::min(matrices.size(-2), matrices.size(-1)) >= kLeastSinglePrecisionOrder;
  return matrices.dtype() == kFloat && is_large ? kFloat : double_precision(matrices.dtype());
}

// Calls `body(index, matrix)` with the matrix's own element type.
template <class Body>
void for_each_matrix(const MatrixBatch& batch, const Body& body) {
  const int64_t grain = grain_for(batch.rows() * batch.columns());
  parallel_for(0, batch.count(), grain, [&](int64_t first, int64_t last) {
    for (int64_t i = first; i < last; ++i) {
      if (batch.dtype() == kFloat) {
        body(i, batch.matrix<float>(i));
      } else if (batch.dtype() == kDouble) {
        body(i, batch.matrix<double>(i));
      } else {
        body(i, batch.matrix<Complex<double>>(i));
      }
    }
  });
}

void check_pivots(const int32_t* pivots, int64_t count, int64_t rows) {
  for (int64_t i = 0; i < count; ++i) {
    check(pivots[i] >= 1 && pivots[i] <= rows,
          "pivots must be from 1 to {}, as linalg_lu_factor gives them, but one is {}", rows,
          pivots[i]);
  }
}

void factor_lu(const TensorBase& input, bool /*pivot*/, bool check_errors, const TensorBase& lu,
               const TensorBase& pivots, const TensorBase& info) {
  const MatrixBatch batch(input, working_dtype(input), Order::RowMajor);
  int32_t* statuses = info.data_ptr<int32_t>();
  int32_t* swaps = pivots.data_ptr<int32_t>();
  for_each_matrix(batch, [&]<class T>(int64_t i, const Matrix<T>& matrix) {
    statuses[i] = Elimination<T>::factor_lu(matrix, swaps + i * pivots.size(-1));
  });
  batch.store(lu);
  if (check_errors) check_statuses(Failure::Singular, info);
}

// The lower factor is the transpose of the upper factor of the transpose.
void factor_cholesky(const TensorBase& input, bool upper, bool check_errors,
                     const TensorBase& factor, const TensorBase& info) {
  const MatrixBatch batch(input, working_dtype(input),
                          upper ? Order::RowMajor : Order::ColumnMajor);
  int32_t* statuses = info.data_ptr<int32_t>();
  for_each_matrix(batch, [&]<class T>(int64_t i, const Matrix<T>& matrix) {
    statuses[i] = Elimination<T>::factor_cholesky(upper ? matrix : matrix.transposed());
  });
  batch.store(factor);
  if (check_errors) check_statuses(Failure::NotPositiveDefinite, info);
}

void solve_triangular(const TensorBase& triangles, const TensorBase& values, bool upper,
                      bool unitriangular, const TensorBase& out) {
  if (out.numel() == 0) return;
  const MatrixBatch factors(triangles, working_dtype(triangles), Order::RowMajor);
  const MatrixBatch solutions(out.sizes(), factors.dtype(), Order::RowMajor);
  solutions.load(values);
  for_each_matrix(solutions, [&]<class T>(int64_t i, const Matrix<T>& solution) {
    const Matrix<T> factor = factors.matrix<T>(factors.index_for(solutions, i));
    Elimination<T>::solve({factor, upper, unitriangular}, solution);
  });
  solutions.store(out);
}

template <class T>
void solve_one_lu(const Matrix<T>& lu, const int32_t* pivots, bool transposed,
                  const Matrix<T>& values) {
  const auto swap_rows = [&](int64_t row) {
    const int64_t other = pivots[row] - 1;
    if (other == row) return;
    std::swap_ranges(values.at(row, 0), values.at(row, values.columns), values.at(other, 0));
  };
  const Triangle<T> lower{.matrix = lu, .is_unit = true};
  const Triangle<T> upper{.matrix = lu, .is_upper = true};
  if (transposed) {
    Elimination<T>::solve(upper.transposed(), values);
    Elimination<T>::solve(lower.transposed(), values);
    for (int64_t row = lu.rows - 1; row >= 0; --row) swap_rows(row);
  } else {
    for (int64_t row = 0; row < lu.rows; ++row) swap_rows(row);
    Elimination<T>::solve(lower, values);
    Elimination<T>::solve(upper, values);
  }
}

void solve_lu(const TensorBase& lu, const TensorBase& pivots, const TensorBase& values,
              bool transposed, const TensorBase& out) {
  if (out.numel() == 0) return;
  const StagedInput swaps(pivots, kInt);
  check_pivots(swaps.data<int32_t>(), pivots.numel(), lu.size(-1));
  const MatrixBatch factors(lu, working_dtype(lu), Order::RowMajor);
  const MatrixBatch solutions(out.sizes(), factors.dtype(), Order::RowMajor);
  solutions.load(values);
  for_each_matrix(solutions, [&]<class T>(int64_t i, const Matrix<T>& solution) {
    const int64_t own = factors.index_for(solutions, i);
    solve_one_lu(factors.matrix<T>(own), swaps.data<int32_t>() + own * factors.rows(), transposed,
                 solution);
  });
  solutions.store(out);
}

void pivoted_rows(const TensorBase& pivots, int64_t rows, const TensorBase& out) {
  const StagedInput staged(pivots, kInt);
  const int32_t* swaps = staged.data<int32_t>();
  check_pivots(swaps, pivots.numel(), rows);
  for (int64_t first = 0; first < out.numel(); first += rows) {
    int64_t* order = out.data_ptr<int64_t>() + first;
    std::iota(order, order + rows, int64_t{0});
    for (int64_t i = 0; i < pivots.size(-1); ++i) std::swap(order[i], order[*swaps++ - 1]);
  }
}

// The largest sum along a row, or NaN if an element is not finite.
template <class T>
double norm_bound(const Matrix<T>& matrix) {
  double largest = 0;
  for (int64_t i = 0; i < matrix.rows; ++i) {
    double sum = 0;
    for (int64_t j = 0; j < matrix.columns; ++j) sum += taxicab_size(*matrix.at(i, j));
    if (!std::isfinite(sum)) return std::numeric_limits<double>::quiet_NaN();
    largest = std::max(largest, sum);
  }
  return largest;
}

// exp(A) is exp(A / 2^s) squared s times. With a norm below 1, the first 20 terms of the series
// leave an error under 1 / 20!. They are summed by Horner's rule in A^4, which takes 7 products.
template <class T>
void exponentiate(const Matrix<T>& matrix) {
  constexpr int kTerms = 20;
  constexpr int kGroup = 4;
  const int64_t order = matrix.rows;
  const int64_t size = order * order;
  const double norm = norm_bound(matrix);
  if (std::isnan(norm)) {
    std::fill_n(matrix.data, size, T(norm));
    return;
  }
  const int squarings = norm < 1 ? 0 : std::ilogb(norm) + 1;

  const Scratch<T> memory((kGroup + 2) * size);
  std::fill(memory.begin(), memory.end(), T(0));
  const auto slot = [&](int index) {
    return Matrix<T>{&memory[index * size], order, order, order};
  };
  for (int64_t i = 0; i < order; ++i) *slot(0).at(i, i) = T(1);
  const T scale = std::ldexp(1.0, -squarings);
  for (int64_t i = 0; i < size; ++i) slot(1).data[i] = matrix.data[i] * scale;
  for (int power = 2; power <= kGroup; ++power)
    Elimination<T>::add_product(slot(power), 1, slot(power - 1), slot(1));

  Matrix<T> sum = matrix;
  Matrix<T> next = slot(kGroup + 1);
  double factorial = 1;
  for (int term = 2; term <= kTerms; ++term) factorial *= term;
  for (int first = kTerms - kGroup; first >= 0; first -= kGroup) {
    std::fill_n(next.data, size, T(0));
    if (first + kGroup < kTerms) Elimination<T>::add_product(next, 1, sum, slot(kGroup));
    for (int power = kGroup - 1; power >= 0; --power) {
      factorial /= first + power + 1;
      const T weight = 1 / factorial;
      for (int64_t i = 0; i < size; ++i) next.data[i] += weight * slot(power).data[i];
    }
    std::swap(sum, next);
  }
  for (int i = 0; i < squarings; ++i) {
    std::fill_n(next.data, size, T(0));
    Elimination<T>::add_product(next, 1, sum, sum);
    std::swap(sum, next);
  }
  if (sum.data != matrix.data) std::copy_n(sum.data, size, matrix.data);
}

// Each squaring doubles the error, so this is always done in double precision.
void matrix_exp(const TensorBase& input, const TensorBase& out) {
  if (out.numel() == 0) return;
  const MatrixBatch batch(input, double_precision(input.dtype()), Order::RowMajor);
  for_each_matrix(batch, [&]<class T>(int64_t, const Matrix<T>& matrix) {
    if constexpr (!std::is_same_v<T, float>) exponentiate(matrix);
  });
  batch.store(out);
}

}  // namespace

void register_elimination_kernels() {
  kernels::linalg_lu_factor_ex.set(kCPU, factor_lu);
  kernels::linalg_cholesky_ex.set(kCPU, factor_cholesky);
  kernels::_solve_triangular.set(kCPU, solve_triangular);
  kernels::_solve_lu.set(kCPU, solve_lu);
  kernels::_pivoted_rows.set(kCPU, pivoted_rows);
  kernels::linalg_matrix_exp.set(kCPU, matrix_exp);
}

}  // namespace rush::cpu
