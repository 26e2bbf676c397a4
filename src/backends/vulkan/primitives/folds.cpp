#include "backends/vulkan/primitives/folds.h"

#include <algorithm>

#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/runtime/gpu.h"
#include "backends/vulkan/runtime/pieces.h"

namespace rush::vulkan_backend {
namespace {

// Longer sums lose precision, and shorter ones are not worth an invocation.
constexpr int64_t kLongestShare = 256;
constexpr int64_t kShortestShare = 16;

// The kept dimensions, and then two that hold all the reduced ones.
View lines_of(const View& input, DimSet dims) {
  std::vector<int64_t> inner;
  View lines = input;
  for (int64_t dim = input.rank() - 1; dim >= 0; --dim) {
    if (!dims.contains(dim)) continue;
    inner.push_back(dim);
    lines = lines.selected(dim, 0);
  }
  const int64_t kept = lines.rank();
  std::ranges::stable_sort(inner, std::greater(), [&](int64_t dim) { return input.stride(dim); });
  for (const int64_t dim : inner) {
    lines.sizes.push_back(input.size(dim));
    lines.strides.push_back(input.stride(dim));
  }
  for (int64_t middle = kept; middle < lines.rank(); ++middle) {
    const std::optional<View> rows = lines.merged(middle, lines.rank());
    if (const auto both = rows ? rows->merged(kept, middle) : std::nullopt) return *both;
  }
  return flattened(lines, kept, lines.rank()).inserted(kept);
}

View without(DimSet dims, const View& input, View totals) {
  if (totals.rank() != input.rank()) return totals;
  for (int64_t dim = input.rank() - 1; dim >= 0; --dim) {
    if (dims.contains(dim)) totals = totals.selected(dim, 0);
  }
  return totals;
}

// Like `lines`, with `count` elements in place of its last `own` dimensions.
View room_for_parts(const View& lines, int64_t own, int64_t count, ScalarType dtype) {
  DimVector sizes = IntArrayRef(lines.sizes).slice(0, lines.rank() - own);
  sizes.push_back(count);
  return View::temporary(sizes, dtype);
}

void reduce_lines(const View& lines, const View& origins, const View& totals,
                  const Reduction& reduction);

// A total for each of a few parts of each line, and perhaps where its extreme lies.
struct Parts {
  Parts(const View& lines, int64_t count, Arithmetic arithmetic, const Reduction& reduction)
      : totals(room_for_parts(lines, 2, count, dtype_of(arithmetic))) {
    if (!reduction.positions.is_absent()) positions = room_for_parts(lines, 2, count, kInt);
  }

  void join(const View& all, const Reduction& reduction) const {
    reduce_lines(
        totals.inserted(-2), positions.inserted(-2), all,
        {.fold = reduction.fold, .divisor = reduction.divisor, .positions = reduction.positions});
  }

