#pragma once

// Moves lines between strided memory and the lanes of a bundle. Strides count real numbers.

#include <cstdint>

#include "backends/cpu/copy.h"
#include "backends/cpu/fft/bundle.h"

namespace rush::cpu::fft {

/// How a line's elements become rows.
enum class Packing {
  Complex,
  /// Each real number is the real part of a row.
  Real,
  /// Two real numbers are one row.
  RealPairs,
};

/// Equally spaced lines, no more than fit in the bundle.
template <class T>
struct Lines {
  T* data;
  Packing packing;
  int64_t count;
  int64_t line_stride;
  int64_t length;
  int64_t stride;

  /// `lanes` points to the first line's lane in row 0.
  void load(const BundleOps<T>& ops, T* lanes) const {
    if (are_adjacent(ops)) return ops.load_columns(data, stride, lanes, length);
    pair_tiles(ops, lanes, copy_tile);
  }

  void store(const BundleOps<T>& ops, T* lanes) const {
    if (are_adjacent(ops)) return ops.store_columns(lanes, data, stride, length);
    pair_tiles(ops, lanes, [](const Tile& memory, const Tile& bundle, TileSize size) {
      copy_tile(bundle, memory, size);
    });
  }

 private:
  bool are_adjacent(const BundleOps<T>& ops) const {
    return packing == Packing::Complex && line_stride == 2 && count == ops.width && count > 1;
  }

  // A tile has a row for each line.
  void pair_tiles(const BundleOps<T>& ops, T* lanes,
                  void (*copy)(const Tile& memory, const Tile& bundle, TileSize size)) const {
    const auto pair = [&](int64_t part, int64_t numbers, int64_t step, int64_t bundle_step) {
      copy({reinterpret_cast<std::byte*>(data + part), dtype_of<T>(), line_stride, step},
           {reinterpret_cast<std::byte*>(lanes + part * ops.width), dtype_of<T>(), 1, bundle_step},
           {count, numbers});
    };
    if (packing == Packing::RealPairs) return pair(0, length, stride, ops.width);
    if (packing == Packing::Complex && stride == 2) return pair(0, 2 * length, 1, ops.width);
    pair(0, length, stride, ops.row_size());
    if (packing == Packing::Complex) pair(1, length, stride, ops.row_size());
  }
};

}  // namespace rush::cpu::fft
