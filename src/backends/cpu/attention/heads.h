#pragma once

#include <rushlight/dim_vector.h>

#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/strided_iterator.h"

namespace rush::cpu {

/// An operand of attention, as a matrix for each head. Heads are counted over all the leading
/// dimensions of the result, to which the operand's own broadcast or, in the last one, repeat.
class HeadMatrices {
 public:
  HeadMatrices() = default;
  /// `leading` are the result's leading sizes, and must outlive this.
  HeadMatrices(const StridedView& operand, IntArrayRef leading);

  bool defined() const { return first_.dtype != ScalarType::Undefined; }
  Tile operator[](int64_t head) const;

  /// Runs of this many heads have the same matrix.
  int64_t heads_sharing() const { return heads_sharing_; }

  /// The operand's matrices, without those that broadcasting repeats.
  int64_t distinct_count() const;
  Tile distinct(int64_t index) const;
  int64_t distinct_index_of(int64_t head) const;

  /// Makes every matrix start at this row and column.
  void start_at(int64_t row, int64_t column);

 private:
  Tile first_{nullptr, ScalarType::Undefined, 0, 0};
  IntArrayRef leading_;
  DimVector sizes_;  // 1 where it is broadcast.
  DimVector strides_;
  int64_t heads_sharing_ = 1;
};

/// The part of `matrix` from this row and column on.
inline Tile from(const Tile& matrix, int64_t row, int64_t column = 0) {
  Tile part = matrix;
  part.data += (row * matrix.row_stride + column * matrix.column_stride) *
               static_cast<int64_t>(elementSize(matrix.dtype));
  return part;
}

inline Tile transposed(const Tile& matrix) {
  return {matrix.data, matrix.dtype, matrix.column_stride, matrix.row_stride};
}

/// Copies and converts the top left corner of `source`, to fill `target`, whose rows are
/// contiguous.
void read_floats(const Tile& source, const Matrix<float>& target);
/// The reverse.
void write_floats(const Matrix<float>& source, const Tile& target);

}  // namespace rush::cpu
