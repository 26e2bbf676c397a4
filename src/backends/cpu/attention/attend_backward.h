#pragma once

#include "backends/cpu/attention/attend.h"

namespace rush::cpu {

/// The gradient of attention's result, and room for those of its operands, one for each head.
struct AttentionGradients {
  HeadMatrices result;
  HeadMatrices query;
  HeadMatrices key;
  HeadMatrices value;
};

/// `problem` holds the result and the `statistics` that `attend` gave. There is at least one key.
void attend_backward(const AttentionProblem& problem, const AttentionGradients& gradients);

}  // namespace rush::cpu
