// Cuts attention into tasks. A task takes several blocks of queries that share their keys and
// values, and passes once over those. No result depends on how blocks are shared among tasks.

#include "backends/cpu/attention/attend.h"

#include <new>
#include <numeric>

#include "backends/cpu/attention/few_queries.h"
#include "backends/cpu/attention/key_range.h"
#include "backends/cpu/extensions.h"
#include "core/shape.h"
#include "core/thread_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/attention/attend.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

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

// Some blocks of queries, of heads that have the same keys and values.
struct Task {
  int64_t count = 0;
  int64_t heads[kMostTaskBlocks];
  Interval rows[kMostTaskBlocks];
};

// A family is a run of heads with the same keys and values.
class Partition {
 public:
  Partition(const AttentionProblem& problem, int64_t block_floats, int threads)
      : queries_(problem.queries),
        head_blocks_(divide_up(problem.queries, kMostBlockQueries)),
        family_heads_(std::gcd(problem.key.heads_sharing(), problem.value.heads_sharing())),
        families_(problem.heads / family_heads_) {
    const int64_t blocks = family_heads_ * head_blocks_;
    const int64_t task_blocks =
        std::clamp<int64_t>(kMostTaskFloats / block_floats, 1, kMostTaskBlocks);
    const int64_t for_balance = threads > 1 ? divide_up(kTasksPerThread * threads, families_) : 1;
    family_tasks_ = std::clamp(for_balance, divide_up(blocks, task_blocks), blocks);
  }

  int64_t size() const { return families_ * family_tasks_; }

  // Past the last, it is empty.
  Task operator[](int64_t index) const {
    Task task;
    if (index >= size()) return task;
    // Tasks take turns at the blocks, since under a causal mask later ones cost more.
    for (int64_t i = index % family_tasks_; i < family_heads_ * head_blocks_; i += family_tasks_) {
      task.heads[task.count] = index / family_tasks_ * family_heads_ + i / head_blocks_;
      task.rows[task.count++] = rows_of(i % head_blocks_);
    }
    return task;
  }

 private:
  // Blocks are whole groups, and as even as that allows.
  Interval rows_of(int64_t block) const {
    const int64_t groups = divide_up(queries_, kGroupQueries);
    const int64_t first = groups * block / head_blocks_ * kGroupQueries;
    return {first, std::min(groups * (block + 1) / head_blocks_ * kGroupQueries, queries_) - first};
  }

  int64_t queries_;
  int64_t head_blocks_;
  int64_t family_heads_;
  int64_t families_;
  int64_t family_tasks_;
};

// Each key is used many times, so it pays to gather them from their scattered rows.
Matrix<float> gathered(const Tile& matrix, Interval rows, Matrix<float> buffer) {
  buffer.rows = rows.count;
  read_floats(from(matrix, rows.first), buffer);
  return buffer;
}

void queue_keys(const AttentionProblem& problem, const Task& task, Interval keys,
                PrefetchQueue& queue) {
  if (task.count == 0) return;
  const int64_t count = std::min(keys.count, problem.keys - keys.first);
  queue.add(from(problem.key[task.heads[0]], keys.first), {count, problem.key_width});
  queue.add(from(problem.value[task.heads[0]], keys.first), {count, problem.value_width});
}

void queue_rows(const HeadMatrices& matrices, const Task& task, int64_t width,
                PrefetchQueue& queue) {
  for (int64_t i = 0; i < task.count; ++i) {
    queue.add(from(matrices[task.heads[i]], task.rows[i].first), {task.rows[i].count, width});
  }
}

// Queues what follows a block of keys. `next` is the task that this thread will probably take.
void queue_upcoming(const AttentionProblem& problem, const Task& task, const Task& next,
                    Interval keys, PrefetchQueue& queue) {
  queue.clear();
  const bool is_last = keys.end() >= problem.keys;
  if (!is_last) queue_keys(problem, task, {keys.end(), keys.count}, queue);
  if (keys.first == 0) queue_rows(problem.result, task, problem.value_width, queue);
  if (!is_last) return;
  queue_rows(problem.query, next, problem.key_width, queue);
  queue_keys(problem, next, {0, keys.count}, queue);
}

