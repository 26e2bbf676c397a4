#pragma once

// The packed form of an int8 weight. A panel holds 32 output channels: a header, and then for every
// four inputs a "quad" of 32 x 4 bytes. That is the order in which VNNI and AMX both read them.

#include <cstdint>

#include "backends/cpu/gemm/matrix.h"

namespace rush::cpu::int8 {

inline constexpr int64_t kPanelColumns = 32;
inline constexpr int64_t kQuadBytes = 4 * kPanelColumns;

/// The vector kernels take this many quads at a time: a "stretch".
inline constexpr int kStretchQuads = 4;
inline constexpr int64_t kStretchDepth = 4 * kStretchQuads;

/// Without VNNI, the quickest way to multiply bytes adds products in 16 bits: in one lane those of
/// the first two weights of a quad, and in another those of the last two. Weights have headroom if
/// the positive ones of each lane add up to no more than this, and the negative ones to no less
/// than its negative. 255 x 128 fits, so nothing can then saturate.
inline constexpr int kHeadroomSum = 128;

/// The value is the number of quads that a lane runs over. More are quicker, but make levels
/// coarser: for normally distributed weights, by 1.4 for one quad and by 2.4 for a stretch.
enum class Headroom : uint8_t { None = 0, Quad = 1, Stretch = kStretchQuads };

/// It is the same in all panels.
struct PackedForm {
  Headroom headroom = Headroom::None;
  /// Each output channel went through `LevelKernels::rotate`, and so must each row of an input.
  bool is_rotated = false;
};

/// Weight k of column c stands for (level - zero_points[c]) x scales[c].
struct alignas(64) PanelHeader {
  float scales[kPanelColumns];
  /// Of level - zero point, over the depth.
  int32_t sums[kPanelColumns];
  int16_t zero_points[kPanelColumns];
  bool has_zero_points;
  PackedForm form;
};

/// The depth, with the zeros that this CPU's kernels need after it.
int64_t padded_depth(int64_t depth);

/// A view of a packed weight. `Byte` is `uint8_t`, or const.
template <class Byte>
struct Panels {
  template <class T>
  using Like = std::conditional_t<std::is_const_v<Byte>, const T, T>;

  Panels(Byte* bytes, int64_t column_count, int64_t input_count)
      : data(bytes),
        columns(column_count),
        depth(input_count),
        panel_bytes(sizeof(PanelHeader) + padded_depth(input_count) * kPanelColumns) {}

  int64_t count() const { return divide_up(columns, kPanelColumns); }
  Like<PanelHeader>& header(int64_t panel) const {
    return *reinterpret_cast<Like<PanelHeader>*>(data + panel * panel_bytes);
  }
  PackedForm form() const { return header(0).form; }
  Like<int8_t>* quads(int64_t panel) const {
    return reinterpret_cast<Like<int8_t>*>(&header(panel) + 1);
  }
  /// Level k of the column is at `level_offset(k)` from here.
  Like<int8_t>* column(int64_t index) const {
    return quads(index / kPanelColumns) + index % kPanelColumns * 4;
  }
  static int64_t level_offset(int64_t k) { return (k >> 2) * kQuadBytes + (k & 3); }

  Byte* data;
  int64_t columns;
  int64_t depth;
  int64_t panel_bytes;
};

using PackedWeight = Panels<const uint8_t>;

/// A scale and a zero point for each row of something. A step of 0 gives all rows the first one.
struct RowParameters {
  const float* scales = nullptr;  ///< Null for 1.
  int64_t scale_step = 0;
  const float* zero_points = nullptr;  ///< Null for 0.
  int64_t zero_point_step = 0;

  float scale(int64_t row) const { return scales != nullptr ? scales[row * scale_step] : 1; }
  float zero_point(int64_t row) const {
    return zero_points != nullptr ? zero_points[row * zero_point_step] : 0;
  }
};

/// Rounds a contiguous matrix of columns x depth, each row of which is first multiplied by its
/// scale. A row that is not finite gets the scale NaN.
void pack_floats(const float* weight, const RowParameters& factors, PackedForm form,
                 const Panels<uint8_t>& packed);

/// Keeps the levels of such a matrix exactly. Its zero points must be levels too.
void pack_levels(const uint8_t* weight, bool is_signed, const RowParameters& parameters,
                 const Panels<uint8_t>& packed);

/// Writes the values of one output channel.
void unpack_column(const PackedWeight& packed, int64_t column, float* values);

}  // namespace rush::cpu::int8
