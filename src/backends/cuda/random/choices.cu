// Draws of categories, and permutations.

#include <algorithm>
#include <bit>
#include <cfloat>

#include "backends/cuda/copy/copy.h"
#include "backends/cuda/device/block.cuh"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/device/memory.cuh"
#include "backends/cuda/device/ordered_bits.cuh"
#include "backends/cuda/device/philox.cuh"
#include "backends/cuda/primitives/pair_buffers.h"
#include "backends/cuda/runtime/faults.cuh"
#include "backends/cuda/runtime/launch.h"
#include "kernels/multinomial.h"
#include "kernels/randperm.h"

namespace rush::cuda_backend {
namespace {

// Each element has a subsequence, and takes one draw from it.
constexpr uint64_t kWordsPerDraw = 4;

int bits_for(int64_t count) {
  return static_cast<int>(std::bit_width(static_cast<uint64_t>(count)));
}

struct Weights {
  const void* data;
  ScalarType dtype;
  int64_t rows;
  int64_t categories;
  int64_t row_stride;
  int64_t category_stride;
  FaultSink bad_weight;
  FaultSink all_zero;

  // A bad one is reported, and taken as 0.
  __device__ double at(int64_t row, int64_t category) const {
    const int64_t offset = row * row_stride + category * category_stride;
    const double weight = dtype == kDouble ? static_cast<const double*>(data)[offset]
                                           : load_as_float(data, dtype, offset);
    if (weight >= 0 && weight <= DBL_MAX) return weight;
    report_fault(bad_weight, category, row);
    return 0;
  }
};

// Without replacement, the categories race, each with an exponential time whose rate is its weight.
// A key has the row in its top `row_bits`, and then the logarithm of the time.
struct Race {
  Weights weights;
  int row_bits;

