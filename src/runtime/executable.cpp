#include "runtime/executable.h"

#include <algorithm>

#include "core/check.h"
#include "core/current_device.h"
#include "core/make_tensor.h"
#include "core/overlap.h"
#include "core/text.h"
#include "dispatch/host_fallback.h"
#include "graph/passes/passes.h"
#include "graph/passes/pipeline.h"
#include "ops/destination.h"
#include "runtime/finish_work.h"
#include "runtime/plain_modes.h"
#include "runtime/plain_tensor.h"
#include "runtime/plan_passes/pipeline.h"
#include "runtime/recipe.h"
#include "runtime/state.h"
#include "runtime/weights.h"

namespace rush {
namespace {

// Little beside the weights, yet enough for hundreds of shapes of BERT-base, and for a few of a
// graph of any size.
size_t plan_cache_bytes(const ExportedProgram& program) {
  constexpr size_t kLeast = size_t{16} << 20;
  constexpr size_t kMostForWeights = size_t{256} << 20;
  constexpr size_t kPerNode = size_t{8} << 10;
  size_t for_weights = 0;
  for (const Weight& weight : program.weights) {
    for_weights = std::min(for_weights + weight.tensor.nbytes() / 6, kMostForWeights);
  }
  size_t nodes = 0;
  for_each_graph(program.graph, [&](const Graph& graph) { nodes += graph.nodes.size(); });
  return std::max({kLeast, for_weights, nodes * kPerNode});
}

void copy(const TensorBase& destination, const TensorBase& source) {
  static const Operator& op = get_operator("aten::copy_");
  op.call({destination, source});
}

// The offsets that a graph gives to `as_strided` assume an input at the start of its storage.
TensorBase at_offset_zero(const TensorBase& input) {
  if (input.storage_offset() == 0) return input;
  TensorBase moved =
      allocate_tensor({input.sizes(), input.strides(), input.dtype()}, input.device());
  copy(moved, input);
  return moved;
}

}  // namespace

void adapt_graph(Graph& graph, Device device) {
  place_on_device(graph, device);
  apply_autocast(graph);
}

Executable::Executable(ExportedProgram program, const LoadOptions& options,
                       const RecipeRunner& run_weights_recipe)
    : allows_cpu_fallback_(options.allow_cpu_fallback),
      input_checks_(program),
      input_names_(program.input_names),
      workspace_{resolve_device(options.device), PlanCache(plan_cache_bytes(program)),
                 ArenaPool(resolve_device(options.device)), disabled_plan_passes(options)} {
  const DeviceScope scope(device());
  const HostFallbackScope fallback(allows_cpu_fallback_);
  link_shared_weights(program);
  graph_ = std::move(program.graph);
  std::unordered_map<ValueId, std::string> weight_names;
  for (size_t i = 0; i < graph_.weights.size(); ++i) {
    weight_names[graph_.weights[i]] = program.weights[i].name;
  }
  // Passes work out small masks, which they must be able to read, and add factories of their own.
  adapt_graph(graph_, kCPU);
  optimise(graph_, options);
  Graph recipe = split_off_constants(graph_);
  own_outputs(graph_);
  if (!device().is_cpu()) {
    place_on_device(recipe, device());
    place_on_device(graph_, device());
  }

  const Aliases aliases(graph_);
  for (size_t i = 0; i < graph_.inputs.size(); ++i) {
    if (aliases.is_written(graph_.inputs[i])) written_inputs_.push_back(i);
    if (aliases.is_observed(graph_.inputs[i])) observed_inputs_.push_back(i);
  }

  const auto settle = [&](Stack& results, ArrayRef<ValueId> values) {
    blank_out_state(results, values, aliases, program);
    if (!options.keep_mapping) copy_out_of_file(results, program);
  };
  const Stack weights = run_weights_recipe
                            ? run_weights_recipe(std::move(recipe), program, settle)
                            : run_recipe(std::move(recipe), program, settle, device());
  finish_work(device());
  Schedule::Constants constants = take_state_from(weights, aliases, weight_names);
  schedule_ = std::make_unique<const Schedule>(graph_, std::move(constants), workspace_);
}

// Turns the weights that are written into inputs, and returns the others.
Schedule::Constants Executable::take_state_from(
    const Stack& weights, const Aliases& aliases,
    const std::unordered_map<ValueId, std::string>& names) {
  Schedule::Constants constants;
  for (size_t slot = 0; slot < weights.size(); ++slot) {
    const ValueId value = graph_.weights[slot];
    if (aliases.is_written(value)) {
      graph_.inputs.push_back(value);
      state_names_.push_back(names.at(value));
      exported_state_.push_back(weights[slot]);
    } else {
      constants.emplace(value, weights[slot]);
      for (const TensorBase& tensor : weights[slot].tensors()) {
        if (tensor.defined()) constant_storages_.insert(tensor.impl().storage);
      }
    }
  }
  std::erase_if(graph_.weights, [&](ValueId value) { return !constants.contains(value); });
  return constants;
}

Stack Executable::fresh_state() const {
  const LastingTensors lasting;
  Stack state = copy_unwritten_state(exported_state_);
  if (!state.empty()) finish_work(device());
  return state;
}

void Executable::reset(Stack& state) const {
  const LastingTensors lasting;
  reset_state(state, exported_state_);
  finish_work(device());
}

std::vector<TensorBase> Executable::run(ArrayRef<TensorBase> inputs) const {
  return run(inputs, fresh_state());
}

std::vector<TensorBase> Executable::run(ArrayRef<TensorBase> inputs, const Stack& state) const {
  const PlainModes modes;
  const DeviceScope scope(device());
  const HostFallbackScope fallback(allows_cpu_fallback_);
  Stack prepared = input_checks_.prepare(inputs, workspace_.device);
  input_checks_.check_sizes(prepared);
  check_written_inputs(inputs);
  // A plan writes behind the back of autograd, which may have saved the tensor.
  for (const size_t i : written_inputs_) begin_write(inputs[i], workspace_.device);
  for (const size_t i : observed_inputs_) prepared[i] = at_offset_zero(prepared[i].to_tensor());
  prepared.insert(prepared.end(), state.begin(), state.end());

  std::vector<TensorBase> outputs;
  for (const IValue& result : schedule_->run(prepared)) {
    const TensorBase& output = result.to_tensor();
    const bool needs_copy = output.defined() && (is_lazy(output) || is_models_own(output, state));
    outputs.push_back(needs_copy ? plain_copy(output) : output);
  }
  for (const size_t i : written_inputs_) {
    if (!prepared[i].to_tensor().is_alias_of(inputs[i])) copy(inputs[i], prepared[i].to_tensor());
  }
  finish_work(device());
  return outputs;
}

// Only an operator that returns its argument without declaring so leads to that.
bool Executable::is_models_own(const TensorBase& output, const Stack& state) const {
  const auto is_viewed = [&](const IValue& held) { return output.is_alias_of(held.to_tensor()); };
  return constant_storages_.contains(output.impl().storage) ||
         std::any_of(state.begin(), state.end(), is_viewed);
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

}  // namespace rush
