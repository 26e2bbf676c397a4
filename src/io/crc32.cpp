#include "io/crc32.h"

#include <zlib.h>

#include <algorithm>

#ifdef __x86_64__
#include <wmmintrin.h>
#endif

namespace rush::io {
namespace {

uint32_t by_tables(uint32_t checksum, std::string_view bytes) {
  if (bytes.empty()) return checksum;  // Given a null pointer, zlib would start again.
  return static_cast<uint32_t>(
      crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

#ifdef __x86_64__

// Four registers hide the latency of a carry-less multiplication.
constexpr int kRegisters = 4;
constexpr size_t kBlock = kRegisters * sizeof(__m128i);

// x^exponent modulo the CRC's polynomial. As in the message, lower bits are higher powers.
constexpr int64_t power_of_x(int exponent) {
  constexpr uint32_t kPolynomial = 0xEDB88320;
  uint32_t remainder = 0x80000000;
  for (int i = 0; i < exponent; ++i) remainder = (remainder >> 1) ^ (remainder % 2 * kPolynomial);
  return static_cast<int64_t>(uint64_t{remainder} << 32);
}

// A message is a polynomial, of which only the remainder matters. So its first block can be
// multiplied by the remainder of x^512 and added to the second, until one block is left. Debian's
// zlib has only tables, which are ten times slower.
[[gnu::target("pclmul")]] uint32_t by_folding(uint32_t checksum, std::string_view bytes) {
  constexpr size_t kFetchAhead = 2048;
  // With the bits in this order, a product comes out multiplied by x.
  constexpr int64_t kForLaterHalf = power_of_x(kBlock * 8 - 1);
  constexpr int64_t kForEarlierHalf = power_of_x(kBlock * 8 + 63);
  const __m128i factors = _mm_set_epi64x(kForLaterHalf, kForEarlierHalf);
  const auto load = [&](size_t offset, int index) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes.data() + offset) + index);
  };

  __m128i block[kRegisters];
  for (int i = 0; i < kRegisters; ++i) block[i] = load(0, i);
  block[0] ^= _mm_cvtsi32_si128(static_cast<int>(~checksum));
  size_t offset = kBlock;
  for (; offset + kBlock <= bytes.size(); offset += kBlock) {
    __builtin_prefetch(bytes.data() + std::min(offset + kFetchAhead, bytes.size()), 0, 2);
#pragma GCC unroll 4
    for (int i = 0; i < kRegisters; ++i) {
      block[i] = _mm_clmulepi64_si128(block[i], factors, 0x00) ^
                 _mm_clmulepi64_si128(block[i], factors, 0x11) ^ load(offset, i);
    }
  }
  char folded[kBlock];
  for (int i = 0; i < kRegisters; ++i) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(folded) + i, block[i]);
  }
  // zlib inverts the checksum that it is given, and ours is in the block already.
  return by_tables(by_tables(~uint32_t{0}, {folded, kBlock}), bytes.substr(offset));
}

#endif

}  // namespace

uint32_t extend_crc32(uint32_t checksum, std::string_view bytes) {
#ifdef __x86_64__
  if (bytes.size() >= 2 * kBlock && __builtin_cpu_supports("pclmul")) {
    return by_folding(checksum, bytes);
  }
#endif
  return by_tables(checksum, bytes);
}

}  // namespace rush::io
