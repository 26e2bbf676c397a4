#pragma once

namespace rush::cpu {

/// Instructions for narrow products, which only some CPUs of a `Capability` have.
enum class Extension { AvxVnni, Avx512Vnni, Avx512Bf16, AmxInt8, AmxBf16 };

/// Whether the CPU has it, the system saves its registers, and `RUSH_CPU_CAPABILITY` allows it:
/// AVX-VNNI needs `avx2`, the AVX-512 ones `avx512`, and AMX `amx`. The answer never changes within
/// a process. The first question about AMX asks the system for its use, so ask only when needed.
bool has(Extension extension);

/// A core of most CPUs draws most from memory by reading several places at once, with prefetches.
/// One of AMD's Zen 5 draws some 15% more by one plain pass.
bool prefers_one_stream();

/// False under any ceiling below `amx`. Kernels ask `has`.
bool ceiling_allows_amx();

}  // namespace rush::cpu