  View totals;
  View positions;
};

// For lines that are too long for a binding. Those that have positions lie along one dimension.
void reduce_halves(const View& lines, int64_t dim, const Parts& parts, Reduction reduction) {
  reduction.divisor = 1;
  for (int64_t half = 0; half < 2; ++half) {
    const Piece piece = halves_of(lines.size(dim))[half];
    const View positions = reduction.positions = parts.positions.selected(-1, half);
    reduce_lines(piece.of(lines, dim), {}, parts.totals.selected(-1, half), reduction);
    if (!positions.is_absent()) assign(positions, Term(positions) + piece.first);
  }
}

void reduce_lines(const View& lines, const View& origins, const View& totals,
                  const Reduction& reduction) {
  const Arithmetic arithmetic = wider(arithmetic_of(lines.dtype), arithmetic_of(totals.dtype));
  if (const std::optional<int64_t> dim = dim_to_split(lines);
      dim && *dim >= -2 && origins.is_absent()) {
    const Parts halves(lines, 2, arithmetic, reduction);
    reduce_halves(lines, *dim, halves, reduction);
    return halves.join(totals, reduction);
  }
  const int64_t length = to_int(lines.size(-1) * lines.size(-2));
  const int64_t count = totals.numel();
  const bool is_dense = lines.stride(-1) == 1 || length > kLongestShare;
  const int32_t team = is_dense ? team_size(count, length) : 1;
  const int64_t for_busy = std::min(Gpu::current().adapter().busy_invocations / (count * team),
                                    length / (team * kShortestShare));
  const int64_t teams = std::max<int64_t>({1, divided_up(length, team * kLongestShare), for_busy});

  const auto run = [&](const View& own_totals, const View& positions, double divisor) {
    Dispatch("reduce", arithmetic)
        .reads(lines, 2)
        .reads(origins, 2)
        .reads(reduction.centre)
        .writes(positions, 1)
        .writes(own_totals, 1)
        .chooses({team, reduction.fold, reduction.squares})
        .with(NumberBits(divisor, arithmetic))
        .run(team * teams);
  };
  if (teams == 1)
    return run(totals.inserted(-1), reduction.positions.inserted(-1), reduction.divisor);
  const Parts parts(lines, teams, arithmetic, reduction);
  run(parts.totals, parts.positions, 1);
  parts.join(totals, reduction);
}

struct Running {
  View values;
  View positions;
};

void scan_lines(int fold, const Running& input, const Running& result) {
  const Arithmetic arithmetic =
      wider(arithmetic_of(input.values.dtype), arithmetic_of(result.values.dtype));
  const int64_t chunks = divided_up(input.values.size(-1), kLongestShare);
  const auto run = [&](const Running& carries, const Running& totals, bool only_last) {
    Dispatch("scan", arithmetic)
        .reads(input.values, 1)
        .reads(input.positions, 1)
        .reads(carries.values, 1)
        .reads(carries.positions, 1)
        .writes(totals.positions, 1)
        .writes(totals.values, 1)
        .chooses({fold, only_last})
        .with(static_cast<int32_t>(kLongestShare))
        .run(chunks);
  };
  if (chunks <= 1) return run({}, result, /*only_last=*/false);
  const auto room = [&] {
    return Running{
        room_for_parts(input.values, 1, chunks, dtype_of(arithmetic)),
        result.positions.is_absent() ? View() : room_for_parts(input.values, 1, chunks, kInt)};
  };
  const Running totals = room();
  const Running carries = room();
  run({}, totals, /*only_last=*/true);
  scan_lines(fold, totals, carries);
  run(carries, result, /*only_last=*/false);
}

}  // namespace

void reduce(const View& input, DimSet dims, const View& totals, const Reduction& reduction) {
  if (totals.numel() == 0) return;
  Reduction of_lines = reduction;
  of_lines.centre = without(dims, input, reduction.centre);
  of_lines.positions = without(dims, input, reduction.positions);
  const auto reduce_part = [&](const View& part, const View& its_totals) {
    reduce_lines(lines_of(part, dims), {}, without(dims, part, its_totals), of_lines);
  };
  for_each_part(reduce_part, input, totals);
}

View reduced(const View& input, int64_t dim, const Reduction& reduction) {
  const View totals =
      View::temporary(input.narrowed(dim, 0, 1).sizes, dtype_of(arithmetic_of(input.dtype)));
  reduce(input, DimSet::exactly(dim, input.rank()), totals, reduction);
  return totals;
}

void scan(int fold, const View& lines, const View& totals, const View& positions) {
  const auto scan_part = [&](const View& part, const View& its_totals) {
    scan_lines(fold, {part}, {its_totals, positions});
  };
  for_each_part(scan_part, lines, totals);
}

View running_sums(const View& lines) {
  const View sums = View::temporary(lines.sizes, dtype_of(arithmetic_of(lines.dtype)));
  scan(kSum, lines, sums);
  return sums;
}

}  // namespace rush::vulkan_backend
