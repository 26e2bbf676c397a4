// Cuts attention into tasks. A task takes several blocks of queries that share their keys and
// values, and passes once over those. No result depends on how blocks are shared among tasks.

#include "backends/cpu/attention/attend.h"

#include <new>
#include <numeric>

#include "core/shape.h"
#include "core/thread_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/attention/attend.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/attention/few_queries-inl.h"
#include "backends/cpu/attention/many_queries-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE::attention {
namespace {

// The queries and outputs of a task stay in L2.
constexpr int64_t kMostTaskFloats = 96 * 1024;
constexpr int64_t kMostTaskBlocks = 8;
// Enough for stealing to even out the threads.
constexpr int64_t kTasksPerThread = 4;
// Fewer multiply-adds take less time than waking another thread.
constexpr double kLeastParallelWork = 1 << 18;

// A family is a run of heads with the same keys and values.
struct Partition {
  int64_t family_heads;
  int64_t head_blocks;
  int64_t family_tasks;
  int64_t query_floats;  // Of one block.
  int64_t block_floats;  // With its outputs.

  int64_t family_blocks() const { return family_heads * head_blocks; }

  // Blocks are whole groups, and as even as that allows.
  Interval rows_of(int64_t block, int64_t queries) const {
    const int64_t groups = divide_up(queries, kGroupQueries);
    const int64_t first = groups * block / head_blocks * kGroupQueries;
    return {first, std::min(groups * (block + 1) / head_blocks * kGroupQueries, queries) - first};
  }
};

Partition partition_of(const AttentionProblem& problem, int64_t query_floats, int threads) {
  Partition partition{
      .family_heads = std::gcd(problem.key.heads_sharing(), problem.value.heads_sharing()),
      .head_blocks = divide_up(problem.queries, kMostBlockQueries),
      .query_floats = query_floats,
      .block_floats = query_floats + std::min(problem.queries, kMostBlockQueries) *
                                         pitch_for(problem.value_width)};
  const int64_t task_blocks =
      std::clamp<int64_t>(kMostTaskFloats / partition.block_floats, 1, kMostTaskBlocks);
  const int64_t families = problem.heads / partition.family_heads;
  const int64_t for_balance = threads > 1 ? divide_up(kTasksPerThread * threads, families) : 1;
  partition.family_tasks = std::clamp(
      for_balance, divide_up(partition.family_blocks(), task_blocks), partition.family_blocks());
  return partition;
}

// Some rows of the keys or the values: where they are if that suits, and otherwise in `buffer`.
Matrix<const float> rows_as_floats(const Tile& matrix, Interval rows, Matrix<float> buffer,
                                   bool in_place) {
  const Tile first = from(matrix, rows.first);
  if (in_place && matrix.dtype == kFloat && matrix.column_stride == 1) {
    return {reinterpret_cast<const float*>(first.data), rows.count, buffer.columns,
            matrix.row_stride};
  }
  buffer.rows = rows.count;
  read_floats(first, buffer);
  return buffer;
}

template <class Method>
void pass_over_keys(const AttentionProblem& problem, QueryBlock* blocks, int64_t block_count) {
  const int64_t step = even_block(problem.keys, Method::kMostKeys, 6);
  const int64_t key_pitch = pitch_for(problem.key_width);
  const int64_t value_pitch = pitch_for(problem.value_width);
  const Scratch<float> buffer(step * (key_pitch + value_pitch));
  const Matrix<float> key_buffer{buffer.data(), step, problem.key_width, key_pitch};
  const Matrix<float> value_buffer{&buffer[step * key_pitch], step, problem.value_width,
                                   value_pitch};
  const bool has_whole_vectors = problem.value_width % kLanes == 0;
  if (!has_whole_vectors) std::fill_n(value_buffer.data, step * value_pitch, 0.0f);
  const Tile keys = problem.key[blocks[0].head];
  const Tile values = problem.value[blocks[0].head];

  const Scratch<Method> method_memory(1);
  Method& method = *new (method_memory.data()) Method;
  for (int64_t first = 0; first < problem.keys; first += step) {
    const Interval range{first, std::min(step, problem.keys - first)};
    std::optional<KeyBlock> key_block;
    for (int64_t i = 0; i < block_count; ++i) {
      if (!method.look(blocks[i], range)) continue;
      if (!key_block) {
        key_block = {range, rows_as_floats(keys, range, key_buffer, Method::kReadsInPlace),
                     rows_as_floats(values, range, value_buffer,
                                    Method::kReadsInPlace && has_whole_vectors)};
      }
      method.attend(blocks[i], *key_block);
    }
  }
}

template <class Method>
void run_task(const AttentionProblem& problem, const Visibility& visibility,
              const Partition& partition, int64_t task) {
  const int64_t first_head = task / partition.family_tasks * partition.family_heads;
  const Scratch<float> memory(divide_up(partition.family_blocks(), partition.family_tasks) *
                              partition.block_floats);
  QueryBlock blocks[kMostTaskBlocks];
  int64_t count = 0;
  // Tasks take turns at the blocks, since under a causal mask later ones cost more.
  for (int64_t i = task % partition.family_tasks; i < partition.family_blocks();
       i += partition.family_tasks) {
    float* const floats = &memory[count * partition.block_floats];
    QueryBlock& block = blocks[count++];
    block.head = first_head + i / partition.head_blocks;
    block.rows = partition.rows_of(i % partition.head_blocks, problem.queries);
    block.visibility = visibility.of_head(block.head);
    block.outputs = {floats + partition.query_floats, block.rows.count, problem.value_width,
                     pitch_for(problem.value_width)};
    block.start(problem);
    Method::read_queries(problem, block, floats);
  }
  pass_over_keys<Method>(problem, blocks, count);
  for (int64_t i = 0; i < count; ++i) blocks[i].finish(problem);
}

template <class Method>
void attend_by(const AttentionProblem& problem) {
  // However few the queries, reading a key takes as long as using it for a group of them.
  const double work =
      static_cast<double>(problem.heads * std::max(problem.queries, kGroupQueries)) *
      static_cast<double>(problem.keys) *
      static_cast<double>(problem.key_width + problem.value_width);
  const ThreadLimit limit(work < kLeastParallelWork ? 1 : 0);
  // An expanded tensor can be wider than any memory.
  checked_numel({problem.key_width, 4 * kMostTaskFloats});
  const Visibility visibility(problem.mask, problem.is_causal, problem.queries, problem.keys);
  const Partition partition =
      partition_of(problem, Method::query_floats(problem), get_num_threads());
  parallel_tasks(problem.heads / partition.family_heads * partition.family_tasks,
                 [&](int64_t task)
                     HWY_ATTR { run_task<Method>(problem, visibility, partition, task); });
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE::attention

namespace rush::cpu::HWY_NAMESPACE {

void attend_in_blocks(const AttentionProblem& problem) {
  using namespace attention;
  if (problem.queries <= FewQueries::kMostQueries) return attend_by<FewQueries>(problem);
  attend_by<ManyQueries>(problem);
}

}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void attend(const AttentionProblem& problem) { RUSH_FOR_THIS_CPU(attend_in_blocks)(problem); }

}  // namespace rush::cpu
#endif
