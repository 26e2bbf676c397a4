#include "runtime/executable.h"

#include <algorithm>

#include <rushlight/run_options.h>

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

// Only an operator that returns its argument without declaring so leads to that.
bool is_models_own(const TensorBase& output, const Stack& state, const PreparedWeights& weights) {
  const auto is_viewed = [&](const IValue& held) { return output.is_alias_of(held.to_tensor()); };
  return weights.constant_storages.contains(output.impl().storage) ||
         std::any_of(state.begin(), state.end(), is_viewed);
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
      arenas_(resolve_device(options.device)),
      setting_{.graph = graph_,
               .device = resolve_device(options.device),
               .arenas = arenas_,
               .plan_cache_bytes = plan_cache_bytes(program),
               .disabled_passes = disabled_plan_passes(options)} {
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

  maker_.emplace(program, recipe, aliases, options, device());
  const auto is_written = [&](ValueId value) { return aliases.is_written(value); };
  const auto settle = [&](Stack& results, ArrayRef<ValueId> values) {
    blank_out_state(results, values, is_written, program);
    if (!options.keep_mapping) copy_out_of_file(results, program);
  };
  WeightValues values;
  if (run_weights_recipe) {
    values.prepared = run_weights_recipe(std::move(recipe), program, settle);
  } else {
    values =
        maker_->first_values(run_recipe(std::move(recipe), program, settle, device()), program);
  }
  finish_work(device());
  turn_state_into_inputs(aliases, weight_names);
  sets_.emplace(std::make_unique<const PreparedWeights>(setting_, std::move(values)));
}

void Executable::turn_state_into_inputs(const Aliases& aliases,
                                        const std::unordered_map<ValueId, std::string>& names) {
  setting_.values = std::exchange(graph_.weights, {});
  for (const ValueId value : setting_.values) {
    const bool is_state = aliases.is_written(value);
    setting_.is_state.push_back(is_state);
    (is_state ? graph_.inputs : graph_.weights).push_back(value);
    if (is_state) state_names_.push_back(names.at(value));
  }
}

TensorBase Executable::weight(std::string_view name, WeightSet set) const {
  const WeightSets::Lease weights(*sets_, set);
  const TensorBase& original = weights->values.originals[maker_->table().slot_of(name)];
  check<ValueError>(original.defined(),
                    "the model does not hold the weight {} as it was given. Load it with "
                    "keep_weights.",
                    rush::quoted(name));
  const LastingTensors lasting;
  return Tensor(original).to(Device(kCPU), /*non_blocking=*/false, /*copy=*/true);
}

void Executable::update_weights(const NamedTensors& given, const UpdateOptions& options) {
  const LastingTensors lasting;
  const DeviceScope scope(device());
  const HostFallbackScope fallback(allows_cpu_fallback_);
  sets_->update(options.set, [&](const PreparedWeights& base) {
    WeightValues values = maker_->updated(base.values, given, options);
    finish_work(device());
    return std::make_unique<const PreparedWeights>(setting_, std::move(values));
  });
}

Stack Executable::fresh_state() const { return fresh_state(*active_weights()); }

Stack Executable::fresh_state(const PreparedWeights& weights) const {
  const LastingTensors lasting;
  Stack state = copy_unwritten_state(weights.first_state);
  if (!state.empty()) finish_work(device());
  return state;
}

void Executable::reset(Stack& state) const {
  const WeightSets::Lease weights = active_weights();
  const LastingTensors lasting;
  reset_state(state, weights->first_state);
  finish_work(device());
}

std::vector<TensorBase> Executable::run(ArrayRef<TensorBase> inputs) const {
  const WeightSets::Lease weights = active_weights();
  return run(inputs, fresh_state(*weights), *weights);
}

std::vector<TensorBase> Executable::run(ArrayRef<TensorBase> inputs, const Stack& state) const {
  return run(inputs, state, *active_weights());
}

std::vector<TensorBase> Executable::run(ArrayRef<TensorBase> inputs, const Stack& state,
                                        const PreparedWeights& weights) const try {
  const PlainModes modes;
  const DeviceScope scope(device());
  const HostFallbackScope fallback(allows_cpu_fallback_);
  Stack prepared = input_checks_.prepare(inputs, device());
  input_checks_.check_sizes(prepared);
  check_written_inputs(inputs);
  // A plan writes behind the back of autograd, which may have saved the tensor.
  for (const size_t i : written_inputs_) begin_write(inputs[i], device());
  for (const size_t i : observed_inputs_) prepared[i] = at_offset_zero(prepared[i].to_tensor());
  prepared.insert(prepared.end(), state.begin(), state.end());

  std::vector<TensorBase> outputs;
  for (const IValue& result : weights.schedule->run(prepared)) {
    const TensorBase& output = result.to_tensor();
    const bool needs_copy =
        output.defined() && (is_lazy(output) || is_models_own(output, state, weights));
    outputs.push_back(needs_copy ? plain_copy(output) : output);
  }
  for (const size_t i : written_inputs_) {
    if (!prepared[i].to_tensor().is_alias_of(inputs[i])) copy(inputs[i], prepared[i].to_tensor());
  }
  finish_work(device());
  return outputs;
} catch (const CancelledError&) {
  // The caller may free its inputs as soon as it hears of this.
  finish_work(device());
  throw;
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
