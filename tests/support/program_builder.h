#pragma once

#include <rushlight/tensor.h>

#include "graph/interpreter.h"
#include "graph/program.h"
#include "graph/rewriter.h"

namespace rush::testing {

/// Does what `torch.export` does: runs each call on examples, and records it with what it gave.
class ProgramBuilder {
 public:
  Operand input(const Tensor& example) {
    program_.example_inputs.push_back(example.clone());
    program_.input_names.push_back("x" + std::to_string(program_.graph.inputs.size()));
    return define(example.clone(), program_.graph.inputs);
  }

  Operand weight(const Tensor& tensor) {
    program_.weights.push_back({.name = "w", .tensor = tensor});
    return define(tensor.clone(), program_.graph.weights);
  }

  /// Records nothing if the call throws.
  Operand call(std::string_view name, std::vector<Operand> inputs) {
    return call_for_all(name, std::move(inputs))[0];
  }

  /// The same, for an operator that gives several tensors.
  std::vector<Operand> call_for_all(std::string_view name, std::vector<Operand> inputs) {
    Node node = make_node(name, std::move(inputs));
    const Stack arguments =
        evaluate(node.inputs, [&](ValueId value) { return IValue(examples_[value]); });
    std::vector<Operand> results;
    for (const IValue& result : node.op->call(arguments)) {
      results.push_back(define(Tensor(result.to_tensor()), node.outputs));
    }
    program_.graph.nodes.push_back(std::move(node));
    return results;
  }

  const Tensor& example(const Operand& operand) const { return examples_[operand.value]; }

  ExportedProgram finish(std::vector<Operand> outputs) {
    program_.graph.outputs = std::move(outputs);
    return program_;
  }

 private:
  Operand define(const Tensor& example, std::vector<ValueId>& list) {
    examples_.push_back(example);
    list.push_back(program_.graph.add_value(
        {.dtype = example.dtype(),
         .sizes = std::vector<SymExpr>(example.sizes().begin(), example.sizes().end()),
         .example_sizes = example.sizes(),
         .example_strides = example.strides()}));
    return Operand::of_value(list.back());
  }

  ExportedProgram program_;
  std::vector<Tensor> examples_;
};

// gpu/matches_cpu.h has an `ints` too, which the linker must not take for this one.
inline namespace of_programs {
inline Operand ints(IntArrayRef values) { return literal(values); }
}  // namespace of_programs

inline std::vector<TensorBase> clones_of(const std::vector<TensorBase>& tensors) {
  std::vector<TensorBase> clones;
  for (const TensorBase& tensor : tensors) clones.push_back(Tensor(tensor).clone());
  return clones;
}

/// Runs a graph as it stands, on private copies of the program's weights.
inline Stack interpret_on(const Graph& graph, const ExportedProgram& program,
                          const std::vector<TensorBase>& inputs) {
  Stack weights;
  for (const Weight& weight : program.weights) weights.emplace_back(Tensor(weight.tensor).clone());
  return interpret(graph, Stack(inputs.begin(), inputs.end()), weights);
}

/// The rule for float32 models: within 2e-4 of the largest value.
inline bool matches(const TensorBase& actual, const TensorBase& expected) {
  const Tensor reference(expected);
  if (actual.sizes() != expected.sizes() || actual.dtype() != expected.dtype()) return false;
  if (expected.numel() == 0) return true;
  const double error = Tensor(actual).sub(reference).abs().max().item<double>();
  return error <= 2e-4 * reference.abs().max().item<double>() + 1e-6;
}

}  // namespace rush::testing
