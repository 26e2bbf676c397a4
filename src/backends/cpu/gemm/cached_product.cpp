#include "backends/cpu/gemm/cached_product.h"

#include "backends/cpu/gemm/blocked_product.h"
#include "backends/cpu/gemm/micro_kernels.h"

namespace rush::cpu {

PackedMatrix pack_matrix(const Matrix<const float>& source, float* buffer) {
  pack(source, buffer);
  return {buffer, source.rows, source.columns};
}

void multiply_packed(const Matrix<const float>& left, const PackedMatrix& right,
                     const Matrix<float>& out, ProductOptions options) {
  Product<float> product;
  product.rows = out.rows;
  product.columns = out.columns;
  product.left = {left.data, left.row_stride};
  product.segments.length = left.columns;
  product.left_step = left.has_contiguous_rows() ? 1 : left.column_stride;
  product.right = {right.data, right.rows, right.columns};
  product.right_is_packed = true;
  product.out = {out.data, out.row_stride};
  if (options.accumulate) product.addend = {out.data, out.row_stride};
  product.finish.scale = options.scale;
  // One panel at a time, which then stays in L1 if it is shallow.
  multiply_blocks(product,
                  {.rows = out.rows, .depth = 512, .columns = micro_kernels<float>().panel_width});
}

}  // namespace rush::cpu