  __device__ uint64_t never() const { return UINT64_MAX >> row_bits; }
  __device__ void check_winner(uint64_t key) const {
    if ((key & never()) == never()) report_fault(weights.all_zero);
  }
};

__global__ void run_race(Race race, PhiloxState state, uint64_t* keys, int64_t* categories) {
  const Weights& weights = race.weights;
  for (const int64_t item : ThreadItems(weights.rows * weights.categories)) {
    const int64_t row = item / weights.categories;
    const int64_t category = item - row * weights.categories;
    const double weight = weights.at(row, category);
    uint64_t time = race.never();
    if (weight > 0) {
      time = ordered_bits(log(-log(Draws(state, item).fraction())) - log(weight)) >> race.row_bits;
    }
    keys[item] = row > 0 ? static_cast<uint64_t>(row) << (64 - race.row_bits) | time : time;
    if (categories != nullptr) categories[item] = category;
  }
}

struct Runner {
  uint64_t key;
  int64_t category;
};

__device__ Runner faster(Runner a, Runner b) {
  return b.key < a.key || (b.key == a.key && b.category < a.category) ? b : a;
}

// A block for each row.
__global__ void __launch_bounds__(kMostBlockThreads)
    pick_winners(Race race, const uint64_t* keys, int64_t* samples) {
  const int64_t categories = race.weights.categories;
  for (int64_t row = blockIdx.x; row < race.weights.rows; row += gridDim.x) {
    Runner best{UINT64_MAX, 0};
#pragma unroll 4
    for (int64_t i = threadIdx.x; i < categories; i += blockDim.x) {
      best = faster(best, {keys[row * categories + i], i});
    }
    best = block_reduce(best, [](Runner a, Runner b) { return faster(a, b); });
    if (threadIdx.x != 0) continue;
    race.check_winner(best.key);
    samples[row] = best.category;
  }
}

__global__ void pick_leaders(Race race, const uint64_t* keys, const int64_t* categories,
                             int64_t count, int64_t* samples) {
  for (const int64_t item : ThreadItems(race.weights.rows * count)) {
    const int64_t place = item % count;
    const int64_t first = item / count * race.weights.categories;
    if (place == 0) race.check_winner(keys[first]);
    samples[item] = categories[first + place];
  }
}

Geometry block_for_each_row(const Weights& weights) {
  constexpr int64_t kCategoriesPerThread = 8;
  const auto threads =
      std::bit_ceil(static_cast<uint64_t>(weights.categories / kCategoriesPerThread));
  return block_stride_geometry(weights.rows,
                               std::clamp(static_cast<int>(threads), kWarpSize, kMostBlockThreads));
}

void sample_without_replacement(const Weights& weights, int64_t count, PhiloxState state,
                                int64_t* samples) {
  const Race race{weights, bits_for(weights.rows - 1)};
  const int64_t runners = weights.rows * weights.categories;
  if (count == 1) {
    const Scratch keys(runners * sizeof(uint64_t));
    launch(run_race, grid_stride_geometry(runners), race, state, keys.as<uint64_t>(),
           static_cast<int64_t*>(nullptr));
    return launch(pick_winners, block_for_each_row(weights), race, keys.as<uint64_t>(), samples);
  }
  const PairBuffers pairs(runners);
  launch(run_race, grid_stride_geometry(runners), race, state, pairs.keys(), pairs.values());
  pairs.sort();
  launch(pick_leaders, grid_stride_geometry(weights.rows * count), race, pairs.sorted_keys(),
         pairs.sorted_values(), count, samples);
}

// A block for each row. The sums are in fixed point, with the largest weight at `one`: rounded sums
// in a parallel order could give a weight of 0 a share.
__global__ void __launch_bounds__(kMostBlockThreads)
    accumulate_weights(Weights weights, double one, uint64_t* sums) {
  for (int64_t row = blockIdx.x; row < weights.rows; row += gridDim.x) {
    double largest = 0;
    for (int64_t i = threadIdx.x; i < weights.categories; i += blockDim.x) {
      largest = fmax(largest, weights.at(row, i));
    }
    largest = block_reduce(largest, [](double a, double b) { return fmax(a, b); });
    if (largest == 0 && threadIdx.x == 0) report_fault(weights.all_zero);
    uint64_t total = 0;
    for (int64_t first = 0; first < weights.categories; first += blockDim.x) {
      const int64_t i = first + threadIdx.x;
      const bool counts = i < weights.categories && largest > 0;
      const auto share = static_cast<uint64_t>(counts ? weights.at(row, i) / largest * one : 0);
      const BlockScan<uint64_t> scan = block_scan(share, total, Plus());
      if (i < weights.categories) sums[row * weights.categories + i] = scan.before + share;
      total = scan.total;
    }
  }
}

__global__ void draw_from_sums(const uint64_t* sums, int64_t rows, int64_t categories,
                               int64_t count, PhiloxState state, int64_t* samples) {
  for (const int64_t item : ThreadItems(rows * count)) {
    const uint64_t* const row = sums + item / count * categories;
    const auto point =
        static_cast<uint64_t>(__uint128_t{Draws(state, item).bits64()} * row[categories - 1] >> 64);
    samples[item] =
        first_where<int64_t>(0, categories - 1, [&](int64_t i) { return row[i] > point; });
  }
}

void sample_with_replacement(const Weights& weights, int64_t count, PhiloxState state,
                             int64_t* samples) {
  const Scratch sums(weights.rows * weights.categories * sizeof(uint64_t));
  const auto one = static_cast<double>(uint64_t{1} << (64 - bits_for(weights.categories)));
  launch(accumulate_weights, block_for_each_row(weights), weights, one, sums.as<uint64_t>());
  launch(draw_from_sums, grid_stride_geometry(weights.rows * count), sums.as<uint64_t>(),
         weights.rows, weights.categories, count, state, samples);
}

void multinomial(const TensorBase& self, int64_t num_samples, bool replacement,
                 std::optional<Generator> generator, const TensorBase& out) {
  if (out.numel() == 0) return;
  const Weights weights{
      .data = self.data_ptr(),
      .dtype = self.dtype(),
      .rows = out.numel() / num_samples,
      .categories = self.size(-1),
      .row_stride = self.stride(0),
      .category_stride = self.stride(-1),
      .bad_weight =
          fault_sink(FaultKind::Error,
                     "a weight must be finite and not negative, but weight {} of row {} is not"),
      .all_zero = fault_sink(FaultKind::Error, "the weights of a distribution cannot all be 0")};
  const auto draw =
      replacement && num_samples > 1 ? sample_with_replacement : sample_without_replacement;
  draw(weights, num_samples, reserve_philox(generator, kWordsPerDraw), out.data_ptr<int64_t>());
}

__global__ void draw_keys(int64_t count, PhiloxState state, uint64_t* keys, int64_t* positions) {
  for (const int64_t i : ThreadItems(count)) {
    keys[i] = Draws(state, i).bits64();
    positions[i] = i;
  }
}

// Equal keys keep their order. Up to a million elements, fewer than one permutation in 2^24 has
// any.
void randperm(int64_t n, std::optional<Generator> generator, TensorOptions, const TensorBase& out) {
  if (n == 0) return;
  const PairBuffers pairs(n);
  launch(draw_keys, grid_stride_geometry(n), n, reserve_philox(generator, kWordsPerDraw),
         pairs.keys(), pairs.values());
  pairs.sort(std::min(2 * bits_for(n) + 24, 64));
  copy_elements({pairs.sorted_values(), kLong, out.sizes(), {1}}, out);
}

}  // namespace

void register_choice_kernels() {
  kernels::multinomial.set(kCUDA, multinomial);
  kernels::randperm_generator.set(kCUDA, randperm);
}

}  // namespace rush::cuda_backend
