#pragma once

#include "backends/cpu/attention/attend.h"

namespace rush::cpu {

/// Up to here, queries would leave most of a vector's lanes empty.
inline constexpr int64_t kFewQueries = 4;

/// Attention as in decoding, whose time is that of reading the keys and values. Each is read once,
/// for all the heads that share it.
void attend_to_few_queries(const AttentionProblem& problem);

}  // namespace rush::cpu
