#include "exported/trainable_program.h"

#include "graph/aliases.h"
#include "graph/interpreter.h"
#include "graph/passes/passes.h"
#include "io/stored_tensor.h"
#include "runtime/executable.h"

namespace rush::detail {
namespace {

// They only restate the example's dtypes, which a caller's autocast changes.
void remove_dtype_assertions(Graph& graph) {
  for_each_graph(graph, [](Graph& each) {
    std::erase_if(each.nodes,
                  [](const Node& node) { return node.is("aten::_assert_tensor_metadata"); });
  });
}

}  // namespace

TrainableProgram::TrainableProgram(std::string_view source, ExportedProgram program,
                                   io::pt2::ArchiveParts archive_parts)
    : interface(source, program),
      input_checks(program),
      graph(std::move(program.graph)),
      weights(std::move(program.weights)),
      parts(std::move(archive_parts)) {
  for (Weight& weight : weights) weight.tensor.reset();
  adapt_graph(graph, kCPU);
  remove_dtype_assertions(graph);
  const Aliases aliases(graph);
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    if (aliases.is_written(graph.inputs[i])) written_inputs.push_back(i);
    if (aliases.is_observed(graph.inputs[i])) observed_inputs.push_back(i);
  }
}

const Graph& TrainableProgram::graph_on(Device device) const {
  if (device.is_cpu()) return graph;
  const std::lock_guard lock(mutex_);
  const auto [placed, is_new] = placed_graphs_.try_emplace(device.str(), graph);
  if (is_new) place_on_device(placed->second, device);
  return placed->second;
}

std::vector<Tensor> TrainableProgram::run(const std::vector<Tensor>& inputs,
                                          const std::vector<Tensor>& weight_tensors,
                                          Device device) const {
  Stack prepared =
      input_checks.prepare(std::vector<TensorBase>(inputs.begin(), inputs.end()), device);
  input_checks.check_sizes(prepared);
  // Where the layout fits, the caller's own tensor goes in, with its history.
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (prepared[i].is_tensor() && prepared[i].to_tensor().is_alias_of(inputs[i]))
      prepared[i] = inputs[i];
  }
  // The offsets that a graph gives to `as_strided` assume an input at the start of its storage.
  for (const size_t i : observed_inputs) {
    if (prepared[i].to_tensor().storage_offset() != 0) prepared[i] = inputs[i].clone();
  }

  const Stack results =
      interpret(graph_on(device), prepared, Stack(weight_tensors.begin(), weight_tensors.end()),
                {.follows_regions = true});
  for (const size_t i : written_inputs) {
    const Tensor written(prepared[i].to_tensor());
    if (!written.is_same(inputs[i])) inputs[i].copy_(written);
  }
  std::vector<Tensor> outputs;
  for (const IValue& result : results) {
    outputs.emplace_back(result.is_number() ? io::number_as_tensor(result.to_scalar())
                                            : result.to_tensor());
  }
  return outputs;
}

}  // namespace rush::detail
