// A short line is sorted in shared memory. Of a long one, a few best elements are found by sorting
// chunks, and then the chunks' best. Anything else goes to the radix sort.

#include "backends/cuda/ordering/line_order.h"

#include <algorithm>
#include <bit>

#include "backends/cuda/device/dynamic_shared.cuh"
#include "backends/cuda/device/items.cuh"
#include "backends/cuda/ordering/keys.cuh"
#include "backends/cuda/primitives/scan_and_sort.h"
#include "backends/cuda/primitives/whole_numbers.h"
#include "backends/cuda/runtime/launch.h"

namespace rush::cuda_backend {
namespace {

// 32 KB of entries.
constexpr int kMostChunkLength = 2048;
constexpr int kMostSortThreads = 512;
// Each round then leaves at most a quarter.
constexpr int kMostKeptOfChunk = kMostChunkLength / 4;
// The position of an entry that only fills a chunk. It sorts last.
constexpr int64_t kNowhere = INT64_MAX;

struct LineKeys {
  Lines lines;
  Elements input;
  bool descending;

  __device__ int64_t at(int64_t line, int64_t position) const {
    const int64_t key = key_at(input, lines.starts(line)[0] + position * lines.input_step);
    return descending ? ~key : key;
  }
};

struct alignas(16) Entry {
  int64_t key;
  int64_t position;

