// The operators that pick elements of each line by their rank, and give them with their indices.

#include <optional>

#include "backends/cuda/device/block.cuh"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/ordering/keys.cuh"
#include "backends/cuda/ordering/line_order.h"
#include "backends/cuda/primitives/staging.h"
#include "backends/cuda/primitives/whole_numbers.h"
#include "backends/cuda/runtime/launch.h"
#include "kernels/kthvalue.h"
#include "kernels/median.h"
#include "kernels/mode.h"
#include "kernels/nanmedian.h"
#include "kernels/sort.h"
#include "kernels/topk.h"

namespace rush::cuda_backend {
namespace {

struct Picks {
  Lines lines;
  Elements input;
  // A `LineOrder`.
  const int64_t* positions;
  int64_t ordered;
  void* values;
  int64_t* indices;
};

class SortedLine {
 public:
  __device__ SortedLine(const Picks& picks, int64_t line)
      : picks_(picks),
        start_(picks.lines.starts(line)),
        positions_(picks.positions + line * picks.ordered) {}

  __device__ int64_t key(int64_t rank) const { return key_at(picks_.input, offset_of(rank)); }

  // Makes the element of this rank the line's result number `place`.
  __device__ void pick(int64_t rank, int64_t place = 0) const {
    const int64_t target = start_[1] + place * picks_.lines.result_step;
    copy_element(picks_.input, offset_of(rank), picks_.values, target);
    picks_.indices[target] = positions_[rank];
  }

  // The first rank below `end` whose key passes `test`, as all later ones do, or else `end`.
  template <class Test>
  __device__ int64_t first_rank_where(int64_t end, Test test) const {
    return first_where(int64_t{0}, end, [&](int64_t rank) { return test(key(rank)); });
  }

 private:
  __device__ int64_t offset_of(int64_t rank) const {
    return start_[0] + positions_[rank] * picks_.lines.input_step;
  }

  const Picks& picks_;
  OffsetMap<2>::Offsets start_;
  const int64_t* positions_;
};

__global__ void pick_ranks(const __grid_constant__ Picks picks, int64_t first_rank, int64_t count) {
  for (const int64_t i : ThreadItems(picks.lines.count * count)) {
    const int64_t line = i / count;
    const int64_t place = i - line * count;
    SortedLine(picks, line).pick(first_rank + place, place);
  }
}

// The lower middle of the numbers, or the first NaN.
__global__ void pick_medians(const __grid_constant__ Picks picks, bool skips_nan) {
  for (const int64_t index : ThreadItems(picks.lines.count)) {
    const SortedLine line(picks, index);
    const int64_t numbers = line.first_rank_where(
        picks.ordered, [&](int64_t key) { return is_key_of_nan(key, picks.input.dtype); });
    line.pick(numbers < picks.ordered && !skips_nan ? numbers : (numbers - 1) / 2);
  }
}

struct Run {
  int64_t length;
  int64_t last_rank;
};

// Of values that are equally frequent, the smallest. NaNs differ from each other.
__global__ void pick_modes(const __grid_constant__ Picks picks) {
  const auto better = [](Run a, Run b) {
    return b.length > a.length || (b.length == a.length && b.last_rank < a.last_rank) ? b : a;
  };
  for (int64_t index = blockIdx.x; index < picks.lines.count; index += gridDim.x) {
    const SortedLine line(picks, index);
    Run best{1, 0};
    for (int64_t rank = threadIdx.x; rank < picks.ordered; rank += blockDim.x) {
      const int64_t own = line.key(rank);
      if (is_key_of_nan(own, picks.input.dtype)) break;
      if (rank + 1 < picks.ordered && line.key(rank + 1) == own) continue;
      const int64_t first = line.first_rank_where(rank, [own](int64_t key) { return key == own; });
      best = better(best, {rank - first + 1, rank});
    }
    best = block_reduce(best, better);
    if (threadIdx.x == 0) line.pick(best.last_rank);
  }
}

struct Ranking {
  int64_t dim;
  bool descending = false;
  // How many of each line's first ranks are needed. By default, all.
  std::optional<int64_t> wanted;
};

template <class Pick>
void pick_from_lines(const TensorBase& self, const Ranking& ranking, const TensorBase& values,
                     const TensorBase& indices, Pick pick) {
  if (values.numel() == 0) return;
  const Lines lines(self, values, ranking.dim);
  const LineOrder order = order_lines(lines, elements_of(self), ranking.descending,
                                      ranking.wanted.value_or(lines.length));
  pick(Picks{lines, elements_of(self), order.positions.as<int64_t>(), order.length,
             values.data_ptr(), indices.data_ptr<int64_t>()});
}

void launch_ranks(const Picks& picks, int64_t first_rank, int64_t count) {
  launch(pick_ranks, grid_stride_geometry(picks.lines.count * count), picks, first_rank, count);
}

void sort(const TensorBase& self, std::optional<bool> /*stable*/, int64_t dim, bool descending,
          const TensorBase& values, const TensorBase& indices) {
  pick_from_lines(self, {dim, descending}, values, indices,
                  [](const Picks& picks) { launch_ranks(picks, 0, picks.ordered); });
}

// The result is sorted even if it need not be. That of a 0-d tensor has an element whatever `k` is.
void topk(const TensorBase& self, int64_t k, int64_t dim, bool largest, bool /*sorted*/,
          const TensorBase& values, const TensorBase& indices) {
  if (self.dim() == 0) k = 1;
  pick_from_lines(self, {dim, largest, k}, values, indices,
                  [k](const Picks& picks) { launch_ranks(picks, 0, k); });
}

void kthvalue(const TensorBase& self, int64_t k, int64_t dim, bool /*keepdim*/,
              const TensorBase& values, const TensorBase& indices) {
  pick_from_lines(self, {dim, false, k}, values, indices,
                  [k](const Picks& picks) { launch_ranks(picks, k - 1, 1); });
}

template <bool kSkipsNan>
void median(const TensorBase& self, int64_t dim, bool /*keepdim*/, const TensorBase& values,
            const TensorBase& indices) {
  pick_from_lines(self, {dim}, values, indices, [](const Picks& picks) {
    launch(pick_medians, grid_stride_geometry(picks.lines.count, kWarpSize), picks, kSkipsNan);
  });
}

void mode(const TensorBase& self, int64_t dim, bool /*keepdim*/, const TensorBase& values,
          const TensorBase& indices) {
  pick_from_lines(self, {dim}, values, indices, [](const Picks& picks) {
    const int threads = std::max(power_of_two_for(picks.ordered, kBlockThreads), kWarpSize);
    launch(pick_modes, block_stride_geometry(picks.lines.count, threads), picks);
  });
}

}  // namespace

void register_pick_kernels() {
  kernels::sort_stable.set(kCUDA, sort);
  kernels::topk.set(kCUDA, topk);
  kernels::kthvalue.set(kCUDA, kthvalue);
  kernels::median_dim.set(kCUDA, median<false>);
  kernels::nanmedian_dim.set(kCUDA, median<true>);
  kernels::mode.set(kCUDA, mode);
}

}  // namespace rush::cuda_backend
