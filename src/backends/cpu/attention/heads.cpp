#include "backends/cpu/attention/heads.h"

#include <utility>

#include "backends/cpu/copy.h"
#include "backends/cpu/gemm/packing.h"
#include "core/shape.h"

namespace rush::cpu {
namespace {

// Removes the lowest digit of `index` in base `size`, and returns it. Most calls need no division.
int64_t take_digit(int64_t& index, int64_t size) {
  if (index < size) return std::exchange(index, 0);
  return size == 1 ? 0 : std::exchange(index, index / size) % size;
}

Tile as_tile(const Matrix<float>& matrix) {
  return {reinterpret_cast<std::byte*>(matrix.data), kFloat, matrix.row_stride, 1};
}

}  // namespace

HeadMatrices::HeadMatrices(const StridedView& operand, IntArrayRef leading)
    : leading_(leading), sizes_(leading.size() + 2, 1), strides_(leading.size() + 2, 0) {
  const size_t missing = sizes_.size() - operand.sizes.size();
  for (size_t dim = 0; dim < operand.sizes.size(); ++dim) {
    if (operand.sizes[dim] == 1 || operand.strides[dim] == 0) continue;
    sizes_[missing + dim] = operand.sizes[dim];
    strides_[missing + dim] = operand.strides[dim];
  }
  first_ = {operand.data, operand.dtype, strides_[leading.size()], strides_.back()};
  sizes_.resize(leading.size());
  strides_.resize(leading.size());
  if (!leading.empty()) heads_sharing_ = leading.back() / sizes_.back();
}

Tile HeadMatrices::operator[](int64_t head) const { return distinct(distinct_index_of(head)); }

int64_t HeadMatrices::distinct_count() const { return checked_numel(sizes_); }

Tile HeadMatrices::distinct(int64_t index) const {
  Tile matrix = first_;
  for (size_t dim = sizes_.size() - 1; index > 0; --dim) {
    matrix.data += take_digit(index, sizes_[dim]) * strides_[dim] * elementSize(matrix.dtype);
  }
  return matrix;
}

int64_t HeadMatrices::distinct_index_of(int64_t head) const {
  int64_t index = 0;
  int64_t inner_count = 1;
  for (size_t dim = sizes_.size() - 1; head > 0; --dim) {
    const int64_t place = take_digit(head, leading_[dim]);
    if (sizes_[dim] == 1) continue;
    index += (sizes_[dim] == leading_[dim] ? place : place / heads_sharing_) * inner_count;
    inner_count *= sizes_[dim];
  }
  return index;
}

void HeadMatrices::start_at(int64_t row, int64_t column) { first_ = from(first_, row, column); }

void read_floats(const Tile& source, const Matrix<float>& target) {
  if (target.rows == 0 || target.columns == 0) return;
  if (source.dtype != kFloat)
    return copy_tile(source, as_tile(target), {target.rows, target.columns});
  copy_to_rows<float>({reinterpret_cast<const float*>(source.data), target.rows, target.columns,
                       source.row_stride, source.column_stride},
                      target.data, target.row_stride);
}

void write_floats(const Matrix<float>& source, const Tile& target) {
  copy_tile(as_tile(source), target, {source.rows, source.columns});
}

}  // namespace rush::cpu
