#pragma once

// What a micro-kernel is told.

#include <cstdint>

#include "ops/epilogue.h"

namespace rush::cpu {

/// Every target's tile is this high. Its width is in `tile_shape-inl.h`.
inline constexpr int kTileRows = 6;
inline constexpr int kMaxTileVectors = 4;
inline constexpr int kMaxPanelBytes = 256;
inline constexpr int kCacheLineBytes = 64;

inline constexpr int64_t kOnlySegment = 0;

/// A row of the left operand is `count` runs of `length` elements, at `offsets` from its start. A
/// matrix has one run. A convolution has one for each row or tap of its window.
struct Segments {
  int64_t length = 0;
  int64_t count = 1;
  const int64_t* offsets = &kOnlySegment;

  int64_t depth() const { return length * count; }
};

/// How sums become results: activation(scale * sum + bias + addend_scale * addend).
template <class T>
struct Finish {
  T scale = 1;
  const T* bias = nullptr;  ///< One for each column, or null.
  T addend_scale = 1;
  Activation activation = Activation::None;
  T alpha = 0;
  T beta = 0;

  /// The micro-kernels apply only these, in registers. The rest are left to `finish_tile`.
  bool is_simple() const {
    return activation == Activation::None || activation == Activation::Relu ||
           activation == Activation::Clamp;
  }
};

template <class T>
struct MicroTile {
  /// A tile of fewer rows repeats its last one.
  const T* left[kTileRows];
  T* out[kTileRows];
  const T* addend[kTileRows];  ///< The first is null if there is none. It may be `out`.
  int64_t column;              ///< Applies to `out`, `addend` and the bias.

  Segments segments;
  const T* right;
  int64_t right_stride;
  Finish<T> finish;
  /// If set, the micro-kernel only stores its sums here, in rows as wide as a panel.
  T* sums;

  /// Addresses that later tiles need, each of a panel's width. The micro-kernel fetches one every
  /// `steps_per_prefetch` steps, so that the wait for memory hides behind its arithmetic.
  const T* const* prefetch;
  const T* const* prefetch_end;
  /// What it fetches after those. The micro-kernels that stream fetch it at once instead, with this
  /// many elements between their addresses.
  const T* stream;
  const T* stream_end;
  int64_t stream_step;
};

}  // namespace rush::cpu
