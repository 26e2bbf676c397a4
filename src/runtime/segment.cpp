#include "runtime/segment.h"

#include <algorithm>

#include "dispatch/user_kernels.h"
#include "runtime/finish_work.h"
#include "runtime/profiler.h"

namespace rush {
namespace {

// Whether the segment met this key lately. It will know it the next time.
bool is_repeat(const Segment& segment, const PlanKey& key) {
  const size_t hash = std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(key.data()), key.size() * sizeof(int64_t)});
  const auto tag = static_cast<uint32_t>(hash / segment.recent_keys.size());
  return segment.recent_keys[hash % segment.recent_keys.size()].exchange(tag) == tag;
}

// A number in a 0-d CPU tensor may join eager calls on any device, but cannot be a plan's buffer.
bool holds_host_tensor(const Stack& arguments) {
  return std::any_of(arguments.begin(), arguments.end(), [](const IValue& argument) {
    return argument.is_tensor() && argument.to_tensor().is_cpu();
  });
}

}  // namespace

Stack Segment::run(const Stack& arguments, Workspace& workspace,
                   const InterpreterHooks& hooks) const {
  const Section section(nodes, inputs, weights, outputs);
  const auto node_by_node = [&] {
    Profiler* const profiler = Profiler::current();
    if (profiler == nullptr) return interpret(section, arguments, weight_values, hooks);
    return interpret(section, arguments, weight_values,
                     profiler->observing(hooks, workspace.device));
  };
  if (mode == Mode::Interpreted) return node_by_node();
  if (!workspace.device.is_cpu() && holds_host_tensor(arguments)) return node_by_node();

  PlanKey key = plan_key(arguments, is_anchored);
  key.insert(key.end(), {reinterpret_cast<intptr_t>(this), user_kernel_changes()});
  std::optional<Plan> plan = workspace.plans.take(key);
  if (!plan && mode == Mode::PlannedOnRepeat && !is_repeat(*this, key)) return node_by_node();
  if (!plan) {
    plan = specialise(section, arguments, weight_values, workspace.device, is_anchored,
                      workspace.disabled_passes);
  }

  std::unique_ptr<Arena> arena = workspace.arenas.take(plan->arena_bytes);
  Stack results = plan->run(arguments, weight_values, arena->data(), arena.get());
  finish_work(workspace.device);
  workspace.arenas.put(std::move(arena));
  workspace.plans.put(std::move(key), *std::move(plan));
  return results;
}

}  // namespace rush
