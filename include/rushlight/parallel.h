#pragma once

#include <cstdint>

#include <rushlight/detail/function_ref.h>

namespace rush {

/// How many threads an operator may use. The default is `RUSH_NUM_THREADS`, else
/// `OMP_NUM_THREADS`, else the cores that the affinity mask and the container's quota allow.
int get_num_threads();
/// Sets that limit for every thread of the process.
void set_num_threads(int count);

bool in_parallel_region();

/// Calls `body(first, last)` on ranges that cover `begin` to `end`, on several threads if each can
/// have `grain` elements. The first exception reaches the caller. Nested calls run inline.
void parallel_for(int64_t begin, int64_t end, int64_t grain,
                  detail::FunctionRef<void(int64_t, int64_t)> body);

/// The instruction set of the CPU kernels in use: "default", "avx2" or "avx512".
const char* get_cpu_capability();

}  // namespace rush
