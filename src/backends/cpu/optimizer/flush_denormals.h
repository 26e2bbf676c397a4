#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace rush::cpu {

/// While it lives, this thread's arithmetic takes and gives zero in place of denormal numbers, each
/// of which can cost over a hundred cycles. The arithmetic must be in a function that is not
/// inlined.
class FlushDenormals {
 public:
  explicit FlushDenormals(bool enabled) : previous_(control()) {
    if (enabled) set_control(previous_ | kFlushBits);
  }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { set_control(previous_); }

 private:
#if defined(__x86_64__)
  static constexpr uint64_t kFlushBits = 1 << 15 | 1 << 6;  // Of results, and of operands.
  static uint64_t control() { return _mm_getcsr(); }
  static void set_control(uint64_t bits) { _mm_setcsr(static_cast<unsigned>(bits)); }
#elif defined(__aarch64__)
  static constexpr uint64_t kFlushBits = 1 << 24;
  static uint64_t control() {
    uint64_t bits;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void set_control(uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#else
  static constexpr uint64_t kFlushBits = 0;
  static uint64_t control() { return 0; }
  static void set_control(uint64_t /*bits*/) {}
#endif

  uint64_t previous_;
};

}  // namespace rush::cpu
