#pragma once

#include <vector>

#include "backends/cpu/pointwise/typed_loop.h"
#include "backends/cpu/reduction/driver.h"
#include "dispatch/loop_fuser.h"

namespace rush::cpu {

/// What turns blocks of packed elements into another. With neither a loop nor a reducer, a copy.
struct BlockFunction {
  PointwiseLoop loop = nullptr;
  std::vector<Scalar> constants;
  const Reducer* reducer = nullptr;
  double divisor = 1;
};

/// A launch, as the loop that its kernel would run.
struct BlockLoop : Loop {
  BlockFunction function;
  InputDtypes input_dtypes[kMaxOperands - 1] = {};
  /// What the function writes.
  ScalarType result_dtype = ScalarType::Undefined;
  int64_t grain = grain_of({});
};

/// The most that a reducer in a `BlockFunction` keeps for a row.
inline constexpr size_t kLargestRowState = 32;

/// Null unless the kernel runs one such loop, which cannot throw.
std::unique_ptr<BlockLoop> block_loop_of(const Launch& launch);

}  // namespace rush::cpu
