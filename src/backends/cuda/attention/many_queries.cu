// Attention that never stores its scores. A block takes 64 queries, and meets their keys a tile at
// a time. It skips each tile that none of them sees.

#include "backends/cuda/attention/online_softmax.cuh"
#include "backends/cuda/attention/shared_keys.h"
#include "backends/cuda/attention/tiles.cuh"

namespace rush::cuda_backend {
namespace {

constexpr int kBlockQueries = kTileWarps * kWarpRows;

// A block's tiles take under 80 kB, so two blocks or more fit a multiprocessor of an A100, and one
// computes while another loads.
template <class T, int kWidth>
constexpr int kTileKeys = sizeof(T) * kWidth > 256 ? 32 : 64;

template <class T, int kWidth>
constexpr size_t kSharedBytes =
    (kBlockQueries + 2 * kTileKeys<T, kWidth>)*Tile<T, kWidth>::kRowBytes +
    kBlockQueries * Tile<float, kTileKeys<T, kWidth>>::kRowBytes + kTileAlignment;

constexpr int blocks_per_head(int queries) { return (queries - 1) / kBlockQueries + 1; }

template <class T, int kWidth>
__global__ void __launch_bounds__(kTileThreads)
    attend_many_queries(const AttentionProblem problem) {
  constexpr int kKeys = kTileKeys<T, kWidth>;
  const int warp_start = warp_index() * kWarpRows;
  TileMemory memory;
  const auto query_tile = memory.take<T, kWidth>(kBlockQueries);
  const auto key_tile = memory.take<T, kWidth>(kKeys);
  const auto value_tile = memory.take<T, kWidth>(kKeys);
  const auto products = memory.take<float, kKeys>(kBlockQueries).from(warp_start);

  // Later queries have more keys under a causal mask, so they start first.
  const int blocks = blocks_per_head(problem.queries);
  const Head head(problem, static_cast<int>(blockIdx.x) / blocks);
  const int first_query = (blocks - 1 - static_cast<int>(blockIdx.x) % blocks) * kBlockQueries;
  const int query = first_query + warp_start + row_in_warp();
  const HeadMatrix<T> keys = head.matrix<T>(problem.key, problem.key_width);
  const HeadMatrix<T> values = head.matrix<T>(problem.value, problem.value_width);
  const MaskLine mask = MaskLine::row(problem, head, query);
  const Span reach = query < problem.queries ? keys_in_reach(problem, head, query) : Span::none();
  const Span span = block_reduce(reach, JoinSpans()).share_of_block(kKeys);
  fill_tile(query_tile, kBlockQueries, head.matrix<T>(problem.query, problem.key_width),
            {first_query, problem.queries});

  // Until the end, its sum is that of the lane's half of the scores.
  OnlineSoftmax softmax = OnlineSoftmax::start();
  WarpSums<T, kWidth> attended(products);
  for (int first = span.begin; first < span.end; first += kKeys) {
    const Places places = own_places<kKeys>(first, reach, mask);
    // This barrier also keeps the tiles until every warp is done with them.
    if (__syncthreads_or(places.seen != 0) == 0) continue;
    fill_tile(key_tile, kKeys, keys, {first, span.end});
    fill_tile(value_tile, kKeys, values, {first, span.end});
    __syncthreads();

    dot_rows(query_tile.from(warp_start), key_tile, products);
    __syncwarp();
    auto scores = own_scores(products, places, mask, problem.scale);
    float largest = kHiddenScore;
#pragma unroll
    for (int i = 0; i < kKeys / 2; ++i) largest = fmaxf(largest, scores[i]);
    attended.scale_rows(softmax.raise_to(fmaxf(largest, shuffle_xor(largest, kWarpRows))));
#pragma unroll
    for (int i = 0; i < kKeys / 2; ++i) {
      scores[i] = softmax.weight_of(scores[i]);
      softmax.sum += scores[i];
    }
    attended.add_weighted(put_weights<T>(products, scores), value_tile);
  }

  softmax.sum += shuffle_xor(softmax.sum, kWarpRows);
  for_each_pack<T>(attended, problem.value_width, products, [&](int column, Features<T> sums) {
    if (query >= problem.queries) return;
    write_result_or_part<T>(problem, head, query, column, {softmax, sums});
  });
}

}  // namespace

void attend_in_tiles(const AttentionProblem& problem) {
  visit_tile_shape(problem, [&]<class T, int kWidth>() {
    // Joining the parts must take less time than sharing saves.
    constexpr int kLeastKeysPerBlock = kIsHalfType<T> ? 256 : 64;
    const dim3 grid(problem.heads * blocks_per_head(problem.queries));
    launch_sharing_keys(attend_many_queries<T, kWidth>,
                        {grid, dim3(kTileThreads), kSharedBytes<T, kWidth>}, problem,
                        kLeastKeysPerBlock);
  });
}

}  // namespace rush::cuda_backend
