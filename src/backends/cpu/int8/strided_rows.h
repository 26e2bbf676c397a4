#pragma once

#include <rushlight/dim_vector.h>

#include <algorithm>
#include <cstdint>

#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/scratch.h"

namespace rush::cpu::int8 {

enum class Element { Float, Unsigned, Signed };

/// What is added to levels to make them unsigned, as the kernels take them.
inline uint8_t unsigned_shift(Element element) { return element == Element::Signed ? 128 : 0; }

/// A tensor with any strides, as rows of `columns` elements. The other dimensions count the rows.
class StridedRows {
 public:
  StridedRows() = default;
  /// One row, until dimensions are added.
  StridedRows(const void* data, Element element, int64_t columns, int64_t column_stride)
      : data_(data),
        element_(element),
        columns_(columns),
        column_stride_(columns == 1 ? 1 : column_stride) {}

  /// From the innermost outwards.
  void add_dimension(int64_t size, int64_t stride) {
    if (size == 1) return;
    rows_ *= size;
    if (!sizes_.empty() && stride == sizes_.back() * strides_.back()) {
      sizes_.back() *= size;
    } else {
      sizes_.push_back(size);
      strides_.push_back(stride);
    }
  }

  bool defined() const { return data_ != nullptr; }
  const void* data() const { return data_; }
  Element element() const { return element_; }
  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  /// Whether it is one matrix with contiguous rows.
  bool is_plain() const { return sizes_.size() <= 1 && column_stride_ == 1; }

  /// Null unless it is floats with no gaps.
  const float* dense_floats() const {
    const bool is_dense = is_plain() && row_stride() == columns_;
    return is_dense && element_ == Element::Float ? static_cast<const float*>(data_) : nullptr;
  }
  /// If it is plain.
  int64_t row_stride() const { return strides_.empty() ? columns_ : strides_[0]; }

  /// The first of `wanted` rows, and those after it that are evenly spaced. `T` is float or
  /// uint8_t.
  template <class T>
  Matrix<const T> run_of(Interval wanted) const {
    const T* const data = static_cast<const T*>(data_);
    if (sizes_.empty()) return {data, 1, columns_, 0, column_stride_};
    int64_t offset = 0;
    int64_t index = wanted.first;
    int64_t count = wanted.count;
    for (size_t dim = 0; dim + 1 < sizes_.size(); ++dim) {
      const int64_t place = index % sizes_[dim];
      if (dim == 0) count = std::min(count, sizes_[0] - place);
      offset += place * strides_[dim];
      index /= sizes_[dim];
    }
    return {data + offset + index * strides_.back(), count, columns_, strides_[0], column_stride_};
  }

  /// Calls `visit(done, matrix)` for runs that cover a block in order. Their rows are contiguous:
  /// they are copies where the tensor's are not.
  template <class T, class Visit>
  void for_each_run(Interval rows, Interval columns, const Visit& visit) const {
    for (int64_t done = 0; done < rows.count;) {
      Matrix<const T> run = run_of<T>({rows.first + done, rows.count - done});
      run = run.block({0, run.rows}, columns);
      if (column_stride_ == 1) {
        visit(done, run);
      } else {
        run.rows = std::min(run.rows, kRowsPerCopy);
        const Scratch<T> copy(run.rows * run.columns);
        for (int64_t column = 0; column < run.columns; ++column) {
          for (int64_t row = 0; row < run.rows; ++row) {
            copy[row * run.columns + column] = *run.at(row, column);
          }
        }
        visit(done, Matrix<const T>{copy.data(), run.rows, run.columns, run.columns});
      }
      done += run.rows;
    }
  }

 private:
  // Where it is the rows that are adjacent, these use all of each cache line.
  static constexpr int64_t kRowsPerCopy = 64;

  const void* data_ = nullptr;
  Element element_ = Element::Float;
  int64_t columns_ = 0;
  int64_t column_stride_ = 1;
  int64_t rows_ = 1;
  DimVector sizes_;
  DimVector strides_;
};

}  // namespace rush::cpu::int8
