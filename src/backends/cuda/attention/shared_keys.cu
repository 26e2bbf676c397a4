#include "backends/cuda/attention/shared_keys.h"

#include <algorithm>

#include "backends/cuda/attention/online_softmax.cuh"
#include "backends/cuda/device/visit.h"
#include "backends/cuda/runtime/launch.h"
#include "backends/cuda/runtime/scratch.h"
#include "backends/cuda/runtime/stream.h"

namespace rush::cuda_backend {
namespace {

constexpr int kBlocksPerMultiprocessor = 2;
// One thread joins them in turn.
constexpr int kMostShares = 32;

// A thread for each pack of the result.
template <class T>
__global__ void join_parts(const AttentionProblem problem, int shares, int packs_per_row) {
  const int64_t count = problem.rows() * packs_per_row;
  for (int64_t index = blockIdx.x * blockDim.x + threadIdx.x; index < count;
       index += gridDim.x * blockDim.x) {
    const auto row = static_cast<int>(index / packs_per_row);
    const int column = static_cast<int>(index % packs_per_row) * kPackSize<T>;
    const float* part = problem.parts + int64_t{row} * shares * problem.floats_per_part();
    Attended<T> whole{OnlineSoftmax::start(), {}};
#pragma unroll 4
    for (int share = 0; share < shares; ++share, part += problem.floats_per_part()) {
      Attended<T> next{{part[0], part[1]}, {}};
#pragma unroll
      for (int i = 0; i < kPackSize<T>; ++i) {
        if (column + i < problem.value_width) next.values[i] = part[2 + column + i];
      }
      whole.add(next);
    }
    write_result(problem, Head(problem, row / problem.queries), row % problem.queries, column,
                 whole);
  }
}

}  // namespace

void launch_sharing_keys(void (*kernel)(AttentionProblem), Geometry geometry,
                         const AttentionProblem& problem, int least_keys) {
  const int64_t blocks = int64_t{geometry.grid.x} * geometry.grid.z;
  const auto shares = static_cast<int>(
      std::min<int64_t>({kBlocksPerMultiprocessor * device_limits().multiprocessors / blocks,
                         problem.keys / least_keys, kMostShares}));
  if (shares < 2) return launch(kernel, geometry, problem);

  const Scratch parts(problem.rows() * shares * problem.floats_per_part() * sizeof(float));
  AttentionProblem in_parts = problem;
  in_parts.parts = parts.as<float>();
  geometry.grid.y = shares;
  launch(kernel, geometry, in_parts);
  visit_among<float, Half, BFloat16>(problem.dtype, [&]<class T>() {
    const int packs_per_row = std::max(problem.value_width - 1, 0) / kPackSize<T> + 1;
    launch(join_parts<T>, grid_stride_geometry(problem.rows() * packs_per_row), in_parts, shares,
           packs_per_row);
  });
}

}  // namespace rush::cuda_backend
