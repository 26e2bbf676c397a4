#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <optional>

#include "backends/cpu/copy.h"
#include "backends/cpu/reduction/lines.h"
#include "backends/cpu/scratch.h"
#include "core/visit_dtype.h"
#include "kernels/cumprod.h"
#include "kernels/cumsum.h"
#include "kernels/logcumsumexp.h"
#include "ops/reduction/log_add_exp.h"

namespace rush::cpu {
namespace {

constexpr int64_t kTileElements = 4096;
constexpr int64_t kMaxLines = 256;
// Two cache lines of float32, when a tile is transposed on its way in.
constexpr int64_t kTransposedLines = 32;
constexpr int64_t kGrain = 8192;

struct Sum {
  static constexpr double kIdentity = 0;
  template <class T>
  static T combine(T a, T b) {
    return a + b;
  }
};

struct Product {
  static constexpr double kIdentity = 1;
  template <class T>
  static T combine(T a, T b) {
    return a * b;
  }
};

// The larger term is taken out, so that no exponential overflows.
struct LogSum {
  static constexpr double kIdentity = -std::numeric_limits<double>::infinity();
  static double combine(double a, double b) { return log_add_exp(a, b); }
  static Complex<double> combine(std::complex<double> a, std::complex<double> b) {
    if (a.real() < b.real()) std::swap(a, b);
    if (!std::isinf(a.real()) || a.real() != b.real()) return a + std::log(1.0 + std::exp(b - a));
    return a.real() < 0 ? b : std::log(std::exp(a) + std::exp(b));
  }
};

// Running totals are wider than the elements, or unsigned so that they wrap.
template <class Element>
using TotalOf =
    std::conditional_t<std::is_integral_v<Element>, uint64_t,
                       std::conditional_t<ComplexNumber<Element>, Complex<double>, double>>;

template <class Operation, class Element, class Total>
Total scan_row(Total total, const Element* __restrict in, Element* __restrict out, int64_t count) {
  int64_t i = 0;
  // Four steps wait for the total only once. In float64 their order does not show in a float32.
  if constexpr (std::is_same_v<Element, float> && !std::is_same_v<Operation, LogSum>) {
    for (; i + 4 <= count; i += 4) {
      Total partial[4] = {in[i], in[i + 1], in[i + 2], in[i + 3]};
      for (int j = 1; j < 4; ++j) partial[j] = Operation::combine(partial[j - 1], partial[j]);
      for (int j = 0; j < 4; ++j) partial[j] = Operation::combine(total, partial[j]);
      for (int j = 0; j < 4; ++j) out[i + j] = static_cast<Element>(partial[j]);
      total = partial[3];
    }
  }
  for (; i < count; ++i) {
    total = Operation::combine(total, static_cast<Total>(in[i]));
    out[i] = static_cast<Element>(total);
  }
  return total;
}

// A tile of consecutive elements, in which each row or else each column continues a line.
struct ScanStep {
  Tile in;
  Tile out;
  TileSize size;
  bool lines_are_columns;
  bool is_first;
  void* totals;
};

template <class Operation, class Element>
void scan_tile(const ScanStep& step) {
  using Total = TotalOf<Element>;
  const auto [rows, columns] = step.size;
  auto* __restrict totals = static_cast<Total*>(step.totals);
  if (step.is_first) {
    std::fill_n(totals, step.lines_are_columns ? columns : rows,
                static_cast<Total>(Operation::kIdentity));
  }
  for (int64_t i = 0; i < rows; ++i) {
    const auto* __restrict in = reinterpret_cast<Element*>(step.in.data) + i * step.in.row_stride;
    auto* __restrict out = reinterpret_cast<Element*>(step.out.data) + i * step.out.row_stride;
    if (!step.lines_are_columns) {
      totals[i] = scan_row<Operation>(totals[i], in, out, columns);
      continue;
    }
    for (int64_t j = 0; j < columns; ++j) {
      totals[j] = Operation::combine(totals[j], static_cast<Total>(in[j]));
      out[j] = static_cast<Element>(totals[j]);
    }
  }
}

struct ScanLoop {
  ScalarType dtype;
  void (*run)(const ScanStep&);
};

template <class Operation>
ScanLoop loop_for(ScalarType dtype) {
  if (isComplexType(dtype)) return {kComplexDouble, scan_tile<Operation, Complex<double>>};
  if (dtype == kDouble) return {kDouble, scan_tile<Operation, double>};
  if constexpr (!std::is_same_v<Operation, LogSum>) {
    if (!isFloatingType(dtype)) return {kLong, scan_tile<Operation, int64_t>};
  }
  return {kFloat, scan_tile<Operation, float>};
}

// Lines are scanned in groups, a tile at a time. The operands are the input and the output.
class Scan {
 public:
  Scan(const Lines& lines, ScanLoop loop)
      : lines_(lines),
        loop_(loop),
        lines_are_columns_(lines.lie_side_by_side(1)),
        group_size_(choose_group_size()),
        groups_(lines.in_groups(group_size_)) {}

