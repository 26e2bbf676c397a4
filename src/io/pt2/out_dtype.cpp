#include "io/pt2/out_dtype.h"

#include "core/check.h"
#include "io/pt2/arguments.h"
#include "io/pt2/codes.h"

namespace rush::io::pt2 {
namespace {

bool is_tensor(const Graph& graph, const Operand& operand) {
  return operand.is_value() && !graph.values[operand.value].number;
}

ValueId add_like(Graph& graph, ValueId like, ScalarType dtype) {
  ValueInfo info = graph.values[like];
  info.dtype = dtype;
  info.shares_storage_with = kNoValue;
  return graph.add_value(std::move(info));
}

void append_cast(Graph& graph, ValueId from, ValueId to) {
  const Operand dtype = Operand::of_literal(graph.values[to].dtype);
  Node node = implied_call(graph, "aten::to.dtype", {Operand::of_value(from), dtype});
  node.name = "cast of " + graph.values[from].name;
  node.outputs = {to};
  graph.nodes.push_back(std::move(node));
}

}  // namespace

// The node's arguments are the operator, the result's dtype, and then the operator's own.
void read_widened_call(Node call, const Json& json, Scope& scope) {
  Graph& graph = scope.graph();
  const std::vector<Json> inputs = json["inputs"].elements();
  std::vector<Operand> operands;
  for (size_t i = 2; i < inputs.size(); ++i) operands.push_back(scope.operand(inputs[i]["arg"]));
  std::vector<ValueId> results = scope.define_all(json["outputs"].elements());
  check_results(graph, call.op->schema(), results);
  check<FileError>(!operands.empty() && results.size() == 1 && results[0] != kNoValue &&
                       !graph.values[results[0]].number,
                   "the archive is inconsistent: out_dtype must take and give a tensor");

  ScalarType wide = read_dtype(inputs[1]["arg"]["as_scalar_type"]);
  for (const Operand& operand : operands) {
    if (is_tensor(graph, operand)) wide = promoteTypes(wide, graph.values[operand.value].dtype);
  }
  Arguments arguments(call.op->schema());
  for (Operand& operand : operands) {
    if (is_tensor(graph, operand)) {
      const ValueId narrow = operand.value;
      operand.value = add_like(graph, narrow, wide);
      append_cast(graph, narrow, operand.value);
    }
    arguments.add({}, std::move(operand));
  }
  call.inputs = std::move(arguments).complete(graph);
  const ValueId wide_result = add_like(graph, results[0], wide);
  call.outputs = {wide_result};
  graph.nodes.push_back(std::move(call));
  append_cast(graph, wide_result, results[0]);
}

}  // namespace rush::io::pt2
