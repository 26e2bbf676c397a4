// The format of pairs, and the instructions that multiply it.

#include "backends/cpu/narrow/pairs.h"

#include "backends/cpu/extensions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/narrow/pairs.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/narrow/pairs-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE::narrow {
namespace {

constexpr int32_t kUpperHalf = ~0xFFFF;

// The nearest bfloat16 in the upper half, with ties to even. The lower half means nothing.
HWY_INLINE Words rounded_bits(Floats x) {
  const Words bits = hn::BitCast(kWords, x);
  const Words odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(kWords, 1));
  return hn::IfThenElse(hn::RebindMask(kWords, hn::IsNaN(x)), hn::Set(kWords, 0x7FC00000),
                        hn::Add(bits, hn::Add(odd, hn::Set(kWords, 0x7FFF))));
}

HWY_FLATTEN void pack_pairs(const float* source, int64_t groups, uint8_t* panel) {
  const hn::RebindToUnsigned<decltype(kWords)> du;
  for (int64_t group = 0; group < groups; ++group, panel += kPairGroupBytes) {
#pragma GCC unroll 1
    for (int pair = 0; pair < kPairs; ++pair, source += 2 * kPairPanelWidth) {
      for (int column = 0; column < kPairPanelWidth; column += kLanes) {
        const Words even = rounded_bits(hn::LoadU(kFloats, source + column));
        const Words odd = rounded_bits(hn::LoadU(kFloats, source + kPairPanelWidth + column));
        const Words low = hn::BitCast(kWords, hn::ShiftRight<16>(hn::BitCast(du, even)));
        hn::StoreU(hn::OrAnd(low, odd, hn::Set(kWords, kUpperHalf)), kWords,
                   reinterpret_cast<int32_t*>(panel) + pair_word(pair, column));
      }
    }
  }
}

HWY_FLATTEN void widen_pairs(const uint8_t* panel, Interval groups, float* out, int64_t stride) {
  for (int64_t group = groups.first; group < groups.end(); ++group) {
    const auto* const words = reinterpret_cast<const int32_t*>(panel + group * kPairGroupBytes);
#pragma GCC unroll 1
    for (int pair = 0; pair < kPairs; ++pair, out += 2 * stride) {
      for (int column = 0; column < kPairPanelWidth; column += kLanes) {
        const Words both = hn::LoadU(kWords, words + pair_word(pair, column));
        const Words odd = hn::And(both, hn::Set(kWords, kUpperHalf));
        hn::StoreU(hn::BitCast(kFloats, hn::ShiftLeft<16>(both)), kFloats, out + column);
        hn::StoreU(hn::BitCast(kFloats, odd), kFloats, out + stride + column);
      }
    }
  }
}

#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3
// Assembly, because the compiler would want a target of its own for the intrinsics.
struct Bf16Vectors {
  static HWY_INLINE void add_pairs(Floats& sum, Words left, Words right) {
    asm volatile("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(right.raw));
  }
  static HWY_INLINE void round(Floats values, BFloat16* target) {
    __m256i rounded;
    asm("vcvtneps2bf16 %1, %0" : "=v"(rounded) : "v"(values.raw));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(target), rounded);
  }
};
#endif

}  // namespace

const PairKernels* best_pair_kernels() {
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3
  if (!has(Extension::Avx512Bf16)) return nullptr;
  if (has(Extension::AmxBf16)) return &kTileKernels<Bf16Vectors, AmxTiles>;
  return &kVectorKernels<Bf16Vectors>;
#else
  return nullptr;
#endif
}

PanelFormat format_of_pairs() {
  return {.width = kPairPanelWidth,
          .group_bytes = kPairGroupBytes,
          .pack = pack_pairs,
          .widen = widen_pairs};
}

}  // namespace rush::cpu::HWY_NAMESPACE::narrow
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

const PairKernels* pair_kernels() {
  static const PairKernels* const kernels = RUSH_FOR_THIS_CPU(narrow::best_pair_kernels)();
  return kernels;
}

const PanelFormat& pair_format() {
  static const PanelFormat format = RUSH_FOR_THIS_CPU(narrow::format_of_pairs)();
  return format;
}

}  // namespace rush::cpu
#endif
