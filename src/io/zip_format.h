// What the zip reader and writer share. The format is PKWARE's APPNOTE.
#pragma once

#define ZLIB_CONST
#include <zlib.h>

#include <cstdint>
#include <string_view>

namespace rush::io::zip {

inline constexpr std::string_view kLocalHeader = "PK\x03\x04";
inline constexpr std::string_view kDirectoryHeader = "PK\x01\x02";
inline constexpr std::string_view kEnd = "PK\x05\x06";
inline constexpr std::string_view kEnd64 = "PK\x06\x06";
inline constexpr std::string_view kEnd64Locator = "PK\x06\x07";

inline constexpr size_t kLocalHeaderSize = 30;
inline constexpr size_t kEndSize = 22;
inline constexpr size_t kEnd64LocatorSize = 20;

inline constexpr uint16_t kStored = 0;
inline constexpr uint16_t kDeflated = 8;

inline constexpr uint16_t kZip64Field = 1;
/// A 32-bit size or offset with this value is to be found in the zip64 field.
inline constexpr uint32_t kSeeZip64 = 0xFFFFFFFF;

}  // namespace rush::io::zip
