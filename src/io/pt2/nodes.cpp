#include "io/pt2/nodes.h"

#include <algorithm>

#include "io/error_context.h"
#include "io/pt2.h"

namespace rush {

std::string python_name(const Operator& op) {
  std::string name(op.full_name());
  if (name.find('.') == std::string::npos && !name.starts_with("sym::")) name += ".default";
  return name.replace(name.find("::"), 2, ".");
}

namespace io::pt2 {
namespace {

using Base = ArgumentType::Base;

constexpr std::string_view kOperatorPrefix = "torch.ops.";
constexpr std::string_view kNoGradRegion = "torch.ops.higher_order.wrap_with_set_grad_enabled";
constexpr std::string_view kAutocastRegion = "torch.ops.higher_order.wrap_with_autocast";

bool strip_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Our internal operators trust their arguments, so an archive cannot name them.
const Operator* find_target(std::string_view target) {
  if (strip_prefix(target, "torch.ops.aten.")) {
    if (target.ends_with(".default")) target = target.substr(0, target.rfind('.'));
    return find_operator(fmt::format("aten::{}", target));
  }
  for (const char* module : {"_operator.", "math.", "builtins.", "torch.sym_", "torch._sym_"}) {
    if (!strip_prefix(target, module)) continue;
    if (target.ends_with('_')) target.remove_suffix(1);  // As in _operator.and_.
    return find_operator(fmt::format("sym::{}", target));
  }
  return nullptr;
}

/// Whether a value or literal may be passed as one `base`. A number may stand for a tensor.
bool fits(const Graph& graph, const Operand& operand, Base base) {
  if (operand.is_literal()) {
    const bool is_float = operand.literal.kind() == IValue::Kind::Double;
    return operand.literal.is_number() && (base == Base::Float || (base == Base::Int && !is_float));
  }
  const ValueInfo& info = graph.values[operand.value];
  if (base == Base::Tensor) return true;
  if (!info.number) return false;
  return base == Base::Scalar || base == Base::Float ||
         ((base == Base::Int || base == Base::Bool) && info.dtype != kDouble);
}

void check_type(const Graph& graph, const Argument& argument, Operand& operand) {
  if (operand.is_literal()) return argument.coerce(operand.literal);
  const ArgumentType& type = argument.type;
  const auto item_fits = [&](const Operand& item) {
    if (item.is_none()) return type.has_optional_items;
    const bool is_number = item.is_value() && graph.values[item.value].number;
    return fits(graph, item, type.base) && !(type.base == Base::Tensor && is_number);
  };
  const bool suits =
      operand.is_value()
          ? (!type.is_list || type.usual_length > 0) && fits(graph, operand, type.base)
          : type.is_list && std::all_of(operand.items.begin(), operand.items.end(), item_fits);
  check<FileError>(suits, "the archive is inconsistent: argument '{}' must be of type {}",
                   argument.name, type);
}

/// One operand for each argument of the schema.
std::vector<Operand> complete_arguments(const Graph& graph, const Schema& schema,
                                        std::vector<std::optional<Operand>> given) {
  given.resize(schema.arguments.size());
  std::vector<Operand> operands;
  for (size_t i = 0; i < given.size(); ++i) {
    const Argument& argument = schema.arguments[i];
    check<FileError>(given[i] || argument.default_value,
                     "the archive is inconsistent: argument '{}' is missing", argument.name);
    operands.push_back(given[i] ? std::move(*given[i])
                                : Operand::of_literal(*argument.default_value));
    check_type(graph, argument, operands.back());
  }
  return operands;
}

std::vector<std::optional<Operand>> read_arguments(const Json& node, const Schema& schema,
                                                   const Scope& scope) {
  // Python's functions on numbers name their arguments in many ways.
  const bool by_position = schema.name.starts_with("sym::");
  std::vector<std::optional<Operand>> given(schema.arguments.size());
  size_t position = 0;
  for (const Json& input : node["inputs"].elements()) {
    const std::string_view name = input["name"].string();
    const size_t index =
        by_position ? position++ : schema.find_argument(name).value_or(given.size());
    if (index >= given.size()) {
      fail<NotImplementedError>(
          "the argument {} is not known. The model may come from a newer "
          "PyTorch than this version supports",
          quoted(name));
    }
    check<FileError>(!given[index], "the archive is inconsistent: argument '{}' is given twice",
                     schema.arguments[index].name);
    given[index] = scope.operand(input["arg"]);
  }
  return given;
}

void check_results(const Graph& graph, const Schema& schema, std::vector<ValueId>& results) {
  const std::vector<Argument>& returns = schema.returns;
  if (returns.empty()) std::erase(results, kNoValue);
  const bool is_list = returns.size() == 1 && returns[0].type.is_list;
  check<FileError>(is_list || results.size() == returns.size(),
                   "the archive is inconsistent: the operator has {} results, but {} are recorded",
                   returns.size(), results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i] == kNoValue) continue;
    const bool is_tensor = returns[is_list ? 0 : i].type.base == Base::Tensor;
    check<FileError>(is_tensor != graph.values[results[i]].number.has_value(),
                     "the archive is inconsistent: result {} should be a {}", i,
                     is_tensor ? "tensor" : "number");
  }
}

}  // namespace

