#pragma once

#include <cstdint>

#include "backends/cpu/attention/heads.h"

namespace rush::cpu {

/// The tensors are float32 or a half type. There is at least one head, query and value element.
struct AttentionProblem {
  int64_t heads;
  int64_t queries;
  int64_t keys;
  int64_t key_width;
  int64_t value_width;
  float scale;
  bool is_causal;

  HeadMatrices query;
  HeadMatrices key;
  HeadMatrices value;
  HeadMatrices mask;  ///< Boolean, added to the scores, or undefined.
  HeadMatrices result;
  HeadMatrices log_sums;  ///< A column with the logarithm of each softmax's sum, or undefined.
};

void attend(const AttentionProblem& problem);

}  // namespace rush::cpu
