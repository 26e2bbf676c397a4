#pragma once

// Attention as its kernels take it, by value. The tensors are float32 or one half type.

#include <cstdint>

#include <rushlight/scalar_type.h>

namespace rush::cuda_backend {

/// How many leading dimensions heads may be counted over. Those of size 1 do not count.
inline constexpr int kMostHeadDims = 6;
/// The widest keys and values that fit the tiles in shared memory.
inline constexpr int kWidestTile = 128;

/// An operand, as a matrix for each head of the result. Strides are in elements, and 0 where it
/// broadcasts.
struct HeadMatrices {
  /// Null if the operand is absent.
  void* data = nullptr;
  /// The innermost first.
  int64_t head_strides[kMostHeadDims] = {};
  int64_t row_stride = 0;
  int64_t column_stride = 0;
  /// Runs of this many heads have the same matrix.
  int heads_sharing = 1;
  /// Whether every row is made of whole, aligned packs.
  bool is_packed = false;
};

struct AttentionProblem {
  ScalarType dtype;
  ScalarType mask_dtype = ScalarType::Undefined;
  bool is_causal = false;
  float scale;
  /// The innermost first. `heads` is their product.
  int head_sizes[kMostHeadDims];
  int heads;
  int queries;
  int keys;
  int key_width;
  int value_width;

  HeadMatrices query;
  HeadMatrices key;
  HeadMatrices value;
  HeadMatrices result;
  /// Bools, or numbers to add to the scores.
  HeadMatrices mask;
  /// Columns of int64, with the first and the last key that each query sees.
  HeadMatrices first;
  HeadMatrices last;
  /// A column with the logarithm of each softmax's sum.
  HeadMatrices log_sums;
  /// The same in two columns: the largest score, and the rest of the logarithm.
  HeadMatrices statistics;

  /// If set, the blocks along the grid's y share the keys, and leave their parts here.
  float* parts = nullptr;

  constexpr int width() const { return key_width > value_width ? key_width : value_width; }
  constexpr int64_t rows() const { return int64_t{heads} * queries; }
  /// For one query and one share of the keys: a softmax's two numbers, and the weighted values.
  constexpr int64_t floats_per_part() const { return int64_t{2} + value_width; }
};

struct AttentionGradients {
  HeadMatrices of_result;
  HeadMatrices of_query;
  HeadMatrices of_key;
  HeadMatrices of_value;
};

/// For widths up to `kWidestTile`.
void attend_in_tiles(const AttentionProblem& problem);
/// For any width. Each query reads all its keys, so it suits few queries.
void attend_by_rows(const AttentionProblem& problem);
/// For widths up to `kWidestTile`. The problem has its result and its statistics.
void attend_backward(const AttentionProblem& problem, const AttentionGradients& gradients);

}  // namespace rush::cuda_backend
