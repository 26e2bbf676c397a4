#pragma once

// Factorisations overwrite their operands, and need them dense and in a type of their choice. So
// every kernel here works on copies, which cost little beside a cubic number of operations.

#include <cstddef>
#include <cstdint>

#include <rushlight/tensor_base.h>

#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/scratch.h"

namespace rush::cpu {

enum class Order { RowMajor, ColumnMajor };

/// Dense matrices in scratch memory, with the sizes of a tensor of two or more dimensions.
class MatrixBatch {
 public:
  /// Uninitialised.
  MatrixBatch(IntArrayRef sizes, ScalarType dtype, Order order);
  /// A copy of `source`.
  MatrixBatch(const TensorBase& source, ScalarType dtype, Order order);

  /// `source` broadcasts.
  void load(const TensorBase& source) const;
  void store(const TensorBase& target) const;

  int64_t count() const { return count_; }
  int64_t rows() const { return sizes_[sizes_.size() - 2]; }
  int64_t columns() const { return sizes_.back(); }
  ScalarType dtype() const { return dtype_; }

  /// Which of these matrices goes with matrix `index` of `wider`, to whose batch they broadcast.
  int64_t index_for(const MatrixBatch& wider, int64_t index) const;

  void* data(int64_t index) const { return memory_.data() + index * matrix_bytes_; }

  template <class T>
  Matrix<T> matrix(int64_t index) const {
    return {static_cast<T*>(data(index)), rows(), columns(), strides_[strides_.size() - 2],
            strides_.back()};
  }

 private:
  DimVector sizes_;
  DimVector strides_;
  ScalarType dtype_;
  int64_t count_;
  int64_t matrix_bytes_;
  Scratch<std::byte> memory_;
};

/// float64 or complex128, whichever holds `dtype`.
constexpr ScalarType double_precision(ScalarType dtype) {
  return isComplexType(dtype) ? kComplexDouble : kDouble;
}

}  // namespace rush::cpu
