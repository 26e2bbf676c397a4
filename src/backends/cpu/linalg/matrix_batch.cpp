#include "backends/cpu/linalg/matrix_batch.h"

#include "backends/cpu/copy.h"
#include "ops/linalg/matrices.h"

namespace rush::cpu {

MatrixBatch::MatrixBatch(IntArrayRef sizes, ScalarType dtype, Order order)
    : sizes_(sizes),
      strides_(order == Order::RowMajor ? contiguous_strides(sizes) : column_major_strides(sizes)),
      dtype_(dtype),
      count_(checked_numel(sizes.slice(0, sizes.size() - 2))),
      matrix_bytes_(checked_numel({rows(), columns(), static_cast<int64_t>(elementSize(dtype))})),
      memory_(checked_numel({count_, matrix_bytes_})) {}

MatrixBatch::MatrixBatch(const TensorBase& source, ScalarType dtype, Order order)
    : MatrixBatch(source.sizes(), dtype, order) {
  load(source);
}

void MatrixBatch::load(const TensorBase& source) const {
  copy_elements(source, {memory_.data(), dtype_, sizes_, strides_});
}

void MatrixBatch::store(const TensorBase& target) const {
  copy_elements({memory_.data(), dtype_, sizes_, strides_}, target);
}

int64_t MatrixBatch::index_for(const MatrixBatch& wider, int64_t index) const {
  if (count_ == wider.count_) return index;
  int64_t own = 0;
  int64_t step = 1;
  for (size_t from_end = 3; from_end <= sizes_.size(); ++from_end) {
    const int64_t size = sizes_[sizes_.size() - from_end];
    const int64_t wider_size = wider.sizes_[wider.sizes_.size() - from_end];
    if (size != 1) own += index % wider_size * step;
    index /= wider_size;
    step *= size;
  }
  return own;
}

}  // namespace rush::cpu
