// Attention for decoding, which is bound by reading the keys and values. A block takes one query.
// Its threads form teams, each as wide as a row's packs, and each team takes keys of its own.

#include <algorithm>
#include <bit>

#include "backends/cuda/attention/online_softmax.cuh"
#include "backends/cuda/attention/shared_keys.h"
#include "backends/cuda/device/visit.h"
#include "backends/cuda/device/warp.cuh"

namespace rush::cuda_backend {
namespace {

constexpr int kThreads = 128;
// A team has the loads of this many keys and values in flight.
constexpr int kKeysAtOnce = 4;
constexpr int kLeastKeysPerBlock = 64;

template <class T>
constexpr int team_size(int width) {
  int size = 1;
  while (size < kWarpSize && size * kPackSize<T> < width) size *= 2;
  return size;
}

// Values that are wider than a team are shared among the blocks along z.
template <class T>
__global__ void __launch_bounds__(kThreads) attend_one_query(const AttentionProblem problem) {
  const Head head(problem, static_cast<int>(blockIdx.x / problem.queries));
  const auto query = static_cast<int>(blockIdx.x % problem.queries);
  const HeadMatrix<T> queries = head.matrix<T>(problem.query, problem.key_width);
  const HeadMatrix<T> keys = head.matrix<T>(problem.key, problem.key_width);
  const HeadMatrix<T> values = head.matrix<T>(problem.value, problem.value_width);
  const MaskLine mask = MaskLine::row(problem, head, query);

  const int size = team_size<T>(problem.width());
  const int teams = kThreads / size;
  const int team = static_cast<int>(threadIdx.x) / size;
  const int member = static_cast<int>(threadIdx.x) % size;
  const int value_column = (static_cast<int>(blockIdx.z) * size + member) * kPackSize<T>;
  const Span span = keys_in_reach(problem, head, query).share_of_block(teams);

  Attended<T> attended{OnlineSoftmax::start(), {}};
  for (int first = span.begin; first < span.end; first += teams * kKeysAtOnce) {
    const auto key_at = [&](int k) { return first + k * teams + team; };
    bool sees[kKeysAtOnce];
    Pack<T> value[kKeysAtOnce];
#pragma unroll
    for (int k = 0; k < kKeysAtOnce; ++k) {
      sees[k] = key_at(k) < span.end && !mask.hides(key_at(k));
      value[k] = sees[k] ? values.read(key_at(k), value_column) : Pack<T>{};
    }
    float scores[kKeysAtOnce] = {};
#pragma unroll 1
    for (int column = member * kPackSize<T>; column < keys.width; column += size * kPackSize<T>) {
      Pack<T> key[kKeysAtOnce];
#pragma unroll
      for (int k = 0; k < kKeysAtOnce; ++k) {
        key[k] = sees[k] ? keys.read(key_at(k), column) : Pack<T>{};
      }
      const Features<T> features = widen_all(queries.read(query, column));
#pragma unroll
      for (int k = 0; k < kKeysAtOnce; ++k) {
#pragma unroll
        for (int i = 0; i < kPackSize<T>; ++i) scores[k] += features[i] * widen(key[k][i]);
      }
    }
    float largest = kHiddenScore;
#pragma unroll
    for (int k = 0; k < kKeysAtOnce; ++k) {
      const float product = warp_sum(scores[k], size);
      scores[k] = sees[k] ? mask.score(product, problem.scale, key_at(k)) : kHiddenScore;
      largest = fmaxf(largest, scores[k]);
    }
    const float factor = attended.softmax.raise_to(largest);
#pragma unroll
    for (int i = 0; i < kPackSize<T>; ++i) attended.values[i] *= factor;
#pragma unroll
    for (int k = 0; k < kKeysAtOnce; ++k) {
      const float weight = attended.softmax.weight_of(scores[k]);
      attended.softmax.sum += weight;
#pragma unroll
      for (int i = 0; i < kPackSize<T>; ++i) attended.values[i] += weight * widen(value[k][i]);
    }
  }

  __shared__ Attended<T> of_threads[kThreads];
  of_threads[threadIdx.x] = attended;
  __syncthreads();
  if (team != 0) return;
  for (int other = 1; other < teams; ++other) attended.add(of_threads[other * size + member]);
  write_result_or_part(problem, head, query, value_column, attended);
}

}  // namespace

void attend_by_rows(const AttentionProblem& problem) {
  visit_among<float, Half, BFloat16>(problem.dtype, [&]<class T>() {
    const int columns = team_size<T>(problem.width()) * kPackSize<T>;
    const dim3 grid(static_cast<unsigned>(problem.rows()), 1,
                    std::max(problem.value_width - 1, 0) / columns + 1);
    launch_sharing_keys(attend_one_query<T>, {grid, dim3(kThreads)}, problem, kLeastKeysPerBlock);
  });
}

}  // namespace rush::cuda_backend