template <class Method>
void pass_over_keys(const AttentionProblem& problem, const Task& task, const Task& next,
                    QueryBlock* blocks) {
  const int64_t step = even_block(problem.keys, Method::kMostKeys, 6);
  const int64_t key_pitch = pitch_for(problem.key_width);
  const int64_t value_pitch = pitch_for(problem.value_width);
  // An odd last row of values is paired with one more.
  const Scratch<float> buffer(step * key_pitch + round_up(step, 2) * value_pitch);
  const Matrix<float> key_buffer{buffer.data(), step, problem.key_width, key_pitch};
  const Matrix<float> value_buffer{buffer.data() + step * key_pitch, step, problem.value_width,
                                   value_pitch};
  if (problem.value_width % kLanes != 0) std::fill_n(value_buffer.data, step * value_pitch, 0.0f);
  const Tile keys = problem.key[task.heads[0]];
  const Tile values = problem.value[task.heads[0]];

  // They are too large for a small stack.
  struct Workspace {
    Method method;
    PrefetchQueue upcoming;
  };
  const Scratch<Workspace> memory(1);
  auto& [method, upcoming] = *new (memory.data()) Workspace;
  for (int64_t first = 0; first < problem.keys; first += step) {
    const Interval range{first, std::min(step, problem.keys - first)};
    int64_t i = 0;
    while (i < task.count && !method.look(blocks[i], range)) ++i;
    if (i == task.count) continue;
    queue_upcoming(problem, task, next, {first, step}, upcoming);
    const KeyBlock key_block = Method::key_block(range, gathered(keys, range, key_buffer),
                                                 gathered(values, range, value_buffer), upcoming);
    method.attend(blocks[i], key_block);
    while (++i < task.count) {
      if (method.look(blocks[i], range)) method.attend(blocks[i], key_block);
    }
  }
}

// The memory of a block's queries and outputs.
template <class Method>
int64_t block_floats(const AttentionProblem& problem) {
  return Method::query_floats(problem) +
         std::min(problem.queries, kMostBlockQueries) * pitch_for(problem.value_width);
}

template <class Method>
void run_task(const AttentionProblem& problem, const Visibility& visibility, const Task& task,
              const Task& next) {
  const Scratch<float> memory(task.count * block_floats<Method>(problem));
  QueryBlock blocks[kMostTaskBlocks];
  for (int64_t i = 0; i < task.count; ++i) {
    float* const floats = &memory[i * block_floats<Method>(problem)];
    QueryBlock& block = blocks[i];
    block.head = task.heads[i];
    block.rows = task.rows[i];
    block.visibility = visibility.of_head(block.head);
    block.outputs = {floats + Method::query_floats(problem), block.rows.count, problem.value_width,
                     pitch_for(problem.value_width)};
    block.start(problem);
    Method::read_queries(problem, block, floats);
  }
  pass_over_keys<Method>(problem, task, next, blocks);
  for (int64_t i = 0; i < task.count; ++i) blocks[i].finish(problem);
}

template <class Method>
void attend_by(const AttentionProblem& problem) {
  const ThreadLimit limit(problem.is_worth_threads() ? 0 : 1);
  // An expanded tensor can be wider than any memory.
  checked_numel({problem.key_width, 4 * kMostTaskFloats});
  const Visibility visibility(problem.mask, problem.is_causal, problem.queries, problem.keys);
  const Partition tasks(problem, block_floats<Method>(problem), get_num_threads());
  parallel_tasks(tasks.size(), [&](int64_t i) HWY_ATTR {
    run_task<Method>(problem, visibility, tasks[i], tasks[i + 1]);
  });
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE::attention

namespace rush::cpu::HWY_NAMESPACE {

void attend_in_blocks(const AttentionProblem& problem) {
  using namespace attention;
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3
  // On the CPUs that have AMX, vectors of pairs are no quicker than those of floats.
  if (problem.allows_bfloat16 && problem.key_width % 2 == 0 && has(Extension::Avx512Bf16) &&
      !has(Extension::AmxBf16)) {
    return attend_by<ManyQueries<AsPairs>>(problem);
  }
#endif
  attend_by<ManyQueries<AsFloats>>(problem);
}

}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void attend(AttentionProblem problem) {
  drop_hidden_keys(problem);
  if (problem.queries <= kFewQueries) return attend_to_few_queries(problem);
  RUSH_FOR_THIS_CPU(attend_in_blocks)(problem);
}

}  // namespace rush::cpu
#endif
