#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace rush {

/// The sequence of `std::mt19937`, with a state that can be saved and a way to draw in bulk.
struct MersenneTwister {
  static constexpr size_t kWords = 624;

  void seed(uint32_t value) {
    words[0] = value;
    for (uint32_t i = 1; i < kWords; ++i) {
      words[i] = 1812433253 * (words[i - 1] ^ words[i - 1] >> 30) + i;
    }
    next = 0;
    unread = 0;
  }

  uint32_t operator()() {
    if (unread == 0) twist();
    --unread;
    return temper(words[next++]);
  }

  /// Stores `convert` of each of the next `count` numbers, in loops that can be vectorised.
  template <class T, class Convert>
  void draw(T* out, size_t count, Convert convert) {
    while (count > 0) {
      if (unread == 0) twist();
      const size_t taken = std::min(count, unread);
      const uint32_t* source = words + next;
      for (size_t i = 0; i < taken; ++i) out[i] = convert(temper(source[i]));
      next += taken;
      unread -= taken;
      out += taken;
      count -= taken;
    }
  }

  uint32_t words[kWords];
  /// `unread` words from `next` on are left before the next twist.
  size_t next;
  size_t unread;

 private:
  static uint32_t temper(uint32_t word) {
    word ^= word >> 11;
    word ^= word << 7 & 0x9d2c5680;
    word ^= word << 15 & 0xefc60000;
    return word ^ word >> 18;
  }

  [[gnu::noinline]] void twist() {
    constexpr size_t kLag = 397;
    const auto renew = [this](size_t i, size_t following, size_t lagged) {
      const uint32_t joined = (words[i] & 0x80000000) | (words[following] & 0x7fffffff);
      words[i] = words[lagged] ^ joined >> 1 ^ (-(joined & 1) & 0x9908b0df);
    };
    for (size_t i = 0; i < kWords - kLag; ++i) renew(i, i + 1, i + kLag);
    for (size_t i = kWords - kLag; i < kWords - 1; ++i) renew(i, i + 1, i + kLag - kWords);
    renew(kWords - 1, 0, kLag - 1);
    next = 0;
    unread = kWords;
  }
};

}  // namespace rush
