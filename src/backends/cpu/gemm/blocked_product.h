#pragma once

// One thread's part of a product: the loops that keep the micro-kernels fed from the caches.

#include <cstdint>

#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/gemm/tile.h"

namespace rush::cpu {

/// out = finish(left x right, addend). The rows of `out` and `addend` are contiguous.
template <class T>
struct Product {
  int64_t rows = 0;
  int64_t columns = 0;

  Rows<const T> left;
  Segments segments;
  int64_t left_step = 1;  ///< Between the elements of a row. If not 1, `left` is a plain matrix.

  /// It may be larger than what is used. If it is packed, its strides mean nothing.
  Matrix<const T> right;
  bool right_is_packed = false;
  /// The operands of this thread's next product, if they are known. They are fetched meanwhile.
  const T* next_left = nullptr;   ///< With the same strides.
  const T* next_right = nullptr;  ///< Packed.

  Rows<T> out;
  Rows<const T> addend;  ///< Optional. It may be `out`.
  Finish<T> finish;

  /// `some_columns` must start at a panel's edge.
  Product part(Interval some_rows, Interval some_columns) const;
};

/// The largest block that is worked on at once, and what is fetched ahead of its use.
struct Blocking {
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t columns = 0;
  bool packs_right = false;
  /// For a transposed left operand: each block of the right one meets all the blocks of rows.
  bool keeps_right = false;
  bool prefetches_left = false;
  bool prefetches_right = false;
  bool prefetches_out = false;
  bool prefetches_sources = false;  ///< Of the next block that is packed or copied.
};

/// For operands that may be in no cache. Choose it for the whole product and use it for each
/// part: the order of the sums is then the same for any number of threads.
template <class T>
Blocking choose_blocking(const Product<T>& product);

/// Runs on the calling thread.
template <class T>
void multiply_blocks(const Product<T>& product, const Blocking& blocking);

/// out(i, j) = finish(sum over segments s of left(i, offset s + j) * right(s, j)). `right` is
/// packed, and `left` must be readable up to a whole vector.
template <class T>
void multiply_columnwise(const Product<T>& product);

/// For segments of one element each, a right operand that is in the cache and is read in place, and
/// whole vectors of columns. What lies `lookahead` past the left operand's elements is fetched.
template <class T>
void multiply_scattered(const Product<T>& product, int64_t lookahead);

}  // namespace rush::cpu
