#pragma once

// How the kernels that pass over a row twice, such as softmax and layer norm, share out rows. A
// team of threads takes each: part of a warp or a whole one if the row fits their registers, and
// else a block. A row that is too wide even for a block is read twice, a tile at a time.

#include <cstdint>
#include <initializer_list>
#include <type_traits>

#include "backends/cuda/primitives/elements.h"
#include "backends/cuda/runtime/geometry.h"

namespace rush::cuda_backend {

/// How many elements of a row a thread holds: few enough to leave registers for a whole team. Rows
/// of float64 are rare, and fewer items make their kernels quick to compile.
template <class Real>
inline constexpr int kHeldItems = std::is_same_v<Real, double> ? 4 : 16;
inline constexpr int kMostTeamThreads = 512;

/// Contiguous elements of sizes [count / stride, width, stride], whose rows lie along the middle.
struct RowShape {
  int64_t count;
  int64_t width;
  int64_t stride = 1;
};

struct RowPlan {
  /// `operands` are all that the kernel reads or writes a row of. Null ones are allowed, but
  /// the first has the dtype of the scores or the input.
  RowPlan(const RowShape& shape, std::initializer_list<Elements> operands, bool may_pack = true);

  Geometry geometry() const;

  RowShape shape;
  /// Whether elements move in quads.
  bool is_packed;
  /// The logarithm of a team's size.
  int team_shift;
};

}  // namespace rush::cuda_backend
