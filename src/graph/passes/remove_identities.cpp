#include "graph/passes/passes.h"
#include "graph/rewriter.h"

namespace rush {
namespace {

bool is_idle_dropout(const Node& node) {
  const Schema& schema = node.op->schema();
  const bool is_dropout = schema.name.ends_with("dropout") || schema.name.ends_with("dropout_");
  return is_dropout && schema.returns.size() == 1 &&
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

bool is_identity(const Rewriter& rewriter, const Node& node) {
  if (node.outputs.size() != 1 || node.outputs.front() == kNoValue) return false;
  if (node.inputs.empty() || !node.inputs.front().is_value()) return false;
  return node.is("aten::detach_") || is_idle_dropout(node) || is_idle_conversion(rewriter, node);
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
