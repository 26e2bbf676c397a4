#pragma once

// Reduces the lines of a sweep. Lines that are shared among blocks take a second launch to merge
// their parts. There are no atomics, so the same call on the same device gives the same bits.
//
// A reducer is passed by value, and has:
//   Value                          what its elements are computed as
//   Running start(number, item)    what a thread keeps for one item of its loads
//   take(running, batch)           loads a batch, and updates `running[item]`
//   State state_of(running)        a plain type, often wider
//   State merge(a, b)              in any order
//   finish(state, number)          writes a line's results

#include "backends/cuda/device/dynamic_shared.cuh"
#include "backends/cuda/reduction/sweeper.cuh"
#include "backends/cuda/runtime/launch.h"
#include "backends/cuda/runtime/scratch.h"

namespace rush::cuda_backend {

/// A state for each part of each line. The first launch writes them, and the second reads them.
template <class State>
struct PartStates {
  State* states = nullptr;
  bool are_written = false;
};

// `states` has a row of the block's lines for each position of a round of loads.
template <class Reducer, class State>
__device__ __forceinline__ void reduce_own_elements(const Sweep& sweep, const Sweeper& sweeper,
                                                    const Reducer& reducer, State* states) {
  if (!sweeper.has_line()) return;
  constexpr int kItems = kLoadWidth<typename Reducer::Value>;
  const auto line = sweep.lines(sweeper.line());
  typename Reducer::Running running[kItems];
#pragma unroll
  for (int item = 0; item < kItems; ++item) {
    running[item] = reducer.start(line[1] + (sweep.line_pack > 1 ? item * sweep.number_step : 0),
                                  sweep.position_pack > 1 ? item : 0);
  }
  sweeper.for_each_batch(line[0], [&](const Batch& batch) { reducer.take(running, batch); });
#pragma unroll
  for (int item = 0; item < kItems; ++item) {
    if (item >= sweep.line_pack * sweep.position_pack) break;
    const int row = sweeper.along() + (sweep.position_pack > 1 ? item << sweep.along_shift : 0);
    states[row * sweep.lines_per_block() + sweeper.line_in_block(item)] =
        reducer.state_of(running[item]);
  }
}

template <class Reducer, class State>
__device__ __forceinline__ void merge_own_parts(const Sweep& sweep, const Sweeper& sweeper,
                                                const Reducer& reducer, const State* parts,
                                                State* states) {
  if (!sweeper.has_line()) return;
  parts += sweeper.line() * sweep.position_count;
  State state = reducer.state_of(reducer.start(0, 0));
#pragma unroll 1
  for (int part = sweeper.along(); part < sweep.position_count; part += 1 << sweep.along_shift) {
    state = reducer.merge(state, parts[part]);
  }
  states[sweeper.along() * sweep.lines_per_block() + sweeper.line_in_block(0)] = state;
}

template <class Reducer>
__global__ void __launch_bounds__(kBlockThreads)
    reduce_lines(const __grid_constant__ Sweep sweep, const Reducer reducer,
                 const PartStates<typename Reducer::State> parts) {
  auto* const states = dynamic_shared<typename Reducer::State>();
  const Sweeper sweeper(sweep);
  if (parts.are_written) {
    merge_own_parts(sweep, sweeper, reducer, parts.states, states);
  } else {
    reduce_own_elements(sweep, sweeper, reducer, states);
  }
  __syncthreads();

  const int lines = sweep.lines_per_block();
  const int64_t lines_left = sweep.line_count - sweeper.first_line_of_block();
#pragma unroll 1
  for (int half = (sweep.position_pack << sweep.along_shift) / 2 * lines; half >= lines;
       half /= 2) {
#pragma unroll 1
    for (int i = threadIdx.x; i < half; i += blockDim.x) {
      if ((i & (lines - 1)) < lines_left) states[i] = reducer.merge(states[i], states[i + half]);
    }
    __syncthreads();
  }

  sweeper.share_out_lines([&](int line_in_block, int64_t line) {
    if (sweep.parts > 1) {
      parts.states[line * sweep.parts + blockIdx.y] = states[line_in_block];
    } else {
      reducer.finish(states[line_in_block], sweep.lines(line)[1]);
    }
  });
}

template <class Reducer>
void run_reduction(Sweep sweep, const Reducer& reducer) {
  using State = typename Reducer::State;
  // A second launch costs about as much as this many batches.
  constexpr int64_t kLeastBatches = 4;
  const auto run = [&](const Sweep& pass, PartStates<State> parts) {
    const size_t states = (pass.position_pack << pass.along_shift) * pass.lines_per_block();
    launch(reduce_lines<Reducer>, pass.geometry(states * sizeof(State)), pass, reducer, parts);
  };
  sweep.split_lines(kLeastBatches);
  if (sweep.parts == 1) return run(sweep, {});
  const Scratch parts(sweep.line_count * sweep.parts * sizeof(State));
  run(sweep, {parts.as<State>(), false});
  run(sweep.over_parts(), {parts.as<State>(), true});
}

}  // namespace rush::cuda_backend
