// Pieces of assembly that only steer the compiler. It is compiled once per target.

#if defined(RUSH_BACKENDS_CPU_GEMM_REGISTER_HINTS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_GEMM_REGISTER_HINTS_INL_H_
#undef RUSH_BACKENDS_CPU_GEMM_REGISTER_HINTS_INL_H_
#else
#define RUSH_BACKENDS_CPU_GEMM_REGISTER_HINTS_INL_H_
#endif

#include <hwy/highway.h>

#include <type_traits>

#include "backends/cpu/vector_memory-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {

// Hides a loop variable's value, or each row would get a pointer of its own to advance.
template <class T>
HWY_INLINE void pin(T& value) {
  asm("" : "+r"(value));
}

// These stay between the multiply-adds where they stand. GCC would issue them in a bunch, in which
// they wait for buffers: that costs a fifth.
HWY_INLINE void fetch_to_l1(const void* address) {
#if HWY_ARCH_X86 && !HWY_COMPILER_CLANG
  asm volatile("prefetcht0 %a0" : : "p"(address));
#else
  __builtin_prefetch(address);
#endif
}

HWY_INLINE void fetch_to_l2(const void* address) {
#if HWY_ARCH_X86 && !HWY_COMPILER_CLANG
  asm volatile("prefetcht1 %a0" : : "p"(address));
#else
  __builtin_prefetch(address, 0, 2);
#endif
}

// The result stays in the register of `sum`. GCC would often take that of a factor, and then move
// the sums back at every step, even through the stack.
template <class V>
HWY_INLINE V add_product(V sum, V a, V b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  if constexpr (std::is_same_v<hn::TFromV<V>, float>) {
    asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  } else {
    asm volatile("vfmadd231pd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  }
  return sum;
#else
  return hn::MulAdd(a, b, sum);
#endif
}

}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
