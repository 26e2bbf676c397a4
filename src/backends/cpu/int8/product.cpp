#include "backends/cpu/int8/product.h"

#include <algorithm>

#include "backends/cpu/gemm/partition.h"
#include "backends/cpu/int8/sum_kernels.h"
#include "backends/cpu/scratch.h"
#include "core/os/cache_size.h"

namespace rush::cpu::int8 {
namespace {

// With weights in the second-level cache, blocks this small keep the left operand in the first,
// and write the result nearly in order.
constexpr int64_t kSmallBlockRows = 24;
// A float32 product's multiply-adds, in which partitions count, take about twice as long.
constexpr int64_t kSpeedOverFloat = 2;

const SumKernel& kernel_for(const PackedWeight& weight, int64_t rows) {
  const SumKernels& kernels = sum_kernels();
  if (kernels.amx.run != nullptr && rows >= kLeastAmxRows) return kernels.amx;
  return kernels.for_weights_with(weight.form().headroom);
}

// Rows that lie a large power of two apart would compete for the same sets of the cache.
int64_t stride_for(int64_t depth) { return round_up(depth, kCacheLineBytes) | kCacheLineBytes; }

// One thread's part of a product.
class Worker {
 public:
  Worker(const SumKernel& kernel, const PackedWeight& weight, const Epilogue& epilogue)
      : kernel_(kernel),
        weight_(weight),
        epilogue_(epilogue),
        depth_(padded_depth(weight.depth)),
        turns_per_tile_(turns_for(kernel.rows)),
        reads_residual_in_place_(epilogue.residual.defined() && epilogue.residual.is_plain() &&
                                 epilogue.residual.element() == Element::Float) {
    if (kernel_.enter != nullptr) kernel_.enter();
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    if (kernel_.leave != nullptr) kernel_.leave();
  }

  void run(const Share& share, const RowSource& source) {
    const int64_t first_panel = share.columns.first / kPanelColumns;
    const int64_t panels = divide_up(share.columns.count, kPanelColumns);
    const int64_t stride = stride_for(depth_);
    const int64_t budget = os::l2_cache_bytes() / 2;
    const bool weights_stay = panels * weight_.panel_bytes <= budget;
    const int64_t limit = weights_stay ? kSmallBlockRows : std::max(budget / stride, kernel_.rows);
    const int64_t block = round_up(even_block(share.rows.count, limit), kernel_.rows);

    // What lies past a row's depth meets only weights of zero, and past the rows is not stored.
    const Scratch<uint8_t> levels(block * stride);
    const Scratch<float> parameters(2 * block);
    const LevelRows left{levels.data(), stride, parameters.data(), parameters.data() + block};
    for (int64_t row = share.rows.first; row < share.rows.end(); row += block) {
      const Interval rows{row, std::min(block, share.rows.end() - row)};
      source.load(rows, left);
      const bool is_cached = weights_stay && row > share.rows.first;
      Places next_rows =
          places_of(source, {rows.end(), std::min(block, share.rows.end() - rows.end())});
      const int64_t part = std::min(divide_up(next_rows.count, panels), most_ahead_);
      for (int64_t panel = first_panel; panel < first_panel + panels; ++panel) {
        multiply_panel(left, rows, panel, is_cached ? next_rows.take(part) : places_of(panel + 1));
      }
    }
  }

 private:
  Places places_of(const RowSource& source, Interval rows) const {
    if (source.dense_floats == nullptr) return {};
    return {reinterpret_cast<const char*>(source.dense_floats + rows.first * weight_.depth),
            rows.count * weight_.depth * static_cast<int64_t>(sizeof(float)) / kPrefetchBytes};
  }

  Places places_of(int64_t panel) const {
    if (panel == weight_.count()) return {};
    return {reinterpret_cast<const char*>(&weight_.header(panel)),
            weight_.panel_bytes / kPrefetchBytes};
  }

