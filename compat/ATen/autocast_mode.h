#pragma once

#include <c10/core/Types.h>
#include <rushlight/autocast.h>

namespace rush::autocast {

/// libtorch keeps the weights that it has cast. Here there is never anything to clear.
inline void clear_cache() {}

}  // namespace rush::autocast
