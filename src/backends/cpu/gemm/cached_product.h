#pragma once

// Products of small float32 blocks that are already in this core's caches, for kernels such as
// attention that do their own tiling and threading.
//
//   Scratch<float> buffer(packed_size<float>(depth, columns));
//   const PackedMatrix keys = pack_matrix(k.transposed(), buffer.data());
//   multiply_packed(q, keys, scores, {.scale = scale});

#include <cstdint>

#include "backends/cpu/gemm/matrix.h"
#include "backends/cpu/gemm/packing.h"

namespace rush::cpu {

struct PackedMatrix {
  const float* data = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
};

/// Takes any strides. `buffer` holds `packed_size<float>(source.rows, source.columns)` elements.
PackedMatrix pack_matrix(const Matrix<const float>& source, float* buffer);

struct ProductOptions {
  float scale = 1;
  bool accumulate = false;
};

/// out (+)= scale * left x right, on the calling thread. The rows of `out` are contiguous. Only
/// the first `left.columns` rows and `out.columns` columns of `right` are used. It is fastest when
/// the rows of `left` are contiguous, `out.rows` is a multiple of 6 and `out.columns` one of 16.
void multiply_packed(const Matrix<const float>& left, const PackedMatrix& right,
                     const Matrix<float>& out, ProductOptions options = {});

}  // namespace rush::cpu
