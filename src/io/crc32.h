#pragma once

#include <cstdint>
#include <string_view>

namespace rush::io {

/// The CRC-32 of zip archives, of some bytes whose checksum is given, followed by `bytes`. That of
/// no bytes is 0.
uint32_t extend_crc32(uint32_t checksum, std::string_view bytes);

}  // namespace rush::io
