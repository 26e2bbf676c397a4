#include "io/crc32.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace rush::io {
namespace {

uint32_t bit_by_bit(uint32_t checksum, std::string_view bytes) {
  checksum = ~checksum;
  for (const char byte : bytes) {
    checksum ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) checksum = (checksum >> 1) ^ (checksum % 2 * 0xEDB88320);
  }
  return ~checksum;
}

TEST(Crc32, GivesTheStandardCheckValue) { EXPECT_EQ(extend_crc32(0, "123456789"), 0xCBF43926); }

TEST(Crc32, MatchesItsDefinitionAtAnyLengthAndAlignment) {
  std::mt19937 random(0);
  for (size_t length = 0; length < 3000; length += length < 400 ? 1 : 61) {
    const size_t offset = random() % 16;
    std::vector<char> bytes(offset + length);
    for (char& byte : bytes) byte = static_cast<char>(random());
    const std::string_view message(bytes.data() + offset, length);
    const auto earlier = static_cast<uint32_t>(random());
    ASSERT_EQ(extend_crc32(earlier, message), bit_by_bit(earlier, message)) << length;
  }
}

}  // namespace
}  // namespace rush::io
