#include "io/pt2/nodes.h"

#include <span>

#include "core/limit_checks.h"
#include "graph/control_flow.h"
#include "io/error_context.h"
#include "io/pt2/arguments.h"
#include "io/pt2/codes.h"
#include "io/pt2/mutation.h"
#include "io/pt2/out_dtype.h"
#include "io/pt2/targets.h"

namespace rush::io::pt2 {
namespace {

std::optional<Json> graph_in(const Json& input) {
  const std::optional<Json> nested = input["arg"].find("as_graph");
  return nested ? std::optional((*nested)["graph"]) : std::nullopt;
}

/// Appends an argument, or its items if it is a list. Returns how many that makes.
size_t append_flattened(const Json& input, const Scope& scope, std::vector<Operand>& operands) {
  const std::vector<Operand> items = scope.operands(input["arg"]);
  operands.insert(operands.end(), items.begin(), items.end());
  return items.size();
}

/// The region's first arguments are the kind of device, the half type, and whether it is on.
AutocastState entered(AutocastState state, const std::vector<Json>& arguments) {
  check<FileError>(arguments.size() > 2, "the archive is inconsistent: autocast has no settings");
  const bool is_on = arguments[2]["arg"]["as_bool"].boolean();
  if (arguments[0]["arg"]["as_string"].string() != "cpu") return {state.on_cpu, is_on};
  if (!is_on) return {std::nullopt, state.elsewhere};
  const std::optional<Json> dtype = arguments[1]["arg"].find("as_scalar_type");
  return {dtype ? read_dtype(*dtype) : state.on_cpu.value_or(kBFloat16), state.elsewhere};
}

}  // namespace

std::vector<Operand> NodeReader::read_body(const Json& graph, Scope& scope) {
  const std::vector<Json> nodes = graph["nodes"].elements();
  node_count_ += nodes.size();
  check_limit(Limit::Nodes, node_count_, "the model has too many nodes");
  check_limit(Limit::Nesting, ++depth_, "the model's graphs are nested too deep");
  for (const Json& node : nodes) read_node(node, scope);
  --depth_;
  std::vector<Operand> outputs;
  for (const Json& output : graph["outputs"].elements()) outputs.push_back(scope.operand(output));
  return outputs;
}

void NodeReader::read_node(const Json& json, Scope& scope) {
  const Target target = target_of(json);
  const std::optional<Json> given_name = json.find("name");
  const std::string_view name = (given_name ? *given_name : json["target"]).string();
  Node node{.op = target.op, .name = name_prefix_ + escaped(name), .autocast = autocast_};
  if (target.is_missing()) note_missing(json);
  in_part("node", name, [&] {
    if (target.kind == Target::Kind::Region) {
      inline_region(target.name, node, json, scope);
    } else if (target.kind == Target::Kind::ControlFlow) {
      read_control_flow(std::move(node), json, scope);
    } else if (target.kind == Target::Kind::Functionalised && can_run()) {
      read_functionalised_call(std::move(node), json, scope);
    } else if (target.kind == Target::Kind::Widened && can_run()) {
      read_widened_call(std::move(node), json, scope);
    } else if (target.kind == Target::Kind::Print) {
      // Its results are None, and perhaps a token.
      for (const Json& output : json["outputs"].elements()) scope.bind({output}, {Operand()});
    } else {
      read_call(std::move(node), target.kind == Target::Kind::CallWithToken, json, scope);
    }
  });
}

void NodeReader::read_call(Node node, bool has_token, const Json& json, Scope& scope) {
  Graph& graph = scope.graph();
  // Once an operator is missing, what follows may use results that we cannot describe.
  unsupported_.defer_in_node(node.name, [&] {
    if (!can_run()) return;
    const Schema& schema = node.op->schema();
    // Python's functions on numbers name their arguments in many ways.
    const bool by_position = schema.name.starts_with("sym::");
    const std::vector<Json> inputs = json["inputs"].elements();
    Arguments arguments(schema);
    for (size_t i = has_token ? 2 : 0; i < inputs.size(); ++i) {
      arguments.add(by_position ? "" : inputs[i]["name"].string(), scope.operand(inputs[i]["arg"]));
    }
    node.inputs = std::move(arguments).complete(graph);
  });
  unsupported_.defer_in_node(node.name, [&] {
    std::vector<Json> outputs = json["outputs"].elements();
    if (has_token && !outputs.empty()) {
      scope.bind({outputs.front()}, {Operand()});
      outputs.erase(outputs.begin());
    }
    node.outputs = scope.define_all(outputs);
    if (can_run()) check_results(graph, node.op->schema(), node.outputs);
  });
  graph.nodes.push_back(std::move(node));
}

/// A region's arguments are its settings, its graph, perhaps a name, and then that graph's inputs.
void NodeReader::inline_region(std::string_view kind, const Node& region, const Json& json,
                               Scope& scope) {
  const std::vector<Json> arguments = json["inputs"].elements();
  std::optional<Json> body;
  std::vector<Operand> inputs;
  for (const Json& argument : arguments) {
    if (!body) {
      body = graph_in(argument);
    } else if (argument["name"].string().empty() && !argument["arg"].find("as_string")) {
      append_flattened(argument, scope, inputs);
    }
  }
  check<FileError>(body.has_value(), "the archive is inconsistent: a region has no graph");

  const std::string outer_prefix = std::exchange(name_prefix_, region.name + '/');
  if (kind == kAutocastRegion) autocast_ = entered(autocast_, arguments);
  const size_t first_node = scope.graph().nodes.size();
  Scope inner(*body, scope.graph(), unsupported_);
  inner.bind((*body)["inputs"].elements(), inputs);
  scope.bind(json["outputs"].elements(), read_body(*body, inner));
  // Regions further in have had their say.
  for (Node& node : std::span(scope.graph().nodes).subspan(first_node)) {
    node.modes.sets_autocast |= kind == kAutocastRegion;
    if (kind == kGradModeRegion && !node.modes.grad_enabled.has_value()) {
      node.modes.grad_enabled = arguments[0]["arg"]["as_bool"].boolean();
    }
  }
  name_prefix_ = outer_prefix;
  autocast_ = region.autocast;
}

/// Apart from its graphs, each takes a list of shared operands last. Before it come a predicate, or
/// lists of what is carried and sliced.
void NodeReader::read_control_flow(Node node, const Json& json, Scope& scope) {
  std::vector<size_t> counts;
  for (const Json& input : json["inputs"].elements()) {
    if (const std::optional<Json> body = graph_in(input)) {
      node.control.bodies.push_back(read_nested_graph(*body));
    } else if (input["name"].string().empty()) {
      counts.push_back(append_flattened(input, scope, node.inputs));
    }
  }
  check<FileError>(node.has_bodies() && counts.size() == (node.op == &kScan ? 3 : 2),
                   "the archive is inconsistent: {} has the wrong arguments",
                   node.op->short_name());
  ControlFlow& control = node.control;
  if (node.op == &kCond) {
    for (Graph& body : control.bodies) {
      body.inputs.insert(body.inputs.begin(), body.add_value({.name = "predicate"}));
    }
  } else if (node.op == &kAssociativeScan) {
    control.carried = control.sliced = counts[0];
    const std::vector<Operand> rows = ArrayRef<Operand>(node.inputs).slice(0, counts[0]).vec();
    node.inputs.insert(node.inputs.begin(), rows.begin(), rows.end());
  } else {
    control.carried = node.op == &kMap ? 0 : counts[0];
    control.sliced = node.op == &kWhileLoop ? 0 : counts[counts.size() - 2];
  }
  node.outputs = scope.define_all(json["outputs"].elements());
  scope.graph().nodes.push_back(std::move(node));
}

Graph NodeReader::read_nested_graph(const Json& json) {
  Graph graph;
  Scope scope(json, graph, unsupported_);
  // A constant operand is a literal in the body, which still takes it.
  for (const ValueId input : scope.define_all(json["inputs"].elements())) {
    graph.inputs.push_back(input != kNoValue ? input : graph.add_value({.name = "constant"}));
  }
  graph.outputs = read_body(json, scope);
  return graph;
}

/// Also looks inside the graphs of a higher-order operator that we lack, to list all at once.
void NodeReader::note_missing(const Json& json) {
  const Target target = target_of(json);
  if (target.is_missing()) ++program_.missing_operators[escaped(target.name)];
  for (const Json& input : json["inputs"].elements()) {
    const std::optional<Json> body = graph_in(input);
    if (!body) continue;
    for (const Json& node : (*body)["nodes"].elements()) note_missing(node);
  }
}

}  // namespace rush::io::pt2
