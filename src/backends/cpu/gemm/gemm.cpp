#include "backends/cpu/gemm/gemm.h"

#include <optional>

#include "backends/cpu/gemm/blocked_product.h"
#include "backends/cpu/gemm/dot_products.h"
#include "backends/cpu/gemm/micro_kernels.h"
#include "backends/cpu/gemm/packing.h"
#include "backends/cpu/gemm/partition.h"
#include "backends/cpu/scratch.h"

namespace rush::cpu {
namespace {

// Up to here, dot products beat transposing the other operand into panels.
constexpr int64_t kFewRows = 8;
// Up to here, tiles would leave most of each vector empty.
constexpr int64_t kFewColumns = 2;
constexpr int64_t kLeastDotDepth = 16;

template <class T>
Workload workload_of(const Gemm<T>& gemm) {
  return {.batch = gemm.count,
          .rows = gemm.out.first.rows,
          .columns = gemm.out.first.columns,
          .depth = gemm.left.first.columns,
          .row_unit = kTileRows,
          .column_unit = micro_kernels<T>().panel_width};
}

template <class T>
void copy_addend_to_out(const Gemm<T>& gemm, const Share& share) {
  const Matrix<const T> addend = gemm.addend[share.item].block(share.rows, share.columns);
  const Matrix<T> out = gemm.out[share.item].block(share.rows, share.columns);
  if (addend.data != out.data) copy_to_rows(addend, out.data, out.row_stride);
}

template <class T>
Product<T> product_of(const Gemm<T>& gemm, int64_t item) {
  const Matrix<const T> left = gemm.left[item];
  const Matrix<T> out = gemm.out[item];
  Product<T> product;
  product.rows = out.rows;
  product.columns = out.columns;
  product.left = {left.data, left.row_stride};
  product.segments.length = left.columns;
  product.left_step = left.has_contiguous_rows() ? 1 : left.column_stride;
  product.right = gemm.right[item];
  product.right_is_packed = gemm.right_is_packed;
  product.out = {out.data, out.row_stride};
  product.finish = gemm.finish;
  if (gemm.addend.first.data != nullptr) {
    const Matrix<const T> addend =
        gemm.addend.first.has_contiguous_rows() ? gemm.addend[item] : out;
    product.addend = {addend.data, addend.row_stride};
  }
  return product;
}

template <class T>
void run_in_tiles(const Gemm<T>& gemm) {
  const Blocking blocking = choose_blocking(product_of(gemm, 0));
  for_each_share(workload_of(gemm), [&](const Share& share) {
    if (!gemm.addend.first.has_contiguous_rows()) copy_addend_to_out(gemm, share);
    multiply_blocks(product_of(gemm, share.item).part(share.rows, share.columns), blocking);
  });
}

template <class T>
void run_as_dot_products(const Gemm<T>& gemm, bool left_is_few) {
  const bool has_addend = gemm.addend.first.data != nullptr;
  const Interval depth{0, gemm.left.first.columns};
  for_each_share(workload_of(gemm), [&](const Share& share) {
    if (has_addend) copy_addend_to_out(gemm, share);
    const Matrix<const T> left = gemm.left[share.item].block(share.rows, depth);
    const Matrix<const T> right = gemm.right[share.item].block(depth, share.columns).transposed();
    const Matrix<T> out = gemm.out[share.item].block(share.rows, share.columns);
    DotProducts<T> products{.few = left_is_few ? left : right,
                            .many = left_is_few ? right : left,
                            .out = left_is_few ? out : out.transposed(),
                            .scale = gemm.finish.scale,
                            .out_scale = has_addend ? gemm.finish.addend_scale : 0};
    std::optional<Scratch<T>> copy;
    if (!products.few.has_contiguous_rows()) {
      copy.emplace(products.few.rows * depth.count);
      copy_to_rows(products.few, copy->data(), depth.count);
      products.few = {copy->data(), products.few.rows, depth.count, depth.count};
    }
    compute(products);
  });
}

// The same product, for a result of one contiguous column, as one of a single row.
template <class T>
Gemm<T> transposed(const Gemm<T>& gemm) {
  Gemm<T> result = gemm;
  result.left = {gemm.right.first.transposed(), gemm.right.stride};
  result.right = {gemm.left.first.transposed(), gemm.left.stride};
  result.out.first = gemm.out.first.transposed();
  result.addend.first = gemm.addend.first.transposed();
  return result;
}

}  // namespace

template <class T>
void run_gemm(const Gemm<T>& gemm) {
  const Matrix<const T>& left = gemm.left.first;
  const Matrix<const T>& right = gemm.right.first;
  const bool is_plain = !gemm.right_is_packed && gemm.finish.bias == nullptr &&
                        gemm.finish.activation == Activation::None;
  if (is_plain && left.columns >= kLeastDotDepth) {
    if (right.columns <= kFewColumns && left.column_stride == 1)
      return run_as_dot_products(gemm, false);
    if (left.rows <= kFewRows && right.row_stride == 1) return run_as_dot_products(gemm, true);
    if (right.columns == 1 && left.row_stride == 1 && gemm.out.first.row_stride == 1) {
      return run_in_tiles(transposed(gemm));
    }
  }
  run_in_tiles(gemm);
}

template void run_gemm(const Gemm<float>&);
template void run_gemm(const Gemm<double>&);

}  // namespace rush::cpu
