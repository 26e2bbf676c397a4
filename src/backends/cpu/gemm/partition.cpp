#include "backends/cpu/gemm/partition.h"

#include <algorithm>
#include <limits>

namespace rush::cpu {
namespace {

// Times are counted in multiply-adds, of which a core does some 50,000 in a microsecond.
constexpr double kLeastWorkPerThread = 1 << 17;
// Bringing an element of an operand into a core's cache. Much of the true cost hides behind sums.
constexpr double kFetchCost = 8;
constexpr int64_t kTasksPerThread = 32;
constexpr int64_t kMostPieces = 8;
constexpr double kLeastWorkPerPiece = 1 << 21;

// The time of one share of this size.
double cost_of(const Workload& work, int64_t rows, int64_t columns) {
  const auto elements = static_cast<double>(rows) * static_cast<double>(columns);
  const auto depth = static_cast<double>(work.depth);
  const double fetched = work.left_cost * static_cast<double>(rows) + static_cast<double>(columns);
  return (depth + kFetchCost) * elements + kFetchCost * depth * fetched;
}

int64_t largest_share(int64_t total, int64_t count, int64_t unit) {
  return std::min(total, divide_up(divide_up(total, unit), count) * unit);
}

int64_t pieces_per_share(const Workload& work, const Partition& partition) {
  if (work.piece_rows == 0 && work.piece_columns == 0) return 1;
  const int64_t rows = work.rows / partition.row_shares;
  const int64_t columns = work.columns / partition.column_shares;
  const int64_t possible =
      work.piece_rows > 0 ? rows / work.piece_rows : columns / work.piece_columns;
  const double worthwhile =
      std::min<double>(cost_of(work, rows, columns) / kLeastWorkPerPiece, kMostPieces);
  return std::max<int64_t>(std::min(possible, static_cast<int64_t>(worthwhile)), 1);
}

// Pieces of one share have consecutive numbers, so they start out on one thread.
Share piece_at(const Workload& work, const Partition& partition, int64_t pieces, int64_t number) {
  const int64_t index = number / pieces;
  const int64_t row = index / partition.column_shares % partition.row_shares;
  const int64_t column = index % partition.column_shares;
  Share share{index / partition.shares(),
              share_of(work.rows, partition.row_shares, row, work.row_unit),
              share_of(work.columns, partition.column_shares, column, work.column_unit)};
  const bool cuts_rows = work.piece_rows > 0;
  Interval& whole = cuts_rows ? share.rows : share.columns;
  const Interval piece =
      share_of(whole.count, pieces, number % pieces, cuts_rows ? work.row_unit : work.column_unit);
  whole = {whole.first + piece.first, piece.count};
  return share;
}

}  // namespace

Interval share_of(int64_t total, int64_t count, int64_t index, int64_t unit) {
  if (count == 1) return {0, total};
  const int64_t units = divide_up(total, unit);
  const int64_t first = units * index / count * unit;
  return {first, std::min(total, units * (index + 1) / count * unit) - first};
}

Partition choose_partition(const Workload& work, int64_t available_threads) {
  const double total = static_cast<double>(work.batch) * cost_of(work, work.rows, work.columns);
  const auto threads = static_cast<int64_t>(
      std::clamp(total / kLeastWorkPerThread, 1.0, static_cast<double>(available_threads)));
  Partition best{.threads = threads};
  if (threads == 1) return best;

  const int64_t most_rows = std::min(threads, divide_up(work.rows, work.row_unit));
  const int64_t most_columns = divide_up(work.columns, work.column_unit);
  double least_cost = std::numeric_limits<double>::infinity();
  for (int64_t row_shares = 1; row_shares <= most_rows; ++row_shares) {
    const int64_t rows = largest_share(work.rows, row_shares, work.row_unit);
    const int64_t limit = std::min(most_columns, threads / row_shares);
    for (int64_t column_shares = 1; column_shares <= limit; ++column_shares) {
      const int64_t columns = largest_share(work.columns, column_shares, work.column_unit);
      const int64_t rounds = divide_up(work.batch * row_shares * column_shares, threads);
      const double cost = static_cast<double>(rounds) * cost_of(work, rows, columns);
      if (cost < least_cost) {
        least_cost = cost;
        best = {threads, row_shares, column_shares};
      }
    }
  }
  return best;
}

void for_each_share(const Workload& work, FunctionRef<void(const Share&)> body) {
  if (work.batch == 0 || work.rows == 0 || work.columns == 0) return;
  const Partition partition = choose_partition(work, get_num_threads());
  if (partition.threads == 1) {
    for (int64_t item = 0; item < work.batch; ++item)
      body({item, {0, work.rows}, {0, work.columns}});
    return;
  }
  // Small items go in groups, so that handing them out costs little.
  const int64_t pieces = pieces_per_share(work, partition);
  const int64_t count = work.batch * partition.shares() * pieces;
  const int64_t tasks = std::min(count, kTasksPerThread * partition.threads);
  parallel_tasks(tasks, [&](int64_t task) {
    const Interval group = share_of(count, tasks, task);
    for (int64_t number = group.first; number < group.end(); ++number) {
      const Share share = piece_at(work, partition, pieces, number);
      if (share.rows.count > 0 && share.columns.count > 0) body(share);
    }
  });
}

}  // namespace rush::cpu
