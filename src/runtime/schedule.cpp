#include "runtime/schedule.h"

#include <algorithm>
#include <unordered_set>

#include "core/cancellation.h"

namespace rush {
namespace {

using Mode = Segment::Mode;

// Export names the symbols that come from data u0, u1, ... and, for floats, zuf0, zuf1, ...
bool depends_on_data(const SymExpr& expression) {
  if (expression.constant()) return false;
  const std::vector<std::string> names = expression.symbols();
  return std::any_of(names.begin(), names.end(), [](const std::string& name) {
    return name.starts_with('u') || name.starts_with("zu");
  });
}

std::vector<Mode> modes_of(const Graph& graph) {
  std::vector<bool> varies;
  for (const ValueInfo& info : graph.values) {
    varies.push_back((info.number && depends_on_data(*info.number)) ||
                     std::any_of(info.sizes.begin(), info.sizes.end(), depends_on_data));
  }
  std::vector<Mode> modes;
  for (const Node& node : graph.nodes) {
    bool takes_varying = false;
    for_each_use(node, [&](ValueId value) { takes_varying |= varies[value]; });
    const bool gives_varying =
        std::any_of(node.outputs.begin(), node.outputs.end(),
                    [&](ValueId id) { return id != kNoValue && varies[id]; });
    if (node.has_bodies() || (gives_varying && !takes_varying)) {
      modes.push_back(Mode::Interpreted);
    } else {
      modes.push_back(takes_varying ? Mode::PlannedOnRepeat : Mode::Planned);
    }
  }
  return modes;
}

}  // namespace

Schedule::Schedule(const Graph& graph, Constants constants, Workspace& workspace)
    : graph_(graph),
      aliases_(graph),
      constants_(std::move(constants)),
      workspace_(workspace),
      last_use_(graph.values.size()),
      modes_(modes_of(graph)),
      starting_at_(graph.nodes.size()) {
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for_each_use(graph.nodes[i], [&](ValueId value) { last_use_[value] = i; });
    schedule_bodies(graph.nodes[i]);
  }
  for (const Operand& output : graph.outputs) {
    for_each_use(output, [&](ValueId value) { last_use_[value] = graph.nodes.size(); });
  }
  hooks_.run_body = [this](const Graph& body, const Stack& inputs) {
    return bodies_.at(&body)->run(inputs);
  };
}

void Schedule::schedule_bodies(const Node& node) {
  for (const Graph& body : node.control.bodies) {
    Constants inner;
    for (size_t i = node.control.carried + node.control.sliced; i < node.inputs.size(); ++i) {
      const auto constant = constants_.find(node.inputs[i].value);
      if (constant != constants_.end()) inner.emplace(body.inputs[i], constant->second);
    }
    bodies_[&body] = std::make_unique<Schedule>(body, std::move(inner), workspace_);
  }
}

Stack Schedule::run(const Stack& inputs) const {
  throw_if_cancelled();
  std::unordered_map<ValueId, IValue> live;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!constants_.contains(graph_.inputs[i])) live.emplace(graph_.inputs[i], inputs[i]);
  }
  for (size_t begin = 0; begin < graph_.nodes.size();) {
    const Segment& segment = segment_at(begin);
    Stack arguments;
    arguments.reserve(segment.inputs.size());
    for (const ValueId value : segment.inputs) arguments.push_back(live.at(value));
    Stack results;
    try {
      results = segment.run(arguments, workspace_, hooks_);
    } catch (const UnplannableNode& unplannable) {
      cut(begin, begin + unplannable.index);
      continue;
    }
    begin += segment.nodes.size();
    for (const ValueId value : segment.inputs) {
      if (last_use_[value] < begin) live.erase(value);
    }
    for (size_t i = 0; i < results.size(); ++i) {
      live.emplace(segment.outputs[i].value, std::move(results[i]));
    }
  }
  return evaluate(graph_.outputs, [&](ValueId value) {
    const auto found = live.find(value);
    return found != live.end() ? found->second : constants_.at(value);
  });
}

size_t Schedule::planned_segments() const {
  size_t count = 0;
  for (size_t begin = 0; begin < graph_.nodes.size(); begin += segment_at(begin).nodes.size()) {
    count += segment_at(begin).mode != Mode::Interpreted ? 1 : 0;
  }
  return count;
}

const Segment& Schedule::segment_at(size_t begin) const {
  if (const Segment* known = starting_at_[begin].load()) return *known;
  const std::lock_guard lock(mutex_);
  const Segment* known = starting_at_[begin].load();
  return known != nullptr ? *known : make_segment(begin);
}

void Schedule::cut(size_t begin, size_t node) const {
  const std::lock_guard lock(mutex_);
  modes_[node] = Mode::Interpreted;
  ++cuts_;
  make_segment(begin);
}

const Segment& Schedule::make_segment(size_t begin) const {
  // A cut wastes work on the whole of a segment, so in a graph that has shown many they are short.
  constexpr size_t kManyCuts = 8;
  constexpr size_t kShortSegment = 128;
  const size_t limit =
      std::min(cuts_ < kManyCuts ? SIZE_MAX : begin + kShortSegment, modes_.size());
  size_t end = begin;
  while (end < limit && modes_[end] == modes_[begin]) ++end;
  Segment& segment = segments_.emplace_back();
  segment.mode = modes_[begin];
  segment.nodes = ArrayRef<Node>(graph_.nodes).slice(begin, end - begin);
  list_values(segment, begin, end);
  starting_at_[begin] = &segment;
  return segment;
}

void Schedule::list_values(Segment& segment, size_t begin, size_t end) const {
  std::unordered_set<ValueId> known;
  const auto take = [&](ValueId value) {
    if (!known.insert(value).second) return;
    if (const auto constant = constants_.find(value); constant != constants_.end()) {
      segment.weights.push_back(value);
      segment.weight_values.push_back(constant->second);
    } else {
      segment.inputs.push_back(value);
      segment.is_anchored.push_back(aliases_.is_written(value) || aliases_.is_observed(value));
    }
  };
  for (size_t i = begin; i < end; ++i) {
    for_each_use(graph_.nodes[i], take);
    for (const ValueId output : graph_.nodes[i].outputs) {
      if (output == kNoValue) continue;
      known.insert(output);
      if (last_use_[output] >= end) segment.outputs.push_back(Operand::of_value(output));
    }
  }
}

}  // namespace rush
