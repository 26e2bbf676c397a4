#pragma once

#include <algorithm>
#include <cstdint>

#include "backends/cpu/attention/heads.h"
#include "backends/cpu/attention/visibility.h"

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
  bool allows_bfloat16 = false;  ///< For the operands of both products.

  HeadMatrices query;
  HeadMatrices key;
  HeadMatrices value;
  HeadMatrices mask;  ///< Boolean, added to the scores, or undefined.
  HeadMatrices result;
  HeadMatrices log_sums;  ///< A column with the logarithm of each softmax's sum, or undefined.
  /// The same in two columns, or undefined: the largest score, and the rest of the logarithm.
  HeadMatrices statistics;

  bool is_worth_threads() const {
    // Fewer multiply-adds take less time than waking another thread.
    constexpr double kLeastParallelWork = 1 << 18;
    // However few the queries, reading a key takes as long as using it for a group of them.
    return static_cast<double>(heads * std::max(queries, kGroupQueries)) *
               static_cast<double>(keys) * static_cast<double>(key_width + value_width) >=
           kLeastParallelWork;
  }
};

void attend(AttentionProblem problem);

}  // namespace rush::cpu
