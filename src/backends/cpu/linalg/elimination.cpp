#include "backends/cpu/linalg/elimination.h"

#include <algorithm>
#include <cmath>

#include <rushlight/parallel.h>

#include "backends/cpu/gemm/gemm.h"
#include "backends/cpu/scratch.h"

namespace rush::cpu {
namespace {

// Up to this order, plain loops beat setting up a matrix product.
constexpr int64_t kSmallOrder = 8;
// Columns that one thread substitutes at a time: with `kSmallOrder` rows they stay in L1.
constexpr int64_t kSubstitutedColumns = 512;
// Rows of a symmetric update that make one product. Only their part right of the diagonal counts.
constexpr int64_t kSymmetricRows = 192;

using ComplexDouble = Complex<double>;

template <class T>
T conjugate(T value) {
  if constexpr (ComplexNumber<T>) return {value.real(), -value.imag()};
  return value;
}

template <class T>
auto real_part(T value) {
  if constexpr (ComplexNumber<T>) {
    return value.real();
  } else {
    return value;
  }
}

template <class T>
void add_multiple(T* __restrict target, T factor, const T* __restrict source, int64_t count) {
  for (int64_t i = 0; i < count; ++i) target[i] += factor * source[i];
}

struct Halves {
  Interval first;
  Interval second;
};

Halves halves_of(Interval whole) {
  const int64_t count = round_up(whole.count / 2, kSmallOrder);
  return {{whole.first, count}, {whole.first + count, whole.count - count}};
}

template <class T>
void add_large_product(const Matrix<T>& out, int sign, const Matrix<T>& left,
                       const Matrix<T>& right) {
  run_gemm<T>({.left = {left},
               .right = {right},
               .out = {out},
               .addend = {out},
               .finish = {.scale = static_cast<T>(sign), .addend_scale = 1}});
}

// Re(left) x right + Im(left) x (i right), with each complex row read as twice as many reals.
void add_large_product(const Matrix<ComplexDouble>& out, int sign,
                       const Matrix<ComplexDouble>& left, const Matrix<ComplexDouble>& right) {
  const auto reals = [](ComplexDouble* data) { return reinterpret_cast<double*>(data); };
  const Scratch<ComplexDouble> copy(right.rows * right.columns);
  for (const int part : {0, 1}) {
    for (int64_t i = 0; i < right.rows; ++i) {
      for (int64_t j = 0; j < right.columns; ++j) {
        const ComplexDouble value = *right.at(i, j);
        copy[i * right.columns + j] =
            part == 0 ? value : ComplexDouble(-value.imag(), value.real());
      }
    }
    add_large_product<double>(
        {reals(out.data), out.rows, 2 * out.columns, 2 * out.row_stride}, sign,
        {reals(left.data) + part, left.rows, left.columns, 2 * left.row_stride,
         2 * left.column_stride},
        {reals(copy.data()), right.rows, 2 * right.columns, 2 * right.columns});
  }
}

template <class T>
void substitute(const Triangle<T>& triangle, const Matrix<T>& values) {
  const auto row_at = [&](int64_t step) {
    return triangle.is_upper ? values.rows - 1 - step : step;
  };
  for (int64_t step = 0; step < values.rows; ++step) {
    const int64_t row = row_at(step);
    T* target = values.at(row, 0);
    for (int64_t earlier = 0; earlier < step; ++earlier) {
      const int64_t known = row_at(earlier);
      add_multiple(target, -*triangle.matrix.at(row, known), values.at(known, 0), values.columns);
    }
    if (triangle.is_unit) continue;
    const T divisor = *triangle.matrix.at(row, row);
    for (int64_t j = 0; j < values.columns; ++j) target[j] /= divisor;
  }
}

// Chooses the pivot of a column, and clears the column below it in the columns before `end`.
template <class T>
int64_t eliminate_column(const Matrix<T>& matrix, int64_t column, int64_t end) {
  int64_t best = column;
  auto best_size = taxicab_size(*matrix.at(column, column));
  for (int64_t row = column + 1; row < matrix.rows; ++row) {
    const auto size = taxicab_size(*matrix.at(row, column));
    if (size > best_size) {
      best = row;
      best_size = size;
    }
  }
  if (best_size == 0) return best;
  if (best != column) {
    std::swap_ranges(matrix.at(column, 0), matrix.at(column, matrix.columns), matrix.at(best, 0));
  }
  const T* pivot = matrix.at(column, column);
  for (int64_t row = column + 1; row < matrix.rows; ++row) {
    T* entry = matrix.at(row, column);
    *entry /= *pivot;
    add_multiple(entry + 1, -*entry, pivot + 1, end - column - 1);
  }
  return best;
}

// Applies the elimination of the columns `done` to the columns `later`.
template <class T>
void catch_up(const Matrix<T>& matrix, Interval done, Interval later) {
  const Interval below{done.end(), matrix.rows - done.end()};
  Elimination<T>::solve({.matrix = matrix.block(done, done), .is_unit = true},
                        matrix.block(done, later));
  Elimination<T>::add_product(matrix.block(below, later), -1, matrix.block(below, done),
                              matrix.block(done, later));
}

template <class T>
void eliminate_columns(const Matrix<T>& matrix, Interval columns, int32_t* pivots) {
  if (columns.count <= kSmallOrder) {
    for (int64_t j = columns.first; j < columns.end(); ++j)
      pivots[j] = static_cast<int32_t>(eliminate_column(matrix, j, columns.end()) + 1);
    return;
  }
  const auto [first, second] = halves_of(columns);
  eliminate_columns(matrix, first, pivots);
  catch_up(matrix, first, second);
  eliminate_columns(matrix, second, pivots);
}

// Both of these leave U^H below the diagonal, so that no later step has to conjugate.

template <class T>
int64_t factor_small_cholesky(const Matrix<T>& matrix) {
  for (int64_t i = 0; i < matrix.rows; ++i) {
    for (int64_t k = 0; k < i; ++k)
      add_multiple(matrix.at(i, i), -*matrix.at(i, k), matrix.at(k, i), matrix.rows - i);
    const auto square = real_part(*matrix.at(i, i));
    if (square <= 0 || std::isnan(square)) return i + 1;
    const T root = *matrix.at(i, i) = std::sqrt(square);
    for (int64_t j = i + 1; j < matrix.rows; ++j)
      *matrix.at(j, i) = conjugate(*matrix.at(i, j) /= root);
  }
  return 0;
}

template <class T>
int64_t factor_mirrored_cholesky(const Matrix<T>& matrix) {
  if (matrix.rows <= kSmallOrder) return factor_small_cholesky(matrix);
  const auto [first, second] = halves_of({0, matrix.rows});
  if (const int64_t failed = factor_mirrored_cholesky(matrix.block(first, first))) return failed;
  Elimination<T>::solve({matrix.block(first, first)}, matrix.block(first, second));
  for (int64_t top = second.first; top < matrix.rows; top += kSymmetricRows) {
    const Interval rest{top, matrix.rows - top};
    const Interval rows{top, std::min(kSymmetricRows, rest.count)};
    for (int64_t j = 0; j < first.count; ++j) {
      for (int64_t i = top; i < rows.end(); ++i) *matrix.at(i, j) = conjugate(*matrix.at(j, i));
    }
    Elimination<T>::add_product(matrix.block(rows, rest), -1, matrix.block(rows, first),
                                matrix.block(first, rest));
  }
  const int64_t failed = factor_mirrored_cholesky(matrix.block(second, second));
  return failed == 0 ? 0 : first.count + failed;
}

}  // namespace

template <class T>
void Elimination<T>::add_product(const Matrix<T>& out, int sign, const Matrix<T>& left,
                                 const Matrix<T>& right) {
  if (out.rows == 0 || out.columns == 0) return;
  if (std::max({out.rows, out.columns, left.columns}) > kSmallOrder)
    return add_large_product(out, sign, left, right);
  for (int64_t i = 0; i < out.rows; ++i) {
    for (int64_t k = 0; k < left.columns; ++k) {
      const T factor = sign < 0 ? -*left.at(i, k) : *left.at(i, k);
      for (int64_t j = 0; j < out.columns; ++j) *out.at(i, j) += factor * *right.at(k, j);
    }
  }
}

template <class T>
void Elimination<T>::solve(const Triangle<T>& triangle, const Matrix<T>& values) {
  const Interval rows{0, values.rows};
  const Interval columns{0, values.columns};
  if (rows.count <= kSmallOrder) {
    if (columns.count <= kSubstitutedColumns) return substitute(triangle, values);
    return parallel_for(0, columns.count, kSubstitutedColumns, [&](int64_t first, int64_t last) {
      for (int64_t j = first; j < last; j += kSubstitutedColumns)
        substitute(triangle, values.block(rows, {j, std::min(kSubstitutedColumns, last - j)}));
    });
  }
  const auto solve_rows = [&](Interval part) {
    solve({triangle.matrix.block(part, part), triangle.is_upper, triangle.is_unit},
          values.block(part, columns));
  };
  auto [first, second] = halves_of(rows);
  if (triangle.is_upper) std::swap(first, second);
  solve_rows(first);
  add_product(values.block(second, columns), -1, triangle.matrix.block(second, first),
              values.block(first, columns));
  solve_rows(second);
}

template <class T>
int32_t Elimination<T>::factor_lu(const Matrix<T>& matrix, int32_t* pivots) {
  const int64_t steps = std::min(matrix.rows, matrix.columns);
  eliminate_columns(matrix, {0, steps}, pivots);
  if (steps < matrix.columns) catch_up(matrix, {0, steps}, {steps, matrix.columns - steps});
  for (int64_t i = 0; i < steps; ++i) {
    if (*matrix.at(i, i) == T(0)) return static_cast<int32_t>(i + 1);
  }
  return 0;
}

template <class T>
int32_t Elimination<T>::factor_cholesky(const Matrix<T>& matrix) {
  const int64_t failed = factor_mirrored_cholesky(matrix);
  for (int64_t i = 0; i < matrix.rows; ++i) std::fill_n(matrix.at(i, 0), i, T(0));
  return static_cast<int32_t>(failed);
}

template struct Elimination<float>;
template struct Elimination<double>;
template struct Elimination<ComplexDouble>;

}  // namespace rush::cpu
