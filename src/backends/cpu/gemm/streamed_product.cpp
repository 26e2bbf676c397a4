#include "backends/cpu/gemm/streamed_product.h"

#include <algorithm>

#include "backends/cpu/extensions.h"
#include "backends/cpu/gemm/micro_kernels.h"
#include "backends/cpu/scratch.h"
#include "core/thread_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/gemm/streamed_product.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/gemm/tile_shape-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;

constexpr int kLanes = hn::MaxLanes(Floats());
constexpr int kPanelWidth = kTileShape.vectors * kLanes;
constexpr int kLineFloats = kCacheLineBytes / sizeof(float);
// Most CPUs fetch only so far ahead of one stream, and stop at each page. Such a core draws some
// 15% more from memory by reading in four places at once. In one pass, the streams take turns at
// rows.
constexpr int kStreams = 4;
constexpr int kLookaheadFloats = 128;

// sums = left x weights, in rows as wide as a panel.
template <int kRows, int kVectors, bool kIsOnePass = false>
HWY_FLATTEN void stream_vectors(const Matrix<const float>& left, const Matrix<const float>& weights,
                                float* sums) {
  const Floats d;
  // A single row has too few sums to hide their latency, so each stream gets its own.
  constexpr int kChains = kRows == 1 ? kStreams : kRows;
  hn::Vec<Floats> chains[kChains][kVectors];
#pragma GCC unroll 16
  for (int i = 0; i < kChains * kVectors; ++i) chains[i / kVectors][i % kVectors] = hn::Zero(d);

  const auto add_step = [&](int64_t step, int stream, int64_t lookahead) HWY_ATTR {
    const float* const line = weights.data + step * weights.row_stride;
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      if (!kIsOnePass && v * kLanes % kLineFloats == 0)
        __builtin_prefetch(line + v * kLanes + lookahead);
      const auto factor = hn::LoadU(d, line + v * kLanes);
#pragma GCC unroll 4
      for (int row = 0; row < kRows; ++row) {
        auto& chain = chains[kRows == 1 ? stream : row][v];
        chain = hn::MulAdd(hn::Set(d, left.data[row * left.row_stride + step]), factor, chain);
      }
    }
  };
  const int64_t length = weights.rows / kStreams;
  // Near its end a stream looks ahead into the weights that follow these, where it will go on.
  const int64_t to_next = (weights.rows - length) * weights.row_stride;
#pragma GCC unroll 1
  for (int64_t step = 0; step < length; ++step) {
    const bool is_ending = (length - step) * weights.row_stride <= kLookaheadFloats;
    const int64_t lookahead = kLookaheadFloats + (is_ending ? to_next : 0);
#pragma GCC unroll 4
    for (int stream = 0; stream < kStreams; ++stream) {
      add_step(kIsOnePass ? step * kStreams + stream : stream * length + step, stream, lookahead);
    }
  }
#pragma GCC unroll 1
  for (int64_t step = kStreams * length; step < weights.rows; ++step) add_step(step, 0, 0);

#pragma GCC unroll 16
  for (int i = 0; i < kRows * kVectors; ++i) {
    const int row = i / kVectors, v = i % kVectors;
    auto sum = chains[row][v];
    if constexpr (kRows == 1) {
      sum = hn::Add(hn::Add(sum, chains[1][v]), hn::Add(chains[2][v], chains[3][v]));
    }
    hn::Store(sum, d, sums + row * kPanelWidth + v * kLanes);
  }
}

template <int kRows>
void stream_rows(const Matrix<const float>& left, const Matrix<const float>& weights, float* sums) {
  if (weights.columns == kPanelWidth) {
    if (prefers_one_stream())
      return stream_vectors<kRows, kTileShape.vectors, true>(left, weights, sums);
    return stream_vectors<kRows, kTileShape.vectors>(left, weights, sums);
  }
  for (int64_t column = 0; column < weights.columns; column += kLanes) {
    stream_vectors<kRows, 1>(left, weights.block({0, weights.rows}, {column, kLanes}),
                             sums + column);
  }
}

}  // namespace