  // Meanwhile its tiles fetch `ahead`, each its part.
  void multiply_panel(const LevelRows& left, Interval rows, int64_t panel, Places ahead) {
    const int64_t first = panel * kPanelColumns;
    const Interval columns{first, std::min(kPanelColumns, weight_.columns - first)};
    SumTile tile{
        .left_stride = left.stride, .depth = depth_, .quads = weight_.quads(panel), .sums = sums_};
    const int64_t places_per_row = ahead.count > 0 ? divide_up(ahead.count, rows.count) : 0;
    for (int64_t done = 0; done < rows.count; done += kernel_.rows) {
      tile.left = left.from(done).levels;
      tile.rows = std::min(kernel_.rows, rows.count - done);
      const Interval tile_rows{rows.first + done, tile.rows};
      tile.prefetches = list_prefetches(tile_rows, columns, ahead.take(places_per_row * tile.rows));
      kernel_.run(tile);
      finish(left.from(done), weight_.header(panel), tile_rows, columns);
    }
  }

  // What the tile's own epilogue reads and writes comes first.
  Prefetches list_prefetches(Interval rows, Interval columns, Places ahead) {
    Places* end = places_;
    int64_t count = 0;
    const auto add = [&](const Places& places) {
      if (places.count > 0) *end++ = places;
      count += places.count;
    };
    const auto add_rows = [&](const float* row, int64_t stride) {
      add({reinterpret_cast<const char*>(row), rows.count, stride * int64_t{sizeof(float)}});
    };
    if (reads_residual_in_place_ && epilogue_.residual.data() != epilogue_.floats) {
      const Rows<const float> residual = residual_of(rows, columns);
      add_rows(residual.data, residual.stride);
    }
    if (epilogue_.floats != nullptr)
      add_rows(epilogue_.floats + at(rows, columns), epilogue_.row_stride);
    add(ahead);
    *end = {};
    const int64_t turns = rows.count == kernel_.rows ? turns_per_tile_ : turns_for(rows.count);
    return {places_[0], places_ + 1, count <= turns ? 1 : divide_up(count, turns)};
  }

  int64_t turns_for(int64_t rows) const {
    return depth_ / kernel_.depth_per_prefetch * divide_up(rows, kernel_.rows_per_pass);
  }

  int64_t at(Interval rows, Interval columns) const {
    return rows.first * epilogue_.row_stride + columns.first;
  }

  void finish(const LevelRows& left, const PanelHeader& panel, Interval rows, Interval columns) {
    if (panel.has_zero_points) subtract_zero_points(left, panel, rows.count);
    if (epilogue_.sums != nullptr) return store_sums(left, panel, rows, columns);
    FinishTile tile{sums_,
                    left,
                    &panel,
                    epilogue_.finish,
                    residual_of(rows, columns),
                    {staged_, rows.count, columns.count, kPanelColumns}};
    if (tile.finish.bias != nullptr) tile.finish.bias += columns.first;
    if (epilogue_.floats != nullptr) {
      tile.out.data = epilogue_.floats + at(rows, columns);
      tile.out.row_stride = epilogue_.row_stride;
    }
    vectors_.finish(tile);
    if (epilogue_.levels == nullptr) return;
    vectors_.quantize(tile.out, epilogue_.result_levels,
                      {epilogue_.levels + at(rows, columns), epilogue_.row_stride});
  }

  // Few weights have zero points, so this is not worth a kernel.
  void subtract_zero_points(const LevelRows& left, const PanelHeader& panel, int64_t rows) {
    for (int64_t row = 0; row < rows; ++row) {
      const uint8_t* const levels = left.from(row).levels;
      int32_t total = 0;
      for (int64_t k = 0; k < weight_.depth; ++k) total += levels[k];
      for (int64_t column = 0; column < kPanelColumns; ++column) {
        sums_[row * kPanelColumns + column] -= total * panel.zero_points[column];
      }
    }
  }

  void store_sums(const LevelRows& left, const PanelHeader& panel, Interval rows,
                  Interval columns) const {
    for (int64_t row = 0; row < rows.count; ++row) {
      const auto zero_point = static_cast<int32_t>(left.zero_points[row]);
      int32_t* const out = epilogue_.sums + at(rows, columns) + row * epilogue_.row_stride;
      for (int64_t column = 0; column < columns.count; ++column) {
        out[column] = sums_[row * kPanelColumns + column] - zero_point * panel.sums[column];
      }
    }
  }