std::vector<Operand> NodeReader::read_body(const Json& graph, Scope& scope) {
  for (const Json& node : graph["nodes"].elements()) read_node(node, scope);
  std::vector<Operand> outputs;
  for (const Json& output : graph["outputs"].elements()) outputs.push_back(scope.operand(output));
  return outputs;
}

void NodeReader::read_node(const Json& json, Scope& scope) {
  const std::string_view target = json["target"].string();
  if (inline_region(target, json, scope)) return;

  Graph& graph = program_.graph;
  const std::optional<Json> name = json.find("name");
  Node node{.op = find_target(target), .name = escaped(name ? name->string() : target)};
  if (node.op == nullptr) note_missing(json);
  const auto in_node = [&](const auto& body) {
    unsupported_.defer([&] { in_part("node", name ? name->string() : target, body); });
  };
  // Once an operator is missing, what follows may use results that we cannot describe.
  const bool can_run = program_.missing_operators.empty();
  in_node([&] {
    if (!can_run) return;
    const Schema& schema = node.op->schema();
    node.inputs = complete_arguments(graph, schema, read_arguments(json, schema, scope));
  });
  in_node([&] {
    for (const Json& output : json["outputs"].elements()) {
      for (const ValueId value : scope.define(output)) node.outputs.push_back(value);
    }
    if (can_run) check_results(graph, node.op->schema(), node.outputs);
  });
  graph.nodes.push_back(std::move(node));
}

/// A region's arguments are its settings, its graph, and then that graph's inputs.
bool NodeReader::inline_region(std::string_view target, const Json& json, Scope& scope) {
  if (target != kNoGradRegion && target != kAutocastRegion) return false;
  const size_t setting_count = target == kNoGradRegion ? 1 : 4;
  const std::vector<Json> arguments = json["inputs"].elements();
  check<FileError>(arguments.size() > setting_count,
                   "the archive is inconsistent: a no-grad or autocast region has no graph");
  // Where autocast is on, the casts are implied and not in the graph.
  if (target == kAutocastRegion && arguments[2]["arg"]["as_bool"].boolean()) return false;

  std::vector<Operand> inputs;
  for (size_t i = setting_count + 1; i < arguments.size(); ++i) {
    inputs.push_back(scope.operand(arguments[i]["arg"]));
  }
  const Json body = arguments[setting_count]["arg"]["as_graph"]["graph"];
  Scope inner(body, program_.graph, unsupported_);
  inner.bind(body["inputs"].elements(), inputs);
  scope.bind(json["outputs"].elements(), read_body(body, inner));
  return true;
}

/// Also looks inside the branches and bodies of a higher-order operator, to list all at once.
void NodeReader::note_missing(const Json& json) {
  std::string_view target = json["target"].string();
  if (target != kNoGradRegion && find_target(target) == nullptr) {
    strip_prefix(target, kOperatorPrefix);
    ++program_.missing_operators[escaped(target)];
  }
  for (const Json& input : json["inputs"].elements()) {
    const std::optional<Json> nested = input["arg"].find("as_graph");
    if (!nested) continue;
    for (const Json& node : (*nested)["graph"]["nodes"].elements()) note_missing(node);
  }
}

void NodeReader::add_copy(const Operand& destination, const Operand& source) {
  const Operator& copy = get_operator("aten::copy_");
  Graph& graph = program_.graph;
  check<FileError>(destination.is_value() && !graph.values[destination.value].number,
                   "the archive is inconsistent: what it mutates is not a tensor");
  graph.nodes.push_back({&copy,
                         complete_arguments(graph, copy.schema(), {destination, source}),
                         {kNoValue},
                         "update of " + escaped(graph.values[destination.value].name)});
}

}  // namespace io::pt2
}  // namespace rush
