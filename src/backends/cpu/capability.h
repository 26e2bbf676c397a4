#pragma once

namespace rush::cpu {

/// `Default` is what the whole library is built for: SSE4 on x86-64.
enum class Capability { Default, Avx2, Avx512 };

/// The best that the CPU has, up to `RUSH_CPU_CAPABILITY`. It never changes within a process,
/// because packed weights depend on it.
Capability capability();

}  // namespace rush::cpu
