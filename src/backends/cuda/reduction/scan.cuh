#pragma once

// Running totals along lines. A block scans each line, or a single thread does if the lines are
// short or lie side by side. Where that would leave the device idle, lines are cut into segments,
// and a first launch finds the total of each.
//
// A scanner is passed by value, and has:
//   State, State identity(), State combine(earlier, later)
//   State read(offset, position)                 of an element of the input
//   write(state, offset, input_start, lines)     to an element of the result
//   kItems                                       how many elements a thread takes at once
//   kIsAssociative                               if false, a single thread takes each whole line

#include <algorithm>

#include "backends/cuda/device/block.cuh"
#include "backends/cuda/primitives/lines.h"
#include "backends/cuda/primitives/whole_numbers.h"
#include "backends/cuda/runtime/launch.h"
#include "backends/cuda/runtime/scratch.h"
#include "backends/cuda/runtime/stream.h"

namespace rush::cuda_backend {

template <class State>
struct ScanPass {
  bool by_blocks;
  int64_t segments;
  int64_t segment_length;
  /// One for each line of each segment.
  State* totals;
  bool only_finds_totals;
};

template <class Scanner>
__global__ void __launch_bounds__(kBlockThreads)
    scan_lines(const Lines lines, const Scanner scanner,
               const ScanPass<typename Scanner::State> pass) {
  using State = typename Scanner::State;
  constexpr int kItems = Scanner::kItems;
  const bool by_blocks = Scanner::kIsAssociative && pass.by_blocks;
  const int team = by_blocks ? static_cast<int>(blockDim.x) : 1;
  const int lane = by_blocks ? static_cast<int>(threadIdx.x) : 0;
  const int64_t task = by_blocks ? blockIdx.x : int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (task >= lines.count * pass.segments) return;
  const int64_t segment = task / lines.count;
  const int64_t line = task - segment * lines.count;
  const auto start = lines.starts(line);

  const auto combine = [&](State a, State b) { return scanner.combine(a, b); };
  State carried = scanner.identity();
  // Takes in the team's states, and gives the total of all that came before this thread's.
  const auto advance = [&](State own) {
    const BlockScan<State> scan = by_blocks ? block_scan(own, carried, combine)
                                            : BlockScan<State>{carried, combine(carried, own)};
    carried = scan.total;
    return scan.before;
  };

  if (Scanner::kIsAssociative && !pass.only_finds_totals) {
#pragma unroll 1
    for (int64_t first = 0; first < segment; first += team) {
      const int64_t earlier = first + lane;
      advance(earlier < segment ? pass.totals[earlier * lines.count + line] : scanner.identity());
    }
  }

  const int64_t end = std::min((segment + 1) * pass.segment_length, lines.length);
#pragma unroll 1
  for (int64_t tile = segment * pass.segment_length; tile < end; tile += team * kItems) {
    const int64_t first = tile + lane * kItems;
    State items[kItems];
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      items[i] = first + i < end
                     ? scanner.read(start[0] + (first + i) * lines.input_step, first + i)
                     : scanner.identity();
    }
#pragma unroll
    for (int i = 1; i < kItems; ++i) items[i] = combine(items[i - 1], items[i]);
    const State before = advance(items[kItems - 1]);
    if (pass.only_finds_totals) continue;
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      if (first + i >= end) break;
      scanner.write(combine(before, items[i]), start[1] + (first + i) * lines.result_step, start[0],
                    lines);
    }
  }
  if (pass.only_finds_totals && lane == 0) pass.totals[task] = carried;
}

template <class Scanner>
void run_scan(const Lines& lines, const Scanner& scanner) {
  using State = typename Scanner::State;
  constexpr int64_t kShortLine = 16;
  constexpr int64_t kEnoughSideBySide = 8;
  // A shorter segment saves less than its second launch costs.
  constexpr int64_t kLeastTiles = 8;
  // Each team combines the totals before its segment, in at most so many steps.
  constexpr int64_t kMostSteps = 64;

  const bool by_blocks = Scanner::kIsAssociative && lines.length > kShortLine &&
                         lines.side_by_side < kEnoughSideBySide;
  const int64_t wanted_threads = by_blocks ? lines.length / Scanner::kItems : lines.count;
  const int threads = std::max(power_of_two_for(wanted_threads, kBlockThreads), kWarpSize);
  const int team = by_blocks ? threads : 1;
  const int64_t tile = team * Scanner::kItems;
  const int64_t tiles = pieces_for(lines.length, tile);
  const int64_t busy = int64_t{device_limits().multiprocessors} * kMostBlockThreads;
  const int64_t most_segments =
      Scanner::kIsAssociative
          ? std::min({busy / (lines.count * team), tiles / kLeastTiles, kMostSteps * team})
          : 1;
  const int64_t length = pieces_for(tiles, std::max<int64_t>(most_segments, 1)) * tile;
  const int64_t segments = pieces_for(lines.length, length);

  const int64_t tasks = lines.count * segments;
  const Scratch totals(segments > 1 ? tasks * sizeof(State) : 0);
  const auto run = [&](bool only_finds_totals) {
    launch(scan_lines<Scanner>, {block_count(pieces_for(tasks * team, threads)), dim3(threads)},
           lines, scanner,
           ScanPass<State>{by_blocks, segments, length, totals.as<State>(), only_finds_totals});
  };
  if (segments > 1) run(true);
  run(false);
}

}  // namespace rush::cuda_backend
