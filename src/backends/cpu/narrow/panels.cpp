#include "backends/cpu/narrow/panels.h"

#include <algorithm>

#include <rushlight/parallel.h>

#include "backends/cpu/gemm/packing.h"
#include "backends/cpu/narrow/pairs.h"
#include "backends/cpu/scratch.h"

namespace rush::cpu {

const PanelFormat& panel_format(WeightFormat format) {
  static const PanelFormat formats[] = {float16_format(), bfloat16_format(), grouped_format(8),
                                        grouped_format(6), grouped_format(4)};
  if (format == WeightFormat::BFloat16 && pair_kernels() != nullptr) return pair_format();
  return formats[static_cast<int64_t>(format)];
}

void pack_panels(const PanelFormat& format, const Matrix<const float>& source, uint8_t* packed) {
  constexpr int64_t kWeightsPerThread = 1 << 15;
  const NarrowMatrix matrix{&format, packed, source.rows, source.columns};
  const int64_t size = matrix.groups() * kWeightGroup * format.width;
  const int64_t grain = divide_up(kWeightsPerThread, size);
  parallel_for(0, matrix.panels(), grain, [&](int64_t begin, int64_t end) {
    const Scratch<float> copy(size);
    for (int64_t panel = begin; panel < end; ++panel) {
      const int64_t first = panel * format.width;
      const Interval columns{first, std::min(format.width, source.columns - first)};
      const int64_t overwritten = columns.count == format.width ? source.rows * format.width : 0;
      std::fill(copy.begin() + overwritten, copy.end(), 0.0f);
      copy_to_rows(source.block({0, source.rows}, columns), copy.data(), format.width);
      format.pack(copy.data(), matrix.groups(), packed + panel * matrix.panel_bytes());
    }
  });
}

void read_column(const NarrowMatrix& matrix, int64_t column, float* out) {
  const int64_t width = matrix.format->width;
  const uint8_t* const panel = matrix.panel_of(column);
  const Scratch<float> wide(kWeightGroup * width);
  const float* const lane = &wide[column % width];
  for (int64_t first = 0; first < matrix.depth; first += kWeightGroup) {
    matrix.format->widen(panel, {first / kWeightGroup, 1}, wide.data(), width);
    const int64_t count = std::min(kWeightGroup, matrix.depth - first);
    for (int64_t i = 0; i < count; ++i) out[first + i] = lane[i * width];
  }
}

}  // namespace rush::cpu
