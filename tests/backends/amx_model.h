#pragma once

// `AmxTiles` in plain C++, after Intel's manual. It throws where the CPU would fault.

#include <bit>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "backends/cpu/amx_tiles.h"

namespace rush::cpu {

class AmxModel {
 public:
  static void configure(const AmxConfig& config) {
    require(config.palette == 1 && config.start_row == 0, "not palette 1 from row 0");
    for (const uint8_t byte : config.reserved) require(byte == 0, "a reserved byte is set");
    for (int tile = 0; tile < 16; ++tile) {
      const int rows = config.rows[tile];
      const int bytes = config.row_bytes[tile];
      require(tile < kAmxTileCount || rows == 0, "too many tiles");
      require(rows <= kAmxTileRows && bytes <= kAmxRowBytes, "a tile is too large");
      require((rows == 0) == (bytes == 0), "a tile has rows or bytes, but not both");
    }
    for (int tile = 0; tile < kAmxTileCount; ++tile) {
      tiles()[tile] = {.rows = config.rows[tile], .row_bytes = config.row_bytes[tile]};
    }
  }

  static void release() {
    for (int tile = 0; tile < kAmxTileCount; ++tile) tiles()[tile] = {};
  }

  template <int kTile>
  static void zero() {
    std::memset(configured<kTile>().data, 0, sizeof(Tile::data));
  }

  template <int kTile>
  static void load(const void* from, int64_t stride) {
    Tile& tile = configured<kTile>();
    for (int row = 0; row < tile.rows; ++row) {
      std::memcpy(tile.data[row], static_cast<const char*>(from) + row * stride, tile.row_bytes);
    }
  }

  template <int kTile>
  static void stream(const void* from, int64_t stride) {
    load<kTile>(from, stride);
  }

  template <int kTile>
  static void store(void* to, int64_t stride) {
    const Tile& tile = configured<kTile>();
    for (int row = 0; row < tile.rows; ++row) {
      std::memcpy(static_cast<char*>(to) + row * stride, tile.data[row], tile.row_bytes);
    }
  }

  template <int kSums, int kLeft, int kRight>
  static void dot_u8_s8() {
    multiply<kSums, kLeft, kRight>(dot_bytes<uint8_t>);
  }

  template <int kSums, int kLeft, int kRight>
  static void dot_s8_s8() {
    multiply<kSums, kLeft, kRight>(dot_bytes<int8_t>);
  }

  template <int kSums, int kLeft, int kRight>
  static void dot_bf16() {
    multiply<kSums, kLeft, kRight>(dot_halves);
  }

 private:
  struct Tile {
    int rows = 0;
    int row_bytes = 0;
    uint32_t data[kAmxTileRows][kAmxRowBytes / 4] = {};
  };

  // Adds a row of the left tile times a column of the right one to a sum.
  using Dot = uint32_t (*)(uint32_t sum, const uint32_t* row, const Tile& right, int column);

  static Tile* tiles() {
    static thread_local Tile registers[kAmxTileCount];
    return registers;
  }

  static void require(bool condition, const char* fault) {
    if (!condition) throw std::logic_error(fault);
  }

  template <int kTile>
  static Tile& configured() {
    static_assert(kTile >= 0 && kTile < kAmxTileCount);
    Tile& tile = tiles()[kTile];
    require(tile.rows != 0, "a tile is not configured");
    require(tile.row_bytes % 4 == 0, "a tile's rows are not whole words");
    return tile;
  }

  template <int kSums, int kLeft, int kRight>
  static void multiply(Dot dot) {
    static_assert(kSums != kLeft && kSums != kRight && kLeft != kRight);
    Tile& sums = configured<kSums>();
    const Tile& left = configured<kLeft>();
    const Tile& right = configured<kRight>();
    require(sums.rows == left.rows && sums.row_bytes == right.row_bytes &&
                left.row_bytes / 4 == right.rows,
            "the tiles' shapes do not match");
    for (int m = 0; m < sums.rows; ++m) {
      for (int n = 0; n < sums.row_bytes / 4; ++n) {
        sums.data[m][n] = dot(sums.data[m][n], left.data[m], right, n);
      }
    }
  }

  template <class Left>
  static uint32_t dot_bytes(uint32_t sum, const uint32_t* row, const Tile& right, int column) {
    for (int k = 0; k < right.rows; ++k) {
      for (int shift = 0; shift < 32; shift += 8) {
        sum += static_cast<uint32_t>(static_cast<Left>(row[k] >> shift) *
                                     static_cast<int8_t>(right.data[k][column] >> shift));
      }
    }
    return sum;
  }

  static float flushed(float x) {
    return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0F, x) : x;
  }

  static float from_bits(uint32_t bits) { return flushed(std::bit_cast<float>(bits)); }

  // The even and the odd products are summed apart, and only then added to the sum.
  static uint32_t dot_halves(uint32_t sum, const uint32_t* row, const Tile& right, int column) {
    float even = 0;
    float odd = 0;
    for (int k = 0; k < right.rows; ++k) {
      const uint32_t pair = right.data[k][column];
      even = flushed(std::fma(from_bits(row[k] << 16), from_bits(pair << 16), even));
      odd = flushed(std::fma(from_bits(row[k] >> 16 << 16), from_bits(pair >> 16 << 16), odd));
    }
    return std::bit_cast<uint32_t>(flushed(from_bits(sum) + flushed(even + odd)));
  }
};

}  // namespace rush::cpu
