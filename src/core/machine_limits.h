// What the CPU can do at best, on `get_num_threads()` threads. The CPU back end defines these.
#pragma once

namespace rush {

/// Float32 operations a second, of multiply-adds in registers. It takes about a millisecond, so
/// keep the best of many calls.
double measure_peak_flops();

/// Bytes a second, read from a block too large for the caches. It takes some tenths of a second.
double measure_memory_bandwidth();

}  // namespace rush
