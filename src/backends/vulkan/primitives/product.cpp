#include "backends/vulkan/primitives/product.h"

#include <algorithm>

#include "backends/vulkan/primitives/folds.h"
#include "backends/vulkan/runtime/gpu.h"
#include "backends/vulkan/runtime/pieces.h"

namespace rush::vulkan_backend {
namespace {

constexpr int64_t kDeepestSlice = 8192;
constexpr int64_t kShallowestSlice = 128;

// Whether its columns, and not its rows, are consecutive.
bool runs_down(const View& matrix) {
  return matrix.layout() == StorageLayout::Buffer && matrix.stride(-2) == 1 &&
         matrix.stride(-1) != 1 && matrix.size(-2) > 1;
}

struct Slicing {
  Tile tile;
  int64_t depth;
};

// `result` has a dimension of slices before its last two.
void multiply_slices(const View& left, const View& right, const View& result, Slicing slicing,
                     const Epilogue& epilogue) {
  const Arithmetic arithmetic = arithmetic_of(left.dtype);
  const struct {
    Epilogue::Numbers numbers;
    int32_t slice_depth;
  } parameters{epilogue.numbers(arithmetic), to_int(slicing.depth)};
  const bool left_runs_down = runs_down(left) && slicing.tile.rows % 4 == 0;
  Dispatch("product", arithmetic)
      .reads(left, 2, left_runs_down ? 0 : 1)
      .reads(right, 2, runs_down(right) ? 0 : 1)
      .reads(epilogue.bias, 1, 0)
      .reads(epilogue.residual.expanded(result.selected(-3, 0).sizes), 2, 1)
      .writes(result, 3, 2)
      .chooses({static_cast<int32_t>(epilogue.activation), slicing.tile.rows, slicing.tile.quads,
                left_runs_down, runs_down(right)})
      .with(parameters)
      .run(result.size(-3) * slicing.tile.count_in(result.size(-2), result.size(-1)));
}

Term finished(Term sums, const Epilogue& epilogue) {
  const ScalarType dtype = sums.node().dtype;
  const auto number = [&](const Scalar& value) { return Term(value).to(dtype); };
  sums = sums * number(epilogue.scale);
  if (!epilogue.bias.is_absent()) sums = sums + epilogue.bias;
  if (!epilogue.residual.is_absent()) {
    sums = multiply_add(sums, epilogue.residual, number(epilogue.residual_scale));
  }
  return {kActivate + static_cast<int>(epilogue.activation),
          {sums, number(epilogue.alpha), number(epilogue.beta)}};
}

// If a matrix is too large for a binding.
bool multiplies_in_halves(const View& left, const View& right, const View& result,
                          const Epilogue& epilogue) {
  const std::optional<int64_t> of_left = dim_to_split(left);
  const std::optional<int64_t> of_right = dim_to_split(right);
  if (of_left == -1 || of_right == -2) {
    const auto partial = [&](const Piece& piece) {
      const View sums = View::temporary(result.sizes, dtype_of(arithmetic_of(left.dtype)));
      multiply(piece.of(left, -1), piece.of(right, -2), sums);
      return Term(sums);
    };
    const auto [first, second] = halves_of(left.size(-1));
    assign(result, finished(partial(first) + partial(second), epilogue));
    return true;
  }
  const std::optional<int64_t> dim = dim_to_split({left, right, result, epilogue.residual});
  if (!dim) return false;
  for (const Piece& piece : halves_of(result.size(*dim))) {
    Epilogue own = epilogue;
    own.bias = piece.of(own.bias, *dim);
    own.residual = piece.of(own.residual, *dim);
    multiply(dim == -1 ? left : piece.of(left, *dim), dim == -2 ? right : piece.of(right, *dim),
             piece.of(result, *dim), own);
  }
  return true;
}

}  // namespace

Tile Tile::of(int64_t batch, int64_t rows, int64_t columns, int64_t depth) {
  // For less work, a large tile takes longer to compile than it saves.
  constexpr double kSmallWork = 1 << 18;
  if (static_cast<double>(batch * rows * columns) * static_cast<double>(depth) < kSmallWork) {
    return {1, 1};
  }
  const Adapter& adapter = Gpu::current().adapter();
  // 64 sums and their factors fit a GPU's registers.
  Tile tile{8, 2};
  while (tile.rows > 1 && tile.rows >= 2 * rows) tile.rows /= 2;
  while (tile.quads > 1 && 4 * tile.quads >= 2 * columns) tile.quads /= 2;
  while (tile.rows * tile.quads > 4 &&
         batch * tile.count_in(rows, columns) < adapter.busy_invocations) {
    (tile.rows > 4 * tile.quads || tile.quads == 1 ? tile.rows : tile.quads) /= 2;
  }
  return tile;
}

int64_t Tile::count_in(int64_t all_rows, int64_t columns) const {
  return divided_up<int64_t>(all_rows, rows) * divided_up<int64_t>(columns, 4 * int64_t{quads});
}

void multiply(const View& left, const View& right, const View& result, const Epilogue& epilogue) {
  if (result.numel() == 0 || multiplies_in_halves(left, right, result, epilogue)) return;
  const int64_t rows = result.size(-2);
  const int64_t columns = result.size(-1);
  const int64_t batch = result.numel() / (rows * columns);
  const int64_t depth = left.size(-1);
  const Tile tile = Tile::of(batch, rows, columns, depth);
  const int64_t for_busy =
      Gpu::current().adapter().busy_invocations / (batch * tile.count_in(rows, columns));
  const int64_t slices =
      std::max(divided_up(depth, kDeepestSlice), std::min(for_busy, depth / kShallowestSlice));
  if (slices <= 1)
    return multiply_slices(left, right, result.inserted(-3), {tile, depth}, epilogue);

  const View parts =
      View::temporary(result.inserted(-3, slices).sizes, dtype_of(arithmetic_of(left.dtype)));
  multiply_slices(left, right, parts, {tile, rounded_up<int64_t>(divided_up(depth, slices), 4)},
                  {});
  assign(result, finished(reduced(parts, -3).selected(-3, 0), epilogue));
}

}  // namespace rush::vulkan_backend
