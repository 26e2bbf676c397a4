#pragma once

// AMX's instructions. Write a kernel as a template over `AmxTiles`, in a header: its test can then
// run it on any CPU over `AmxModel` (tests/backends/amx_model.h), which has the same members.

#include <cstdint>

namespace rush::cpu {

inline constexpr int kAmxTileCount = 8;
inline constexpr int kAmxTileRows = 16;
inline constexpr int kAmxRowBytes = 64;

/// The operand of LDTILECFG. A tile of no rows and no bytes is unused.
struct alignas(64) AmxConfig {
  uint8_t palette = 1;
  uint8_t start_row = 0;
  uint8_t reserved[14] = {};
  uint16_t row_bytes[16] = {};
  uint8_t rows[16] = {};

  constexpr void set(int tile, int row_count, int bytes_per_row = kAmxRowBytes) {
    rows[tile] = static_cast<uint8_t>(row_count);
    row_bytes[tile] = static_cast<uint16_t>(bytes_per_row);
  }

  /// Every tile at its largest.
  static constexpr AmxConfig full() {
    AmxConfig config;
    for (int tile = 0; tile < kAmxTileCount; ++tile) config.set(tile, kAmxTileRows);
    return config;
  }
};
static_assert(sizeof(AmxConfig) == 64);

#if defined(__x86_64__)
/// Needs `has(Extension::AmxInt8)` or `AmxBf16`. Strides are in bytes. This is assembly because
/// GCC's intrinsics take no template argument for a tile, and do not say what memory they read.
struct AmxTiles {
  /// Also zeroes every tile.
  static void configure(const AmxConfig& config) { asm volatile("ldtilecfg %0" : : "m"(config)); }
  static void release() { asm volatile("tilerelease"); }

  template <int kTile>
  static void zero() {
    asm volatile("tilezero %%tmm%c0" : : "i"(kTile));
  }

  template <int kTile>
  static void load(const void* from, int64_t stride) {
    asm volatile("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(kTile) : "memory");
  }

  /// For what is read once, and should not displace the rest of the first-level cache.
  template <int kTile>
  static void stream(const void* from, int64_t stride) {
    asm volatile("tileloaddt1 (%0,%1,1), %%tmm%c2"
                 :
                 : "r"(from), "r"(stride), "i"(kTile)
                 : "memory");
  }

  template <int kTile>
  static void store(void* to, int64_t stride) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,1)" : : "r"(to), "r"(stride), "i"(kTile) : "memory");
  }

  /// sums[m][n] += left[m][4k + i] * right[k][4n + i], of unsigned by signed bytes, in int32.
  template <int kSums, int kLeft, int kRight>
  static void dot_u8_s8() {
    asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kLeft), "i"(kRight));
  }

  /// The same, of signed bytes on both sides.
  template <int kSums, int kLeft, int kRight>
  static void dot_s8_s8() {
    asm volatile("tdpbssd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kLeft), "i"(kRight));
  }

  /// sums[m][n] += left[m][2k + i] * right[k][2n + i], of bfloat16, in float32. Subnormal
  /// numbers count as zero.
  template <int kSums, int kLeft, int kRight>
  static void dot_bf16() {
    asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kLeft), "i"(kRight));
  }
};
#endif

/// Configures this thread's tiles for a scope. Releasing them afterwards keeps context switches
/// cheap and lets the core sleep deeply. Configuring takes some 100 cycles: do it once per task.
template <class Tiles>
class AmxScope {
 public:
  explicit AmxScope(const AmxConfig& config) { Tiles::configure(config); }
  AmxScope(const AmxScope&) = delete;
  AmxScope& operator=(const AmxScope&) = delete;
  ~AmxScope() { Tiles::release(); }
};

}  // namespace rush::cpu