  void run() const {
    const int64_t grain = kGrain / group_size_ / lines_.along.size + 1;
    parallel_for(0, groups_.steps(), grain, [&](int64_t begin, int64_t end) {
      const Scratch<AnyElement> buffers(2 * kTileElements + kMaxLines);
      Odometer group(groups_, begin);
      for (int64_t i = begin; i < end; ++i, group.advance()) scan_group(group, buffers.data());
    });
  }

 private:
  int64_t choose_group_size() const {
    const int64_t least = lines_.lie_side_by_side(0) ? kTransposedLines : 1;
    const int64_t wanted =
        lines_are_columns_ ? kMaxLines : std::max(kTileElements / lines_.along.size, least);
    return std::min({wanted, kMaxLines, lines_.across().size});
  }

  Tile tile_of(size_t operand, const Odometer& group, int64_t position) const {
    Tile tile = lines_.tile(operand, group, position);
    if (lines_are_columns_) std::swap(tile.row_stride, tile.column_stride);
    return tile;
  }

  bool suits_loop(const Tile& tile) const {
    return tile.dtype == loop_.dtype && tile.column_stride == 1;
  }

  void scan_group(const Odometer& group, AnyElement* buffers) const {
    const int64_t count = lines_.lines_in(group, group_size_);
    const int64_t piece = kTileElements / group_size_;
    for (int64_t position = 0; position < lines_.along.size; position += piece) {
      const int64_t length = std::min(piece, lines_.along.size - position);
      const TileSize size = lines_are_columns_ ? TileSize{length, count} : TileSize{count, length};
      const Tile output = tile_of(1, group, position);
      ScanStep step{tile_of(0, group, position), output,        size,
                    lines_are_columns_,          position == 0, buffers + 2 * kTileElements};
      const auto stage_input = [&](AnyElement* buffer, ScalarType dtype) {
        const Tile staged = Tile::packed(buffer, dtype, size);
        copy_tile(std::exchange(step.in, staged), staged, size);
      };
      if (output.dtype != step.in.dtype && output.dtype != loop_.dtype) {
        stage_input(buffers + kTileElements, output.dtype);
      }
      if (!suits_loop(step.in)) stage_input(buffers, loop_.dtype);
      if (!suits_loop(output)) step.out = Tile::packed(buffers + kTileElements, loop_.dtype, size);
      loop_.run(step);
      if (!suits_loop(output)) copy_tile(step.out, output, size);
    }
  }

  const Lines& lines_;
  ScanLoop loop_;
  // Lines that lie side by side in the output advance together, in a loop that vectorises.
  bool lines_are_columns_;
  int64_t group_size_;
  LoopNest groups_;
};

template <class Operation>
void scan(const TensorBase& self, int64_t dim, const TensorBase& out) {
  if (out.numel() == 0) return;
  const Lines lines({&self, &out}, dim);
  Scan(lines, loop_for<Operation>(out.dtype())).run();
}

// The output already has the dtype that was asked for.
template <class Operation>
void scan_as(const TensorBase& self, int64_t dim, std::optional<ScalarType>,
             const TensorBase& out) {
  scan<Operation>(self, dim, out);
}

}  // namespace

void register_scan_kernels() {
  kernels::cumsum.set(kCPU, scan_as<Sum>);
  kernels::cumprod.set(kCPU, scan_as<Product>);
  kernels::logcumsumexp.set(kCPU, scan<LogSum>);
}

}  // namespace rush::cpu