  Rows<const float> residual_of(Interval rows, Interval columns) {
    const StridedRows& residual = epilogue_.residual;
    if (!residual.defined()) return {};
    if (reads_residual_in_place_) {
      const Matrix<const float> run = residual.run_of<float>(rows);
      return {run.at(0, columns.first), run.row_stride};
    }
    if (residual.element() == Element::Float) {
      residual.for_each_run<float>(rows, columns, [&](int64_t done, Matrix<const float> run) {
        for (int64_t row = 0; row < run.rows; ++row) {
          std::copy_n(run.at(row, 0), run.columns, staged_ + (done + row) * kPanelColumns);
        }
      });
    } else {
      residual.for_each_run<uint8_t>(rows, columns, [&](int64_t done, Matrix<const uint8_t> run) {
        vectors_.dequantize(run, epilogue_.residual_levels,
                            {staged_ + done * kPanelColumns, kPanelColumns});
      });
    }
    return {staged_, kPanelColumns};
  }

  const SumKernel& kernel_;
  const PackedWeight& weight_;
  const Epilogue& epilogue_;
  const LevelKernels& vectors_ = level_kernels();
  const int64_t depth_;
  const int64_t turns_per_tile_;
  const bool reads_residual_in_place_;
  // Twice a panel, which is as much as memory can deliver meanwhile.
  const int64_t most_ahead_ = 2 * weight_.panel_bytes / kPrefetchBytes;

  alignas(64) int32_t sums_[kMaxTileRows * kPanelColumns];
  // A residual that had to be converted, and then a result that has to be.
  alignas(64) float staged_[kMaxTileRows * kPanelColumns];
  // Its residual, its result, what comes next, and an empty one.
  Places places_[4];
};

void rotate_and_quantize(const Matrix<const float>& values, const LevelRows& out) {
  const int64_t together = divide_up(kValuesInFirstCache, values.columns);
  const Scratch<float> rotated(together * values.columns);
  for (int64_t row = 0; row < values.rows; row += together) {
    const int64_t count = std::min(together, values.rows - row);
    level_kernels().rotate(values.block({row, count}, {0, values.columns}), rotated.data());
    level_kernels().quantize_rows({rotated.data(), count, values.columns, values.columns},
                                  out.from(row));
  }
}

void load_levels(const StridedRows& tensor, const RowParameters& parameters, Interval rows,
                 const LevelRows& out) {
  copy_unsigned(tensor, rows, {out.levels, out.stride});
  const float shift = unsigned_shift(tensor.element());
  for (int64_t row = 0; row < rows.count; ++row) {
    out.scales[row] = parameters.scale(rows.first + row);
    out.zero_points[row] = parameters.zero_point(rows.first + row) + shift;
  }
}

}  // namespace

void multiply(const RowSource& left, const PackedWeight& weight, const Epilogue& epilogue) {
  const SumKernel& kernel = kernel_for(weight, left.rows);
  const Workload work{.rows = left.rows,
                      .columns = weight.columns,
                      .depth = divide_up(weight.depth, kSpeedOverFloat),
                      .row_unit = kernel.rows_per_pass,
                      .column_unit = kPanelColumns,
                      // With fewer rows, a piece would not repay reading all weights again.
                      .piece_rows = 8 * kSmallBlockRows};
  for_each_share(work,
                 [&](const Share& share) { Worker(kernel, weight, epilogue).run(share, left); });
}

void multiply(const StridedRows& left, const RowParameters& parameters, const PackedWeight& weight,
              const Epilogue& epilogue) {
  const bool is_rotated = weight.form().is_rotated;
  const auto load = [&](Interval rows, const LevelRows& out) {
    if (left.element() != Element::Float) return load_levels(left, parameters, rows, out);
    left.for_each_run<float>(rows, {0, left.columns()}, [&](int64_t done, Matrix<const float> run) {
      (is_rotated ? rotate_and_quantize : level_kernels().quantize_rows)(run, out.from(done));
    });
  };
  multiply({left.rows(), load, left.dense_floats()}, weight, epilogue);
}

void copy_unsigned(const StridedRows& tensor, Interval rows, const Rows<uint8_t>& out) {
  const uint8_t shift = unsigned_shift(tensor.element());
  tensor.for_each_run<uint8_t>(
      rows, {0, tensor.columns()}, [&out, shift](int64_t done, Matrix<const uint8_t> run) {
        for (int64_t row = 0; row < run.rows; ++row) {
          std::transform(run.at(row, 0), run.at(row, run.columns), out[done + row],
                         [shift](uint8_t level) { return static_cast<uint8_t>(level ^ shift); });
        }
      });
}

}  // namespace rush::cpu::int8
