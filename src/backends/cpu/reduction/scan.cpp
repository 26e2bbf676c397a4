#include <algorithm>
#include <functional>
#include <optional>

#include "backends/cpu/copy.h"
#include "backends/cpu/reduction/lines.h"
#include "backends/cpu/scratch.h"
#include "kernels/cumprod.h"
#include "kernels/cumsum.h"

namespace rush::cpu {
namespace {

constexpr int64_t kTileElements = 2048;
constexpr int64_t kMaxLines = 128;
constexpr int64_t kGrain = 8192;

// Running totals are float64, or uint64 so that they wrap. Lines are scanned in groups, a tile at
// a time.
template <class Total, class Combine>
class Scan {
 public:
  Scan(const Lines& lines, Total identity) : lines_(lines), identity_(identity) {
    const Axis across = lines.starts.axis(0);
    group_size_ = std::min(across.size, kMaxLines);
    // Lines that lie side by side in the output advance together, in a loop that vectorises.
    side_by_side_ = across.size > 1 && across.strides[1] < lines.along.strides[1];
    if (!side_by_side_)
      group_size_ = std::clamp<int64_t>(kTileElements / lines.along.size, 1, group_size_);
    groups_.add_outer(in_pieces(across, group_size_));
    for (size_t level = 1; level < lines.starts.depth(); ++level)
      groups_.add_outer(lines.starts.axis(level));
  }

  void run() const {
    const int64_t grain = kGrain / group_size_ / lines_.along.size + 1;
    parallel_for(0, groups_.steps(), grain, [&](int64_t begin, int64_t end) {
      const Scratch<Total> buffer(2 * kTileElements);
      Odometer group(groups_, begin);
      for (int64_t i = begin; i < end; ++i, group.advance()) scan_group(group, buffer.data());
    });
  }

 private:
  static constexpr ScalarType kTotalDtype = std::is_integral_v<Total> ? kLong : kDouble;

  Tile tile_of(size_t operand, const Odometer& group, int64_t position) const {
    const StridedView& view = lines_.operands[operand];
    const int64_t along = lines_.along.strides[operand];
    const int64_t across = lines_.starts.axis(0).strides[operand];
    return {view.at(group.offset(operand) + position * along), view.dtype,
            side_by_side_ ? along : across, side_by_side_ ? across : along};
  }

  void scan_group(const Odometer& group, Total* buffer) const {
    const int64_t count =
        std::min(group_size_, lines_.starts.axis(0).size - group.index(0) * group_size_);
    Total totals[kMaxLines];
    std::fill_n(totals, count, identity_);
    const int64_t piece = kTileElements / group_size_;
    for (int64_t position = 0; position < lines_.along.size; position += piece) {
      const int64_t length = std::min(piece, lines_.along.size - position);
      const TileSize size = side_by_side_ ? TileSize{length, count} : TileSize{count, length};
      Tile input = tile_of(0, group, position);
      const Tile output = tile_of(1, group, position);
      if (output.dtype != input.dtype && output.dtype != kTotalDtype) {
        const Tile rounded = Tile::packed(buffer + kTileElements, output.dtype, size);
        copy_tile(std::exchange(input, rounded), rounded, size);
      }
      copy_tile(input, Tile::packed(buffer, kTotalDtype, size), size);
      scan_tile(buffer, size, totals);
      copy_tile(Tile::packed(buffer, kTotalDtype, size), output, size);
    }
  }

  void scan_tile(Total* __restrict tile, TileSize size, Total* __restrict totals) const {
    for (int64_t i = 0; i < size.rows; ++i) {
      Total* row = tile + i * size.columns;
      if (side_by_side_) {
        for (int64_t j = 0; j < size.columns; ++j)
          row[j] = totals[j] = Combine()(totals[j], row[j]);
      } else {
        Total total = totals[i];
        for (int64_t j = 0; j < size.columns; ++j) row[j] = total = Combine()(total, row[j]);
        totals[i] = total;
      }
    }
  }

  const Lines& lines_;
  Total identity_;
  bool side_by_side_;
  int64_t group_size_;
  LoopNest groups_;
};

template <class Combine, int kIdentity>
void scan(const TensorBase& self, int64_t dim, std::optional<ScalarType> /*dtype*/,
          const TensorBase& out) {
  if (out.numel() == 0) return;
  const Lines lines({&self, &out}, dim);
  if (out.is_floating_point()) {
    Scan<double, Combine>(lines, kIdentity).run();
  } else {
    Scan<uint64_t, Combine>(lines, kIdentity).run();
  }
}

}  // namespace

void register_scan_kernels() {
  kernels::cumsum.set(kCPU, scan<std::plus<>, 0>);
  kernels::cumprod.set(kCPU, scan<std::multiplies<>, 1>);
}

}  // namespace rush::cpu
