#pragma once

#include <c10/core/Types.h>
#include <rushlight/autocast.h>

namespace rush::autocast {

/// libtorch keeps the weights that it has cast. Here there is never anything to clear.
inline void clear_cache() {}
inline void set_autocast_cache_enabled(bool /*enabled*/) {}

/// How many autocast regions this thread is in, for programs that count them.
inline thread_local int nesting = 0;
inline int increment_nesting() { return ++nesting; }
inline int decrement_nesting() { return --nesting; }

// libtorch's older names.
inline bool is_cpu_enabled() { return is_autocast_enabled(kCPU); }
inline void set_cpu_enabled(bool enabled) { set_autocast_enabled(kCPU, enabled); }
inline ScalarType get_autocast_cpu_dtype() { return get_autocast_dtype(kCPU); }
inline void set_autocast_cpu_dtype(ScalarType dtype) { set_autocast_dtype(kCPU, dtype); }

}  // namespace rush::autocast
