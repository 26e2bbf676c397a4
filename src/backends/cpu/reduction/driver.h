#pragma once

// Runs a reduction over any dimensions of a tensor of any strides and dtype. Each output element
// has a state, which loops update from L1-sized tiles of the type they compute in.

#include <cstddef>
#include <cstdint>

#include <rushlight/tensor_base.h>

#include "backends/cpu/strided_iterator.h"
#include "core/dim_set.h"

namespace rush::cpu {

/// No loop is given more states than this at once.
inline constexpr int64_t kMaxReductionStates = 256;

/// Rows of consecutive elements.
struct ReductionTile {
  const void* data;
  int64_t row_stride;
  TileSize size;
  /// With one reduced dimension, the index along it of the first element.
  int64_t position;
};

/// States and results are arrays of `count` elements.
struct Reducer {
  ScalarType dtype;
  size_t state_size;
  /// What `finish` writes for each output.
  ScalarType result_dtypes[2];

  void (*start)(void* states, int64_t count);
  /// Each row goes into a state.
  void (*reduce_rows)(void* states, const ReductionTile& tile);
  /// Each column goes into a state.
  void (*reduce_columns)(void* states, const ReductionTile& tile);
  /// Takes in the states of elements that come later.
  void (*merge)(void* states, const void* later, int64_t count);
  void (*finish)(const void* states, int64_t count, double divisor, void* const* results);
};

struct ReductionCall {
  const TensorBase& input;
  DimSet dims;
  /// With or without the reduced dimensions. The second may be null.
  const TensorBase* outputs[2];
  /// What the input is converted to first. By default it keeps its dtype.
  ScalarType dtype = ScalarType::Undefined;
  double divisor = 1;
};

/// The order of operations depends on sizes and strides alone, not on the number of threads.
void run_reduction(const Reducer& reducer, const ReductionCall& call);

}  // namespace rush::cpu
