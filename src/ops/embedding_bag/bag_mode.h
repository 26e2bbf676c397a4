#pragma once

#include <cstdint>

namespace rush {

/// How `embedding_bag` combines the rows of a bag. The numbers are ATen's.
enum class BagMode : int64_t { Sum, Mean, Max };

}  // namespace rush
