#include "backends/cpu/int8/panels.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "backends/cpu/int8/level_kernels.h"
#include "backends/cpu/int8/sum_kernels.h"
#include "backends/cpu/scratch.h"
#include "core/check.h"
#include "core/thread_pool.h"

namespace rush::cpu::int8 {
namespace {

struct Column {
  float scale;
  int zero_point = 0;
};

// `fill(column, levels)` writes the signed levels of an output channel.
void pack(const Panels<uint8_t>& packed, PackedForm form,
          FunctionRef<Column(int64_t, int8_t*)> fill) {
  const int64_t depth = padded_depth(packed.depth);
  parallel_tasks(packed.count(), [&](int64_t panel) {
    const int64_t first = panel * kPanelColumns;
    const int64_t count = std::min(kPanelColumns, packed.columns - first);
    PanelHeader& header = packed.header(panel);
    std::memset(static_cast<void*>(&header), 0,
                count < kPanelColumns ? packed.panel_bytes : sizeof header);
    header.form = form;

    const Scratch<int8_t> scratch(depth);
    int8_t* const levels = scratch.data();
    std::fill(levels + packed.depth, levels + depth, 0);
    for (int64_t i = 0; i < count; ++i) {
      const Column column = fill(first + i, levels);
      int32_t sum = 0;
      for (int64_t k = 0; k < depth; ++k) sum += levels[k];
      header.scales[i] = column.scale;
      header.sums[i] = sum - column.zero_point * static_cast<int32_t>(packed.depth);
      header.zero_points[i] = static_cast<int16_t>(column.zero_point);
      header.has_zero_points |= column.zero_point != 0;
      int8_t* quad = packed.column(first + i);
      for (int64_t k = 0; k < depth; k += 4, quad += kQuadBytes) std::memcpy(quad, levels + k, 4);
    }
  });
}

}  // namespace

int64_t padded_depth(int64_t depth) { return round_up(depth, sum_kernels().depth_unit); }

void pack_floats(const float* weight, const RowParameters& factors, PackedForm form,
                 const Panels<uint8_t>& packed) {
  const int lane_quads = static_cast<int>(form.headroom);
  // Rounding adds at most a half to each of a lane's two weights from each quad.
  const auto most = static_cast<float>(lane_quads > 0 ? kHeadroomSum - lane_quads : INT8_MAX);
  const LevelKernels& kernels = level_kernels();
  pack(packed, form, [&](int64_t column, int8_t* levels) {
    Matrix<const float> row{weight + column * packed.depth, 1, packed.depth};
    const Scratch<float> rotated(form.is_rotated ? packed.depth : 0);
    if (form.is_rotated) {
      kernels.rotate(row, rotated.data());
      row.data = rotated.data();
    }
    const Range range = kernels.range(row);
    const float bound = lane_quads > 0 && range.is_finite()
                            ? kernels.largest_lane_sum(row.data, row.columns, lane_quads)
                            : std::max(-range.low, range.high);
    const float scale = std::isfinite(bound) ? std::max(bound / most, FLT_MIN) : NAN;
    kernels.quantize(row, {.scale = scale, .min = -INT8_MAX, .max = INT8_MAX},
                     {reinterpret_cast<uint8_t*>(levels)});
    return Column{scale * factors.scale(column) * (form.is_rotated ? kRotationSize : 1)};
  });
}

void pack_levels(const uint8_t* weight, bool is_signed, const RowParameters& parameters,
                 const Panels<uint8_t>& packed) {
  const int shift = is_signed ? 0 : 128;
  pack(packed, {}, [&](int64_t column, int8_t* levels) {
    const float zero_point = parameters.zero_point(column) - static_cast<float>(shift);
    check<ValueError>(
        zero_point >= INT8_MIN && zero_point <= INT8_MAX && zero_point == std::trunc(zero_point),
        "the weight's zero point {} is not one of the levels of {}", parameters.zero_point(column),
        is_signed ? kChar : kByte);
    const int64_t depth = packed.depth;
    const uint8_t* const row = weight + column * depth;
    for (int64_t k = 0; k < depth; ++k) levels[k] = static_cast<int8_t>(row[k] - shift);
    return Column{parameters.scale(column), static_cast<int>(zero_point)};
  });
}

void unpack_column(const PackedWeight& packed, int64_t column, float* values) {
  const PanelHeader& header = packed.header(column / kPanelColumns);
  const float scale = header.scales[column % kPanelColumns];
  const int zero_point = header.zero_points[column % kPanelColumns];
  const int8_t* const levels = packed.column(column);
  for (int64_t k = 0; k < packed.depth; ++k) {
    values[k] = static_cast<float>(levels[PackedWeight::level_offset(k)] - zero_point) * scale;
  }
  if (header.form.is_rotated) level_kernels().rotate({values, 1, packed.depth}, values);
}

}  // namespace rush::cpu::int8
