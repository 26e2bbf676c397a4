#pragma once

#include "backends/cpu/attention/attend.h"

namespace rush::cpu {

/// Leaves out the keys before the first that any query sees and after the last: the part of a cache
/// that is still empty, or that a sliding window has passed.
void drop_hidden_keys(AttentionProblem& problem);

/// The first and the last key that each query sees: int64 columns, or undefined.
struct KeyBounds {
  const TensorBase& first;
  const TensorBase& last;
};

/// `problem` has no mask, and `leading` are its result's leading sizes.
void attend_between(AttentionProblem problem, const KeyBounds& bounds, IntArrayRef leading);

}  // namespace rush::cpu
