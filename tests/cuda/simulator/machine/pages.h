#pragma once

#include <cstddef>
#include <cstdint>

namespace rush::simulator {

struct Range {
  std::byte* begin = nullptr;
  size_t bytes = 0;

  size_t offset_of(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(begin);
  }
  bool holds(const void* address) const { return offset_of(address) < bytes; }
};

/// Zeroed pages, which take no memory until they are touched.
Range reserve_pages(size_t bytes);
void set_accessible(Range pages, bool accessible);

/// A NaN of every floating-point type, and a huge integer.
inline constexpr uint64_t kGarbage = 0x7ffd7ffd7ffd7ffd;

/// Writes whole words, poisoned or not, so up to 7 bytes more than asked for.
void fill_with_garbage(Range range);

constexpr size_t round_up(size_t value, size_t step) { return (value + step - 1) / step * step; }

}  // namespace rush::simulator
