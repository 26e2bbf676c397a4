#pragma once

// A narrow weight is the right operand of a product, cut into panels of columns. A panel is one
// stream: a header, and then its groups along the depth. Each column has a lane of its own, so no
// sum crosses lanes. Zeros pad the last panel and the last group.

#include <cstdint>

#include "backends/cpu/gemm/matrix.h"
#include "ops/narrow/weight_format.h"

namespace rush::cpu {

/// How many bytes ahead of a kernel its weights are fetched.
inline constexpr int64_t kFetchDistance = 1024;

/// sums = left x panel, for any number of rows, and for `count` panels that are read side by side.
struct PanelProduct {
  const uint8_t* panel = nullptr;
  int64_t count = 1;
  int64_t panel_stride = 0;
  int64_t groups = 0;
  /// As `prepare_left` wrote it: for each group of the depth, one row after the other.
  const uint8_t* left = nullptr;
  int64_t left_stride = 0;  ///< From group to group.
  int64_t rows = 0;
  float* sums = nullptr;  ///< Aligned, in rows as wide as a panel, panel after panel.

  /// A panel that is read alone must keep about as much on its way as several do together.
  int64_t fetch_distance() const { return count == 1 ? 4 * kFetchDistance : kFetchDistance; }
};

/// The layout and the vector code of one format on this CPU.
struct PanelFormat {
  int64_t width = 0;
  int64_t header_bytes = 0;
  int64_t group_bytes = 0;
  /// `source` has whole groups of rows that are `width` wide.
  void (*pack)(const float* source, int64_t groups, uint8_t* panel) = nullptr;
  /// Writes the weights that some groups stand for, in rows that lie `stride` apart.
  void (*widen)(const uint8_t* panel, Interval groups, float* out, int64_t stride) = nullptr;

  int64_t left_group_bytes = 0;
  /// Converts one row of the left operand, whose groups then lie `stride` bytes apart.
  void (*prepare_left)(const float* row, int64_t depth, uint8_t* left, int64_t stride) = nullptr;
  /// Optional. Adds a second row, with what `prepare_left` rounded away where that matters most.
  void (*prepare_remainder)(const float* row, int64_t depth, uint8_t* left,
                            int64_t stride) = nullptr;
  void (*multiply)(const PanelProduct&) = nullptr;
  /// For more rows, widening the panel for the float32 micro-kernels is faster than `multiply`.
  int64_t most_rows = 0;
  /// Whether rounding to bfloat16 as well would add little to its error.
  bool allows_bfloat16 = false;
};

const PanelFormat& panel_format(WeightFormat format);

/// What `panel_format` chooses from.
PanelFormat grouped_format(int bits);
PanelFormat float16_format();
PanelFormat bfloat16_format();

struct NarrowMatrix {
  const PanelFormat* format = nullptr;
  const uint8_t* data = nullptr;
  int64_t depth = 0;
  int64_t columns = 0;

  int64_t groups() const { return divide_up(depth, kWeightGroup); }
  int64_t panels() const { return divide_up(columns, format->width); }
  int64_t panel_bytes() const { return format->header_bytes + groups() * format->group_bytes; }
  int64_t bytes() const { return panels() * panel_bytes(); }
  const uint8_t* panel_of(int64_t column) const {
    return data + column / format->width * panel_bytes();
  }
};

/// Takes any strides, and runs on the pool's threads.
void pack_panels(const PanelFormat& format, const Matrix<const float>& source, uint8_t* packed);

/// Writes the `depth` weights that one column stands for.
void read_column(const NarrowMatrix& matrix, int64_t column, float* out);

}  // namespace rush::cpu
