#include "runtime/executable.h"

#include "core/check.h"
#include "core/overlap.h"
#include "core/text.h"
#include "graph/aliases.h"
#include "graph/interpreter.h"
#include "graph/passes/passes.h"
#include "runtime/weights.h"

namespace rush {
namespace {

// Some fifty shapes of a BERT-sized graph.
constexpr size_t kPlanCacheBytes = size_t{16} << 20;

// Export bakes the example's device into factories and conversions.
void move_to_device(Graph& graph, Device device) {
  for (Node& node : graph.nodes) {
    for (Operand& operand : node.inputs) {
      if (operand.literal.kind() == IValue::Kind::Device) operand.literal = device;
    }
  }
}

std::vector<size_t> written_among(const std::vector<ValueId>& values, const Aliases& aliases) {
  std::vector<size_t> indices;
  for (size_t i = 0; i < values.size(); ++i) {
    if (aliases.is_written(values[i])) indices.push_back(i);
  }
  return indices;
}

}  // namespace

Executable::Executable(ExportedProgram program, Device device, bool keep_mapping)
    : device_(device),
      input_checks_(program),
      input_names_(program.input_names),
      plans_(kPlanCacheBytes),
      arenas_(device) {
  link_shared_weights(program);
  graph_ = std::move(program.graph);
  move_to_device(graph_, device);
  for (const Pass& pass : optimisation_passes()) pass.run(graph_);
  const Graph recipe = split_off_constants(graph_);
  own_outputs(graph_);

  const Aliases aliases(graph_);
  written_weights_ = written_among(graph_.weights, aliases);
  written_inputs_ = written_among(graph_.inputs, aliases);

  weights_ = prepare_weights(recipe, program);
  if (!keep_mapping) copy_out_of_file(weights_, program);
}

std::vector<TensorBase> Executable::run(ArrayRef<TensorBase> inputs) const {
  const Stack prepared = input_checks_.prepare(inputs, device_);
  check_written_inputs(inputs);
  std::vector<TensorBase> outputs =
      written_weights_.empty() ? compute(prepared, weights_)
                               : compute(prepared, with_own_copies(weights_, written_weights_));
  for (const size_t i : written_inputs_) {
    if (prepared[i].to_tensor().is_alias_of(inputs[i])) continue;
    get_operator("aten::copy_").call({inputs[i], prepared[i]});
  }
  return outputs;
}

// The graph was optimised, and is planned, as if each input had memory of its own.
void Executable::check_written_inputs(ArrayRef<TensorBase> inputs) const {
  for (const size_t written : written_inputs_) {
    for (size_t other = 0; other < inputs.size(); ++other) {
      const bool overlaps = other == written
                                ? overlaps_itself(inputs[written])
                                : overlap_of(inputs[written], inputs[other]) != Overlap::None;
      if (!overlaps) continue;
      fail<ValueError>("the model writes to input {}, which shares memory with {}. Clone it first.",
                       rush::quoted(input_names_[written]),
                       other == written ? "itself" : rush::quoted(input_names_[other]));
    }
  }
}

std::vector<TensorBase> Executable::compute(const Stack& inputs, const Stack& weights) const {
  PlanKey key = plan_key(inputs);
  std::optional<Plan> plan = plans_.take(key);
  if (!plan) {
    input_checks_.check_sizes(inputs);
    if (depends_on_data_) return compute_eagerly(inputs, weights);
    try {
      plan = specialise(graph_, inputs, weights, device_);
    } catch (const DataDependence&) {
      depends_on_data_ = true;
      return compute_eagerly(inputs, weights);
    }
  }
  std::unique_ptr<Arena> arena = arenas_.take(plan->arena_bytes);
  std::vector<TensorBase> outputs = plan->run(inputs, weights, arena->data());
  arenas_.put(std::move(arena));
  plans_.put(std::move(key), *std::move(plan));
  return outputs;
}

std::vector<TensorBase> Executable::compute_eagerly(const Stack& inputs,
                                                    const Stack& weights) const {
  std::vector<TensorBase> outputs;
  for (const IValue& output : interpret(graph_, inputs, weights)) {
    outputs.push_back(output.to_tensor());
  }
  return outputs;
}

}  // namespace rush
