#pragma once

#include <cstdint>

namespace rush::distributed::detail {

/// For one call.
void count_traffic(uint64_t bytes_sent, uint64_t bytes_received);

}  // namespace rush::distributed::detail