// `weights` are some rows of a panel, in whole vectors.
void stream_panel(const Matrix<const float>& left, const Matrix<const float>& weights,
                  float* sums) {
  constexpr decltype(&stream_panel) kByRows[] = {stream_rows<1>, stream_rows<2>, stream_rows<3>,
                                                 stream_rows<4>};
  kByRows[left.rows - 1](left, weights, sums);
}

}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {
namespace {

constexpr int64_t kMostRows = 4;
// Shallower products are bound by their results, not by their weights.
constexpr int64_t kLeastDepth = 32;
// Reading this many weights takes several times as long as handing them to another thread.
constexpr int64_t kLeastWeightsPerThread = 1 << 14;
// Larger shares are cut into tasks, so that a faster core can take over from a slower one.
constexpr int64_t kLeastWeightsPerTask = 1 << 16;
constexpr int64_t kMostTasksPerThread = 16;

// The sums over half of a panel's depth. Every panel is summed as two halves, so that two threads
// can share one: with nine panels, one of them would otherwise wait for a fifth of the time.
struct alignas(kCacheLineBytes) HalfSums {
  float at[kMostRows * kMaxPanelBytes / sizeof(float)];
};
using PanelSums = HalfSums[2];

class StreamedProduct {
 public:
  explicit StreamedProduct(const Gemm<float>& gemm)
      : gemm_(gemm), left_(gemm.left.first), kernels_(micro_kernels<float>()) {}

  int64_t halves() const { return 2 * divide_up(gemm_.out.first.columns, kernels_.panel_width); }

  void sum(int64_t half, PanelSums& sums) const {
    static const auto stream_panel = RUSH_FOR_THIS_CPU(stream_panel);
    const Interval columns = columns_of(half / 2);
    const int64_t depth = left_.columns;
    const int64_t width = round_up(columns.count, kernels_.lanes);
    const Matrix<const float> panel{gemm_.right.first.data + columns.first * depth, depth, width,
                                    width};
    const Interval steps =
        half % 2 == 0 ? Interval{0, depth / 2} : Interval{depth / 2, depth - depth / 2};
    stream_panel(left_.block({0, left_.rows}, steps), panel.block(steps, {0, width}),
                 sums[half % 2].at);
  }

  void finish(int64_t panel, PanelSums& sums) const {
    const Interval columns = columns_of(panel);
    const int64_t width = round_up(columns.count, kernels_.lanes);
    const Matrix<const float>& addend = gemm_.addend.first;
    MicroTile<float> tile{.column = columns.first, .finish = gemm_.finish, .sums = sums[0].at};
    for (int64_t row = 0; row < left_.rows; ++row) {
      const int64_t first = row * kernels_.panel_width;
      for (int64_t i = first; i < first + width; ++i) sums[0].at[i] += sums[1].at[i];
      tile.out[row] = gemm_.out.first.at(row, 0);
      tile.addend[row] = addend.data != nullptr ? addend.at(row, 0) : nullptr;
    }
    kernels_.finish_tile(tile, left_.rows, columns.count);
  }

  void run_panels(int64_t first, int64_t end) const {
    PanelSums sums;
    for (int64_t panel = first; panel < end; ++panel) {
      sum(2 * panel, sums);
      sum(2 * panel + 1, sums);
      finish(panel, sums);
    }
  }

 private:
  Interval columns_of(int64_t panel) const {
    const int64_t first = panel * kernels_.panel_width;
    return {first, std::min(kernels_.panel_width, gemm_.out.first.columns - first)};
  }

  const Gemm<float>& gemm_;
  const Matrix<const float>& left_;
  const MicroKernels<float>& kernels_;
};

}  // namespace

bool can_stream(const Gemm<float>& gemm) {
  const Matrix<const float>& left = gemm.left.first;
  return gemm.right_is_packed && gemm.count == 1 && left.rows >= 1 && left.rows <= kMostRows &&
         left.columns >= kLeastDepth && left.has_contiguous_rows() &&
         gemm.addend.first.has_contiguous_rows();
}

void run_streamed(const Gemm<float>& gemm) {
  const StreamedProduct product(gemm);
  const int64_t halves = product.halves();
  const int64_t weights = gemm.left.first.columns * gemm.out.first.columns;
  const int64_t threads =
      std::min<int64_t>({get_num_threads(), weights / kLeastWeightsPerThread, halves});
  if (threads <= 1) return product.run_panels(0, halves / 2);

  const int64_t most_tasks = std::min(weights / kLeastWeightsPerTask, halves / 4);
  const int64_t tasks = threads * std::clamp<int64_t>(most_tasks / threads, 1, kMostTasksPerThread);
  // Only the threads' shares need be equal. Within one, tasks start at whole panels.
  const auto start_of = [&](int64_t task) {
    const int64_t half = halves * task / tasks;
    return task % (tasks / threads) == 0 ? half : half / 2 * 2;
  };
  // By task: for the panel that it shares with the one before.
  const Scratch<PanelSums> shared(tasks);
  parallel_tasks(tasks, [&](int64_t task) {
    const int64_t first = start_of(task);
    const int64_t end = start_of(task + 1);
    if (first % 2 != 0) product.sum(first, shared[task]);
    product.run_panels((first + 1) / 2, end / 2);
    if (end % 2 != 0) product.sum(end - 1, shared[task + 1]);
  });
  for (int64_t task = 0; task < tasks; task += tasks / threads) {
    if (start_of(task) % 2 != 0) product.finish(start_of(task) / 2, shared[task]);
  }
}

}  // namespace rush::cpu
#endif
