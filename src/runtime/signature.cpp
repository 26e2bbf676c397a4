#include "runtime/signature.h"

#include "runtime/input_checks.h"

namespace rush {
namespace {

DimensionInfo describe_dimension(const ExportedProgram& program, const SymExpr& size) {
  if (const std::optional<int64_t> fixed = size.constant()) return {size.str(), *fixed, fixed};
  const SizeRange* range = find_range(program.ranges, size);
  if (range == nullptr) return {size.str(), 0, std::nullopt};
  return {size.str(), range->min.value_or(0), range->max};
}

TensorInfo describe_value(const ExportedProgram& program, const std::string& name, ValueId value) {
  const ValueInfo& info = program.graph.values[value];
  TensorInfo described{name, info.dtype, {}};
  for (const SymExpr& size : info.sizes) {
    described.dimensions.push_back(describe_dimension(program, size));
  }
  return described;
}

}  // namespace

std::vector<TensorInfo> describe_inputs(const ExportedProgram& program) {
  std::vector<TensorInfo> inputs;
  for (size_t i = 0; i < program.graph.inputs.size(); ++i) {
    inputs.push_back(describe_value(program, program.input_names[i], program.graph.inputs[i]));
  }
  return inputs;
}

std::vector<TensorInfo> describe_outputs(const ExportedProgram& program) {
  std::vector<TensorInfo> outputs;
  for (size_t i = 0; i < program.graph.outputs.size(); ++i) {
    const Operand& output = program.graph.outputs[i];
    const std::string& name = program.output_names[i];
    if (output.is_value()) {
      outputs.push_back(describe_value(program, name, output.value));
    } else if (output.literal.is_number()) {
      outputs.push_back({name, output.literal.to_scalar().type(), {}});
    } else {
      outputs.push_back({name, ScalarType::Undefined, {}});
    }
  }
  return outputs;
}

}  // namespace rush
