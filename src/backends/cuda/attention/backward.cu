// The gradients of attention. The weights are computed again from each query's statistics, once by
// blocks that own queries and once by blocks that own keys. So no two blocks add to one number, and
// the result is the same in every run.

#include "backends/cuda/attention/online_softmax.cuh"
#include "backends/cuda/attention/tiles.cuh"
#include "backends/cuda/runtime/launch.h"
#include "backends/cuda/runtime/scratch.h"
#include "backends/cuda/runtime/stream.h"

namespace rush::cuda_backend {
namespace {

// How many rows of the other side a block meets at a time.
constexpr int kOthers = 32;

struct alignas(kPackBytes) QueryTerms {
  float largest;
  float log_sum;
  // The result's dot product with its gradient, which is the weighted mean of the weights' own.
  float mean_slope;
};

// A warp for each query.
template <class T>
__global__ void find_query_terms(const AttentionProblem problem, const HeadMatrices of_result,
                                 QueryTerms* terms) {
  for (int64_t row = blockIdx.x * warp_count() + warp_index(); row < problem.rows();
       row += gridDim.x * warp_count()) {
    const Head head(problem, static_cast<int>(row) / problem.queries);
    const int query = static_cast<int>(row) % problem.queries;
    const HeadMatrix<T> result = head.matrix<T>(problem.result);
    const HeadMatrix<T> upstream = head.matrix<T>(of_result);
    float sum = 0;
    for (int column = lane_index(); column < problem.value_width; column += kWarpSize) {
      sum += load(result.at(query, column)) * load(upstream.at(query, column));
    }
    sum = warp_sum(sum);
    if (lane_index() != 0) continue;
    const HeadMatrix<float> statistics = head.matrix<float>(problem.statistics);
    terms[row] = {*statistics.at(query, 0), *statistics.at(query, 1), sum};
  }
}

// One side of the products: queries and the result's gradient, or keys and values.
template <class T>
struct Side {
  HeadMatrix<T> scored;
  HeadMatrix<T> weighted;
  int count;
};

template <class T, int kWidth>
constexpr size_t shared_bytes_for(int warps) {
  return 2 * (warps * kWarpRows + kOthers) * Tile<T, kWidth>::kRowBytes +
         2 * warps * kWarpRows * Tile<float, kOthers>::kRowBytes + kTileAlignment;
}

template <class T, int kWidth, bool kOwnsKeys>
__global__ void __launch_bounds__(kTileThreads)
    find_gradients(const AttentionProblem problem, const AttentionGradients gradients,
                   const QueryTerms* terms) {
  const int block_rows = warp_count() * kWarpRows;
  const int warp_start = warp_index() * kWarpRows;
  TileMemory memory;
  const auto own_scored = memory.take<T, kWidth>(block_rows);
  const auto own_weighted = memory.take<T, kWidth>(block_rows);
  const auto other_scored = memory.take<T, kWidth>(kOthers);
  const auto other_weighted = memory.take<T, kWidth>(kOthers);
  const auto products = memory.take<float, kOthers>(block_rows).from(warp_start);
  const auto of_weights = memory.take<float, kOthers>(block_rows).from(warp_start);

  const int blocks = ((kOwnsKeys ? problem.keys : problem.queries) - 1) / block_rows + 1;
  const Head head(problem, static_cast<int>(blockIdx.x) / blocks);
  const int first_row = static_cast<int>(blockIdx.x) % blocks * block_rows;
  const int row = first_row + warp_start + row_in_warp();
  const Side<T> queries{head.matrix<T>(problem.query, problem.key_width),
                        head.matrix<T>(gradients.of_result, problem.value_width), problem.queries};
  const Side<T> keys{head.matrix<T>(problem.key, problem.key_width),
                     head.matrix<T>(problem.value, problem.value_width), problem.keys};
  const Side<T> own = kOwnsKeys ? keys : queries;
  const Side<T> other = kOwnsKeys ? queries : keys;
  terms += int64_t{head.index()} * problem.queries;

  const MaskLine mask =
      kOwnsKeys ? MaskLine::column(problem, head, row) : MaskLine::row(problem, head, row);
  Span reach{0, other.count};
  if (problem.is_causal) reach = reach.within(kOwnsKeys ? Span{row, INT_MAX} : Span{0, row + 1});
  if (row >= own.count) reach = Span::none();
  const Span span = block_reduce(reach, JoinSpans());
  fill_tile(own_scored, block_rows, own.scored, {first_row, own.count});
  fill_tile(own_weighted, block_rows, own.weighted, {first_row, own.count});

  WarpSums<T, kWidth> of_scored(products);
  WarpSums<T, kWidth> of_values = of_scored;
  for (int first = span.begin; first < span.end; first += kOthers) {
    const Places places = own_places<kOthers>(first, reach, mask);
    // This barrier also keeps the tiles until every warp is done with them.
    if (__syncthreads_or(places.seen != 0) == 0) continue;
    fill_tile(other_scored, kOthers, other.scored, {first, span.end});
    fill_tile(other_weighted, kOthers, other.weighted, {first, span.end});
    __syncthreads();

    dot_rows(own_scored.from(warp_start), other_scored, products);
    dot_rows(own_weighted.from(warp_start), other_weighted, of_weights);
    __syncwarp();
    auto weights = own_scores(products, places, mask, problem.scale);
    auto slopes = load_raw_pack<kOthers / 2>(own_half(of_weights));
#pragma unroll
    for (int i = 0; i < kOthers / 2; ++i) {
      const bool sees = places.sees(i);
      const QueryTerms query = terms[sees ? (kOwnsKeys ? places.first + i : row) : 0];
      weights[i] = sees ? decay(weights[i] - query.largest - query.log_sum) : 0;
      slopes[i] = sees ? weights[i] * (slopes[i] - query.mean_slope) * problem.scale : 0;
    }
    of_scored.add_weighted(put_weights<T>(of_weights, slopes), other_scored);
    if (kOwnsKeys) of_values.add_weighted(put_weights<T>(products, weights), other_weighted);
  }

  const auto write = [&](const WarpSums<T, kWidth>& sums, const HeadMatrix<T>& gradient) {
    for_each_pack<T>(sums, gradient.width, products, [&](int column, Features<T> features) {
      if (row < own.count) gradient.write(row, column, features);
    });
  };
  if constexpr (kOwnsKeys) {
    write(of_scored, head.matrix<T>(gradients.of_key, problem.key_width));
    write(of_values, head.matrix<T>(gradients.of_value, problem.value_width));
  } else {
    write(of_scored, head.matrix<T>(gradients.of_query, problem.key_width));
  }
}

}  // namespace

void attend_backward(const AttentionProblem& problem, const AttentionGradients& gradients) {
  const Scratch scratch(problem.rows() * sizeof(QueryTerms));
  QueryTerms* const terms = scratch.as<QueryTerms>();
  visit_tile_shape(problem, [&]<class T, int kWidth>() {
    launch(find_query_terms<T>, grid_stride_geometry(problem.rows() * kWarpSize), problem,
           gradients.of_result, terms);
    // Wide float32 tiles for four warps take 120 kB, and some devices have 99.
    const bool fits =
        shared_bytes_for<T, kWidth>(kTileWarps) < device_limits().shared_bytes_per_block;
    const int warps = fits ? kTileWarps : kTileWarps / 2;
    const auto owning = [&](int rows) {
      return Geometry{dim3(problem.heads * ((rows - 1) / (warps * kWarpRows) + 1)),
                      dim3(warps * kWarpSize), shared_bytes_for<T, kWidth>(warps)};
    };
    launch(find_gradients<T, kWidth, false>, owning(problem.queries), problem, gradients, terms);
    launch(find_gradients<T, kWidth, true>, owning(problem.keys), problem, gradients, terms);
  });
}

}  // namespace rush::cuda_backend
