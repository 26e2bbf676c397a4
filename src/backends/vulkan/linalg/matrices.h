#pragma once

// What the factorisations share. They take a whole batch at once, a column at a time, with a few
// dispatches for each column.

#include "backends/vulkan/primitives/folds.h"
#include "backends/vulkan/primitives/moves.h"
#include "ops/linalg/statuses.h"

namespace rush::vulkan_backend {

inline View transposed(const View& matrices) { return matrices.moved(-1, -2); }
inline View row_of(const View& matrices, int64_t row) { return matrices.narrowed(-2, row, 1); }
inline View column_of(const View& matrices, int64_t column) {
  return matrices.narrowed(-1, column, 1);
}
inline View rows_from(const View& matrices, int64_t first) {
  return matrices.narrowed(-2, first, matrices.size(-2) - first);
}
inline View columns_from(const View& matrices, int64_t first) {
  return matrices.narrowed(-1, first, matrices.size(-1) - first);
}
/// From diagonal element `first` on.
inline View corner_from(const View& matrices, int64_t first) {
  return rows_from(columns_from(matrices, first), first);
}
View diagonals_of(const View& matrices);

/// Each element's column less its row.
Term diagonal_numbers(const View& matrices);
inline Term identity_like(const View& matrices) { return equal(diagonal_numbers(matrices), 0); }
/// The symmetric matrices that have these lower triangles.
Term mirrored(const View& matrices);

/// For each matrix of `like`, new memory of the device's widest dtype. The factorisations are bound
/// by memory, so float64 costs little more than float32.
View room_for(const View& like, int64_t rows, int64_t columns);
/// Such memory, with the sizes of `like`.
View working_copy(const View& like, const Term& values);
inline View working_copy(const View& matrices) { return working_copy(matrices, matrices); }

View product_of(const View& left, const View& right);
/// The largest sum of sizes along a row, as a matrix of one element.
View row_sum_norms(const View& matrices);

/// Gives each status the first place in its line, counted from 1, where `has_failed`, or else 0.
void set_statuses(const View& statuses, int64_t line_length, const Term& has_failed);
/// It waits.
void check_statuses(Failure failure, const View& statuses);

}  // namespace rush::vulkan_backend
