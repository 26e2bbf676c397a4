#include "graph/passes/passes.h"
#include "graph/rewriter.h"

namespace rush {
namespace {

bool is_idle_dropout(const Node& node) {
  const Schema& schema = node.op->schema();
  const bool is_dropout = schema.name.starts_with("aten::") &&
                          (schema.name.ends_with("dropout") || schema.name.ends_with("dropout_"));
  return is_dropout && schema.returns.size() == 1 && schema.find_argument("train") &&
         (literal_number(node.input("train")) == 0 || literal_number(node.input("p")) == 0);
}

// A model runs on one device, so only the dtype and the format can change.
bool is_idle_conversion(const Rewriter& rewriter, const Node& node) {
  const bool is_to = node.op->schema().name == "aten::to";
  if (!is_to && !node.is("aten::type_as")) return false;
  if (is_to &&
      (literal_number(node.input("copy")) != 0 || !node.input("memory_format").is_none())) {
    return false;
  }
  const ValueInfo* from = rewriter.tensor_info(node.inputs.front());
  const ValueInfo* to = rewriter.tensor_info(Operand::of_value(node.outputs.front()));
  return from != nullptr && to != nullptr && from->dtype == to->dtype;
}

// Decomposition turns dropout at inference into `clone`.
bool is_idle_copy(const Rewriter& rewriter, const Node& node) {
  if (!node.is("aten::clone") || !node.input("memory_format").is_none()) return false;
  const Aliases& aliases = rewriter.aliases();
  const ValueId copy = node.outputs.front();
  if (aliases.touches_written(node) || aliases.may_be_output(copy) || aliases.is_observed(copy)) {
    return false;
  }
  const ValueInfo* from = rewriter.tensor_info(node.inputs.front());
  const ValueInfo* to = rewriter.tensor_info(Operand::of_value(copy));
  return from != nullptr && from->has_example() &&
         IntArrayRef(from->example_strides) == IntArrayRef(to->example_strides);
}

bool is_identity(const Rewriter& rewriter, const Node& node) {
  if (node.outputs.size() != 1 || node.outputs.front() == kNoValue) return false;
  if (node.inputs.empty() || !node.inputs.front().is_value()) return false;
  return node.is("aten::detach_") || is_idle_dropout(node) || is_idle_conversion(rewriter, node) ||
         is_idle_copy(rewriter, node);
}

}  // namespace

void remove_identities(Graph& graph) {
  Rewriter rewriter(graph);
  rewriter.run([&](Node& node) {
    // It restates what export saw, and the checks on the inputs keep that true.
    if (node.is("aten::_assert_tensor_metadata")) return true;
    if (!is_identity(rewriter, node)) return false;
    rewriter.replace(node.outputs.front(), node.inputs.front().value);
    return true;
  });
}

}  // namespace rush
