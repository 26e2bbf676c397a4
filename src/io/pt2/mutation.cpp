#include "io/pt2/mutation.h"

#include <algorithm>
#include <map>

#include "core/text.h"
#include "graph/aliases.h"
#include "io/pt2/arguments.h"

namespace rush::io::pt2 {
namespace {

bool is_tensor(const Graph& graph, const Operand& operand) {
  return operand.is_value() && !graph.values[operand.value].number;
}

Operand append_call(Graph& graph, Node node, const std::string& name, ValueId result) {
  node.name = name;
  node.outputs = {result};
  graph.nodes.push_back(std::move(node));
  return Operand::of_value(result);
}

// The node's outputs are the operator's results, or one None, and then the written copies.
class FunctionalisedCall {
 public:
  FunctionalisedCall(Node call, const Json& json, Scope& scope)
      : call_(std::move(call)), graph_(scope.graph()) {
    const std::vector<Json> inputs = json["inputs"].elements();
    for (size_t i = 1; i < inputs.size(); ++i) {
      given_.emplace(inputs[i]["name"].string(), scope.operand(inputs[i]["arg"]));
    }
    const std::vector<Json> outputs = json["outputs"].elements();
    const size_t result_count = std::max<size_t>(call_.op->schema().returns.size(), 1);
    for (size_t i = 0; i < outputs.size(); ++i) {
      std::vector<ValueId>& list = i < result_count ? call_.outputs : copies_;
      for (const ValueId value : scope.define(outputs[i])) list.push_back(value);
    }
  }

  void append() && {
    const Schema& schema = call_.op->schema();
    const std::optional<Operand> bases = take("_all_bases");
    if (bases) bases_ = copied(*bases).items;
    Arguments arguments(schema);
    for (const Argument& argument : schema.arguments) {
      if (!argument.is_written) continue;
      arguments.add(argument.name, bases ? views_for(argument) : copied(need(argument.name)));
    }
    check<FileError>(copies_made_ == copies_.size(),
                     "the archive is inconsistent: the call writes to {} tensors, but returns {}",
                     copies_made_, copies_.size());
    for (auto& [name, operand] : given_) arguments.add(name, std::move(operand));
    call_.inputs = std::move(arguments).complete(graph_);
    check_results(graph_, schema, call_.outputs);
    graph_.nodes.push_back(std::move(call_));
  }

 private:
  std::optional<Operand> take(const std::string& name) {
    auto entry = given_.extract(name);
    return entry.empty() ? std::nullopt : std::optional(std::move(entry.mapped()));
  }

  Operand need(const std::string& name) {
    std::optional<Operand> operand = take(name);
    check<FileError>(operand.has_value(), "the archive is inconsistent: argument {} is missing",
                     rush::quoted(name));
    return *std::move(operand);
  }

  Operand copied(Operand operand) {
    for (Operand& item : operand.items) item = copied(item);
    if (operand.kind == Operand::Kind::List || !(operand.is_value() || operand.is_none())) {
      return operand;
    }
    check<FileError>(copies_made_ < copies_.size(),
                     "the archive is inconsistent: the call returns too few tensors");
    const ValueId copy = copies_[copies_made_++];
    if (operand.is_none() && copy == kNoValue) return operand;
    check<FileError>(copy != kNoValue && !graph_.values[copy].number,
                     "the archive is inconsistent: what the call writes to is not a tensor");
    return append_call(graph_, implied_call(graph_, "aten::clone", {operand}),
                       "copy for " + call_.name, copy);
  }

  Operand views_for(const Argument& argument) {
    const std::string prefix = "_" + argument.name;
    if (!argument.type.is_list) return view_for(prefix);
    const Operand length = need(prefix + "_length");
    if (length.is_none()) return {};
    std::vector<Operand> views;
    for (int64_t i = 0; i < length.literal.to_int(); ++i) {
      views.push_back(view_for(fmt::format("{}_{}", prefix, i)));
    }
    return Operand::of_list(std::move(views));
  }

  // The second version passes whole storages, and says how each argument views one.
  Operand view_for(const std::string& prefix) {
    const Operand index = need(prefix + "_base_index");
    if (index.is_none()) return {};
    const auto place = static_cast<size_t>(index.literal.to_int());
    check<FileError>(place < bases_.size() && bases_[place].is_value(),
                     "the archive is inconsistent: an argument views a tensor that is not passed");
    const Operand& base = bases_[place];
    take(prefix + "_alias");
    Node view;
    if (const std::optional<Operand> size = take(prefix + "_size")) {
      view =
          implied_call(graph_, "aten::as_strided",
                       {base, *size, need(prefix + "_stride"), need(prefix + "_storage_offset")});
    } else if (const std::optional<Operand> dim = take(prefix + "_slice_dim")) {
      view = implied_call(graph_, "aten::slice.Tensor",
                          {base, *dim, need(prefix + "_slice_start"), need(prefix + "_slice_end")});
    } else {
      return base;
    }
    const std::string name = "view for " + call_.name;
    return append_call(graph_, std::move(view), name,
                       graph_.add_value({.name = name, .dtype = graph_.values[base.value].dtype}));
  }

  Node call_;
  Graph& graph_;
  std::map<std::string, Operand> given_;
  std::vector<ValueId> copies_;
  size_t copies_made_ = 0;
  std::vector<Operand> bases_;
};

}  // namespace

void read_functionalised_call(Node call, const Json& json, Scope& scope) {
  FunctionalisedCall(std::move(call), json, scope).append();
}

void append_updates(Graph& graph, std::vector<Update> updates) {
  if (updates.empty()) return;
  const Aliases aliases(graph);
  const auto set_aside_if_given = [&](Operand& operand) {
    if (!is_tensor(graph, operand)) return;
    if (!aliases.may_be_input(operand.value) && !aliases.may_be_weight(operand.value)) return;
    const ValueInfo info = graph.values[operand.value];
    operand = append_call(graph, implied_call(graph, "aten::clone", {operand}),
                          "copy of " + escaped(info.name), graph.add_value(info));
  };
  // A source may itself be about to change, as when two buffers swap.
  for (Update& update : updates) set_aside_if_given(update.source);
  for (const auto& [destination, source] : updates) {
    check<FileError>(is_tensor(graph, destination),
                     "the archive is inconsistent: what it mutates is not a tensor");
    append_call(graph, implied_call(graph, "aten::copy_", {destination, source}),
                "update of " + escaped(graph.values[destination.value].name), kNoValue);
    if (aliases.may_be_weight(destination.value)) graph.nodes.back().modes.grad_enabled = false;
  }
}

}  // namespace rush::io::pt2
