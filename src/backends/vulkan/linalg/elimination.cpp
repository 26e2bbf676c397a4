// LU and Cholesky factors, and their solvers.

#include "backends/vulkan/linalg/matrices.h"
#include "backends/vulkan/primitives/indexed.h"
#include "backends/vulkan/primitives/requirements.h"
#include "kernels/_pivoted_rows.h"
#include "kernels/_solve_lu.h"
#include "kernels/_solve_triangular.h"
#include "kernels/linalg_cholesky_ex.h"
#include "kernels/linalg_lu_factor_ex.h"

namespace rush::vulkan_backend {
namespace {

void subtract_product(const View& target, const View& column, const View& row) {
  assign(target, Term(target) - Term(column) * row);
}

// Swaps the first row with the one whose element in `column` is largest, and returns its number.
View raise_pivot(const View& rows, int64_t column) {
  const View sizes = stored(abs(column_of(rows, column)));
  const View chosen = View::temporary(row_of(sizes, 0).sizes, kLong);
  reduced(sizes, -2, {.fold = kLargest, .positions = chosen});
  const View columns = transposed(rows);
  const View raised = gathered(columns, chosen);
  write_indexed(columns, chosen.selected(-1, 0), columns.selected(-1, 0));
  copy(column_of(columns, 0), raised);
  return chosen.selected(-1, 0);
}

void factor_lu(const TensorBase& input, bool /*pivot*/, bool check_errors, const TensorBase& lu,
               const TensorBase& pivots, const TensorBase& info) {
  const View matrices = working_copy(input);
  for (int64_t k = 0; k < pivots.size(-1); ++k) {
    const Term chosen = raise_pivot(rows_from(matrices, k), k);
    assign(View(pivots).narrowed(-1, k, 1), chosen + (k + 1));
    const View rest = corner_from(matrices, k);
    const Term pivot = row_of(column_of(rest, 0), 0);
    const View below = rows_from(column_of(rest, 0), 1);
    assign(below, Term(below) / where(equal(pivot, 0), 1, pivot));
    subtract_product(corner_from(rest, 1), below, columns_from(row_of(rest, 0), 1));
  }
  assign(lu, matrices);
  set_statuses(info, pivots.size(-1), equal(diagonals_of(lu), 0));
  if (check_errors) check_statuses(Failure::Singular, info);
}

void factor_cholesky(const TensorBase& input, bool upper, bool check_errors,
                     const TensorBase& factor, const TensorBase& info) {
  const View matrices = working_copy(upper ? transposed(input) : input);
  for (int64_t k = 0; k < matrices.size(-1); ++k) {
    const View rest = corner_from(matrices, k);
    const View column = column_of(rest, 0);
    // As in LAPACK, the first pivot that is not positive stays.
    const View pivot = stored(row_of(column, 0));
    assign(column, Term(column) / where(Term(pivot) > 0, sqrt(pivot), 1));
    const View below = rows_from(column, 1);
    subtract_product(corner_from(rest, 1), below, transposed(below));
  }
  assign(upper ? transposed(factor) : factor, where(diagonal_numbers(matrices) <= 0, matrices, 0));
  set_statuses(info, matrices.size(-1), equal(Term(diagonals_of(matrices)) > 0, 0));
  if (check_errors) check_statuses(Failure::NotPositiveDefinite, info);
}

struct Triangles {
  View matrices;
  bool is_upper = false;
  bool is_unit = false;
};

// In place. From its end backwards, an upper triangle is a lower one.
void substitute(const Triangles& triangles, const View& values) {
  const View& given = triangles.matrices;
  const View lower = triangles.is_upper ? given.reversed(-1).reversed(-2) : given;
  const View unknowns = triangles.is_upper ? values.reversed(-2) : values;
  for (int64_t k = 0; k < lower.size(-1); ++k) {
    const View column = column_of(lower, k);
    const View solved = row_of(unknowns, k);
    if (!triangles.is_unit) assign(solved, Term(solved) / row_of(column, k));
    subtract_product(rows_from(unknowns, k + 1), rows_from(column, k + 1), solved);
  }
}

void solve_triangular(const TensorBase& triangles, const TensorBase& values, bool upper,
                      bool unitriangular, const TensorBase& out) {
  if (out.numel() == 0) return;
  const View solutions = working_copy(out, values);
  substitute({triangles, upper, unitriangular}, solutions);
  assign(out, solutions);
}

// Each row follows the swaps back to where it came from.
void find_origins(const View& pivots, const View& origins) {
  const int64_t rows = origins.size(-1);
  require_range(pivots, 1, rows,
                {FaultKind::Error,
                 "pivots must be from 1 to {1}, as linalg_lu_factor gives them, but one is {0}",
                 {rows}});
  assign(origins, counting(rows));
  for (int64_t k = pivots.size(-1) - 1; k >= 0; --k) {
    const Term other = Term(pivots.narrowed(-1, k, 1)) - 1;
    assign(origins, where(equal(origins, k), other, where(equal(origins, other), k, origins)));
  }
}

void pivoted_rows(const TensorBase& pivots, int64_t /*rows*/, const TensorBase& out) {
  find_origins(pivots, out);
}

void solve_lu(const TensorBase& lu, const TensorBase& pivots, const TensorBase& values,
              bool is_transposed, const TensorBase& out) {
  if (out.numel() == 0) return;
  const View origins = View::temporary(pivots.sizes(), kLong);
  find_origins(pivots, origins);
  View solutions = working_copy(out, values);
  if (is_transposed) {
    substitute({.matrices = transposed(lu)}, solutions);
    substitute({.matrices = transposed(lu), .is_upper = true, .is_unit = true}, solutions);
    return write_indexed(transposed(out).inserted(-2), origins.inserted(-2),
                         transposed(converted(solutions, out.dtype())));
  }
  solutions = transposed(gathered(transposed(solutions), origins.inserted(-2)));
  substitute({.matrices = lu, .is_unit = true}, solutions);
  substitute({.matrices = lu, .is_upper = true}, solutions);
  assign(out, solutions);
}

}  // namespace

void register_elimination_kernels() {
  kernels::linalg_lu_factor_ex.set(kVulkan, factor_lu);
  kernels::linalg_cholesky_ex.set(kVulkan, factor_cholesky);
  kernels::_solve_triangular.set(kVulkan, solve_triangular);
  kernels::_solve_lu.set(kVulkan, solve_lu);
  kernels::_pivoted_rows.set(kVulkan, pivoted_rows);
}

}  // namespace rush::vulkan_backend
