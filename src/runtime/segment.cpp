#include "runtime/segment.h"

#include <algorithm>

namespace rush {
namespace {

// Whether a user has given one of its operators a kernel since it was traced.
bool is_outdated(const Plan& plan, ArrayRef<Node> nodes) {
  if ((process_layers.load(std::memory_order_relaxed) & bit_of(Layer::UserKernel)) == 0) {
    return false;
  }
  return std::any_of(nodes.begin(), nodes.end(),
                     [](const Node& node) { return has_user_kernel(*node.op); }) ||
         std::any_of(plan.steps.begin(), plan.steps.end(),
                     [](const Step& step) { return has_user_kernel(*step.launch.op); });
}

// Whether the segment met this key lately. It will know it the next time.
bool is_repeat(const Segment& segment, const PlanKey& key) {
  const size_t hash = std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(key.data()), key.size() * sizeof(int64_t)});
  const auto tag = static_cast<uint32_t>(hash / segment.recent_keys.size());
  return segment.recent_keys[hash % segment.recent_keys.size()].exchange(tag) == tag;
}

}  // namespace

Stack Segment::run(const Stack& arguments, Workspace& workspace,
                   const InterpreterHooks& hooks) const {
  const Section section(nodes, inputs, weights, outputs);
  if (mode == Mode::Interpreted) return interpret(section, arguments, weight_values, hooks);

  PlanKey key = plan_key(arguments, is_anchored);
  key.push_back(reinterpret_cast<intptr_t>(this));
  std::optional<Plan> plan = workspace.plans.take(key);
  if (plan && is_outdated(*plan, nodes)) plan.reset();
  if (!plan && mode == Mode::PlannedOnRepeat && !is_repeat(*this, key)) {
    return interpret(section, arguments, weight_values, hooks);
  }
  if (!plan) plan = specialise(section, arguments, weight_values, workspace.device, is_anchored);

  std::unique_ptr<Arena> arena = workspace.arenas.take(plan->arena_bytes);
  Stack results = plan->run(arguments, weight_values, arena->data());
  workspace.arenas.put(std::move(arena));
  workspace.plans.put(std::move(key), *std::move(plan));
  return results;
}

}  // namespace rush