  __device__ bool precedes(const Entry& other) const {
    return key < other.key || (key == other.key && position < other.position);
  }
};

struct Round {
  // `length` positions for each line, or null for all of them.
  const int64_t* candidates;
  int64_t length;
  // Powers of two. A block takes several short chunks.
  int chunk_length;
  int block_entries;
  int64_t chunks_per_line;
  // The first `kept` positions of each chunk.
  int64_t* best;
  int kept;
};

// Batcher's bitonic network, on each run of `run_length` entries.
__device__ void sort_runs(Entry* entries, int count, int run_length) {
  for (int size = 2; size <= run_length; size *= 2) {
    for (int distance = size / 2; distance > 0; distance /= 2) {
#pragma unroll 1
      for (int pair = threadIdx.x; pair < count / 2; pair += blockDim.x) {
        const int low = 2 * pair - (pair & (distance - 1));
        const Entry a = entries[low];
        const Entry b = entries[low + distance];
        const bool ascends = size == run_length || (low & size) == 0;
        if (b.precedes(a) == ascends) {
          entries[low] = b;
          entries[low + distance] = a;
        }
      }
      __syncthreads();
    }
  }
}

__global__ void __launch_bounds__(kMostSortThreads)
    sort_chunks(const LineKeys keys, const Round round) {
  Entry* const entries = dynamic_shared<Entry>();
  const int64_t first_chunk = int64_t{blockIdx.x} * (round.block_entries / round.chunk_length);
  const int64_t chunks = keys.lines.count * round.chunks_per_line;
#pragma unroll 1
  for (int i = threadIdx.x; i < round.block_entries; i += blockDim.x) {
    const int64_t chunk = first_chunk + i / round.chunk_length;
    const int64_t line = chunk / round.chunks_per_line;
    const int64_t place =
        (chunk - line * round.chunks_per_line) * round.chunk_length + i % round.chunk_length;
    int64_t position = kNowhere;
    if (chunk < chunks && place < round.length) {
      position =
          round.candidates != nullptr ? round.candidates[line * round.length + place] : place;
    }
    entries[i] = {position != kNowhere ? keys.at(line, position) : INT64_MAX, position};
  }
  __syncthreads();
  sort_runs(entries, round.block_entries, round.chunk_length);
#pragma unroll 1
  for (int i = threadIdx.x; i < round.block_entries; i += blockDim.x) {
    const int64_t chunk = first_chunk + i / round.chunk_length;
    const int rank = i % round.chunk_length;
    if (chunk < chunks && rank < round.kept) {
      round.best[chunk * round.kept + rank] = entries[i].position;
    }
  }
}

LineOrder order_by_chunks(const LineKeys& keys, int kept) {
  LineOrder order{Scratch(), keys.lines.length};
  do {
    const int chunk_length = power_of_two_for(order.length, kMostChunkLength);
    const int64_t chunks_per_line = pieces_for(order.length, chunk_length);
    const int64_t chunks = keys.lines.count * chunks_per_line;
    const int entries =
        std::max({chunk_length, power_of_two_for(chunks * chunk_length, 2 * kBlockThreads), 2});
    Scratch best(chunks * kept * sizeof(int64_t));
    launch(sort_chunks,
           {block_count(pieces_for(chunks * chunk_length, entries)),
            dim3(std::min(entries / 2, kMostSortThreads)), entries * sizeof(Entry)},
           keys,
           Round{order.positions.as<int64_t>(), order.length, chunk_length, entries,
                 chunks_per_line, best.as<int64_t>(), kept});
    order = {std::move(best), chunks_per_line * kept};
  } while (order.length > kept);
  return order;
}

// A pair's key is the top `bits` of its element's, under the line's index if `with_lines`. Its
// value is then the element's position, and otherwise its index among those of all lines.
__global__ void list_pairs(const LineKeys keys, int bits, bool with_lines, uint64_t* pair_keys,
                           int64_t* values) {
  const int64_t length = keys.lines.length;
  for (const int64_t i : ThreadItems(keys.lines.count * length)) {
    const int64_t line = i / length;
    const int64_t position = i - line * length;
    const uint64_t key = static_cast<uint64_t>(keys.at(line, position) ^ INT64_MIN) >> (64 - bits);
    pair_keys[i] = with_lines && line > 0 ? static_cast<uint64_t>(line) << bits | key : key;
    values[i] = with_lines ? position : i;
  }
}

__global__ void list_lines(const int64_t* indices, int64_t count, int64_t length, uint64_t* lines,
                           int64_t* positions) {
  for (const int64_t i : ThreadItems(count)) {
    lines[i] = indices[i] / length;
    positions[i] = indices[i] % length;
  }
}

// All lines are sorted as one array. If a key has no room for its line, a second sort is by that.
LineOrder order_by_radix(const LineKeys& keys) {
  const int64_t length = keys.lines.length;
  const int64_t count = keys.lines.count * length;
  const size_t bytes = count * sizeof(int64_t);
  const Scratch pair_keys(bytes), sorted_keys(bytes), values(bytes);
  LineOrder order{Scratch(bytes), length};
  const auto sort_by_lowest = [&](int bits) {
    sort_pairs({pair_keys.as<uint64_t>(), values.as<int64_t>(), sorted_keys.as<uint64_t>(),
                order.positions.as<int64_t>(), count, bits});
  };
  const int bits = key_bits(keys.input.dtype);
  const auto line_bits = static_cast<int>(std::bit_width<uint64_t>(keys.lines.count - 1));
  const bool with_lines = bits + line_bits <= 64;
  launch(list_pairs, grid_stride_geometry(count), keys, bits, with_lines, pair_keys.as<uint64_t>(),
         values.as<int64_t>());
  sort_by_lowest(with_lines ? bits + line_bits : bits);
  if (with_lines) return order;
  launch(list_lines, grid_stride_geometry(count), order.positions.as<int64_t>(), count, length,
         pair_keys.as<uint64_t>(), values.as<int64_t>());
  sort_by_lowest(line_bits);
  return order;
}

}  // namespace

LineOrder order_lines(const Lines& lines, const Elements& input, bool descending, int64_t wanted) {
  const LineKeys keys{lines, input, descending};
  if (lines.length > kMostChunkLength && wanted > kMostKeptOfChunk) return order_by_radix(keys);
  return order_by_chunks(keys, static_cast<int>(wanted));
}

}  // namespace rush::cuda_backend
