#include "backends/cpu/gemm/gemm.h"

#include <optional>

#include "backends/cpu/gemm/blocked_product.h"
#include "backends/cpu/gemm/dot_products.h"
#include "backends/cpu/gemm/micro_kernels.h"
#include "backends/cpu/gemm/packing.h"
#include "backends/cpu/gemm/partition.h"
#include "backends/cpu/gemm/streamed_product.h"
#include "backends/cpu/scratch.h"
#include "core/os/cache_size.h"

namespace rush::cpu {
namespace {

// Up to here, dot products beat transposing the other operand into panels.
constexpr int64_t kFewRows = 8;
// Up to here, tiles would leave most of each vector empty.
constexpr int64_t kFewColumns = 2;
constexpr int64_t kLeastDotDepth = 16;
// With this many columns, the arithmetic hides the fetch of a left operand that is not in L2.
constexpr int64_t kColumnsToHideLeft = 384;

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
    // A linear layer's bias is loaded once for a tile, not for each of its rows.
    const bool is_bias = addend.row_stride == 0 && addend.data != out.data &&
                         gemm.finish.addend_scale == 1 && gemm.finish.bias == nullptr;
    if (is_bias) {
      product.finish.bias = addend.data;
    } else {
      product.addend = {addend.data, addend.row_stride};
    }
  }
  return product;
}

// A piece must not have to bring anew what the blocking keeps in L2.
template <class T>
void allow_pieces(Workload& work, const Blocking& blocking, bool right_is_packed) {
  const int64_t left_bytes = work.rows * work.depth * sizeof(T);
  if (!right_is_packed) {
    if (blocking.packs_right) work.piece_columns = blocking.columns;
  } else if (!blocking.prefetches_right && work.rows > kTileRows) {
    work.piece_rows = 16 * kTileRows;
  } else {
    const bool left_stays = left_bytes <= os::l2_cache_bytes() * 6 / 10;
    work.piece_columns = left_stays ? work.column_unit : kColumnsToHideLeft;
  }
}

template <class T>
void run_in_tiles(const Gemm<T>& gemm) {
  const Blocking blocking = choose_blocking(product_of(gemm, 0));
  Workload work = workload_of(gemm);
  allow_pieces<T>(work, blocking, gemm.right_is_packed);
  for_each_share(work, [&](const Share& share) {
    if (!gemm.addend.first.has_contiguous_rows()) copy_addend_to_out(gemm, share);
    const Product<T> whole = product_of(gemm, share.item);
    Product<T> part = whole.part(share.rows, share.columns);
    if (gemm.right_is_packed && share.columns.end() < whole.columns) {
      part.next_right = whole.right.data + share.columns.end() * whole.right.rows;
    }
    multiply_blocks(part, blocking);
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
  if constexpr (std::is_same_v<T, float>) {
    if (can_stream(gemm)) return run_streamed(gemm);
  }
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
