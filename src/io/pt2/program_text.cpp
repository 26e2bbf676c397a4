#include "io/pt2/program_text.h"

#include <cmath>

#include "core/check.h"
#include "io/json_text.h"
#include "io/pt2.h"
#include "io/pt2/codes.h"
#include "io/pt2/writer.h"

namespace rush::io::pt2 {
namespace {

constexpr std::string_view kNone = R"({"as_none":true})";

/// One case of a union: {"as_int":3}.
template <class Value>
std::string tagged(std::string_view tag, const Value& value) {
  return fmt::format(R"({{"{}":{}}})", tag, value);
}

template <class Items, class Write>
std::string list_of(const Items& items, const Write& write) {
  std::vector<std::string> texts;
  for (const auto& item : items) texts.emplace_back(write(item));
  return '[' + joined(texts) + ']';
}

/// Python must read it as a float, and JSON has no words for some.
std::string real_text(double value) {
  if (std::isnan(value)) return R"("NaN")";
  if (std::isinf(value)) return value > 0 ? R"("Infinity")" : R"("-Infinity")";
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string literal_text(const IValue& value, const ArgumentType& type) {
  switch (value.kind()) {
    case IValue::Kind::None:
      return std::string(kNone);
    case IValue::Kind::Bool:
      return tagged("as_bool", value.to_bool());
    case IValue::Kind::Int:
      return tagged("as_int", value.to_int());
    case IValue::Kind::Double:
      return tagged("as_float", real_text(value.to_double()));
    case IValue::Kind::Complex: {
      const auto number = value.to_scalar().toComplexDouble();
      return tagged("as_complex", fmt::format(R"({{"real":{},"imag":{}}})",
                                              real_text(number.real()), real_text(number.imag())));
    }
    case IValue::Kind::String:
      return tagged("as_string", json_string(value.to_string()));
    case IValue::Kind::IntList:
      if (type.base != ArgumentType::Base::Bool)
        return tagged("as_ints", describe(value.to_int_list()));
      return tagged("as_bools", list_of(value.to_int_list(),
                                        [](int64_t flag) { return flag != 0 ? "true" : "false"; }));
    case IValue::Kind::DoubleList:
      return tagged("as_floats", list_of(value.to_double_list(), real_text));
    case IValue::Kind::Dtype:
      return tagged("as_scalar_type", code_of(value.to_dtype()));
    case IValue::Kind::Device:
      return tagged("as_device", R"({"type":"cpu","index":null})");
    case IValue::Kind::Layout:
      return tagged("as_layout", kStridedLayout);
    case IValue::Kind::MemoryFormat:
      return tagged("as_memory_format", code_of(value.to_memory_format()));
    default:
      fail<NotImplementedError>("a .pt2 cannot hold an argument of the type {}", value.kind());
  }
}

std::string nest(std::string_view type, std::string_view context, const std::string& children) {
  return fmt::format(R"({{"type":"builtins.{}","context":"{}","children_spec":[{}]}})", type,
                     context, children);
}

std::string leaves(size_t count) {
  return joined(
      std::vector<std::string>(count, R"({"type":null,"context":null,"children_spec":[]})"));
}

class ProgramWriter {
 public:
  ProgramWriter(const Graph& graph, ArrayRef<Weight> weights) : graph_(graph), weights_(weights) {}

  std::string text() const {
    return fmt::format(
        R"({{"graph_module":{{"graph":{},"signature":{},"module_call_graph":[{{"fqn":"",)"
        R"("signature":{}}}],"metadata":{{}},"treespec_namedtuple_fields":{{}}}},)"
        R"("opset_version":{{"aten":10}},"range_constraints":{{}},)"
        R"("schema_version":{{"major":8,"minor":20}},"verifiers":["TRAINING"],"guards_code":[]}})",
        graph_text(), signature(), call_signature());
  }

 private:
  std::string name_of(ValueId value) const {
    return tagged("name", json_string(graph_.values[value].name));
  }
  std::string tensor(ValueId value) const {
    return value == kNoValue ? std::string(kNone) : tagged("as_tensor", name_of(value));
  }
  std::string tensors(const std::vector<ValueId>& values) const {
    return list_of(values, [&](ValueId value) { return tensor(value); });
  }

  std::string operand_text(const Operand& operand, const ArgumentType& type) const {
    if (operand.is_literal()) return literal_text(operand.literal, type);
    if (operand.is_value()) return tensor(operand.value);
    const auto write = [&](const Operand& item) {
      return type.has_optional_items ? tensor(item.value) : name_of(item.value);
    };
    return tagged(type.has_optional_items ? "as_optional_tensors" : "as_tensors",
                  list_of(operand.items, write));
  }

  std::string results(const Node& node) const {
    const std::vector<Argument>& returns = node.op->schema().returns;
    if (returns.size() != 1 || !returns[0].type.is_list) return tensors(node.outputs);
    const std::string names = list_of(node.outputs, [&](ValueId value) { return name_of(value); });
    return '[' + tagged("as_tensors", names) + ']';
  }

  std::string node_text(const Node& node) const {
    std::vector<std::string> inputs;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Argument& argument = node.op->schema().arguments[i];
      inputs.push_back(fmt::format(R"({{"name":"{}","arg":{},"kind":{}}})", argument.name,
                                   operand_text(node.inputs[i], argument.type),
                                   argument.keyword_only ? 2 : 1));
    }
    return fmt::format(
        R"({{"target":"torch.ops.{}","inputs":[{}],"outputs":{},"metadata":{{}},"name":"{}"}})",
        python_name(*node.op), joined(inputs), results(node), node.name);
  }

  std::string records() const {
    std::vector<const Weight*> weight_of(graph_.values.size());
    for (size_t i = 0; i < weights_.size(); ++i) weight_of[graph_.weights[i]] = &weights_[i];
    std::vector<std::string> entries;
    for (size_t i = 0; i < graph_.values.size(); ++i) {
      const ValueInfo& info = graph_.values[i];
      const ViewSpec view{info.example_sizes, info.example_strides, 0, info.dtype};
      entries.push_back(json_string(info.name) + ':' +
                        tensor_record(view, weight_of[i] != nullptr ? *weight_of[i] : Weight()));
    }
    return joined(entries);
  }

  std::string graph_text() const {
    std::vector<ValueId> inputs = graph_.weights;
    inputs.insert(inputs.end(), graph_.inputs.begin(), graph_.inputs.end());
    return fmt::format(
        R"({{"inputs":{},"outputs":{},"nodes":{},"tensor_values":{{{}}},"sym_int_values":{{}},)"
        R"("sym_bool_values":{{}},"sym_float_values":{{}},"custom_obj_values":{{}},)"
        R"("is_single_tensor_return":false}})",
        tensors(inputs),
        list_of(graph_.outputs, [&](const Operand& output) { return tensor(output.value); }),
        list_of(graph_.nodes, [&](const Node& node) { return node_text(node); }), records());
  }

  std::string weight_spec(const Weight& weight, ValueId value) const {
    const bool is_buffer = weight.role == Weight::Role::Buffer;
    const char* kind = is_buffer                                ? "buffer"
                       : weight.role == Weight::Role::Parameter ? "parameter"
                                                                : "tensor_constant";
    return tagged(kind,
                  fmt::format(R"({{"arg":{},"{}_name":{}{}}})", name_of(value), kind,
                              json_string(weight.name), is_buffer ? R"(,"persistent":true)" : ""));
  }

  std::string signature() const {
    std::vector<std::string> inputs;
    for (size_t i = 0; i < weights_.size(); ++i)
      inputs.push_back(weight_spec(weights_[i], graph_.weights[i]));
    for (const ValueId input : graph_.inputs)
      inputs.push_back(tagged("user_input", tagged("arg", tensor(input))));
    const auto output_spec = [&](const Operand& output) {
      return tagged("user_output", tagged("arg", tensor(output.value)));
    };
    return fmt::format(R"({{"input_specs":[{}],"output_specs":{}}})", joined(inputs),
                       list_of(graph_.outputs, output_spec));
  }

  /// The inputs are positional, and several outputs form a tuple.
  std::string call_signature() const {
    const std::string arguments =
        nest("tuple", "null",
             nest("tuple", "null", leaves(graph_.inputs.size())) + ',' + nest("dict", "[]", ""));
    const size_t count = graph_.outputs.size();
    const std::string result = count == 1 ? leaves(1) : nest("tuple", "null", leaves(count));
    return fmt::format(
        R"({{"inputs":[],"outputs":[],"in_spec":{},"out_spec":{},"forward_arg_names":{}}})",
        json_string("[1," + arguments + ']'), json_string("[1," + result + ']'),
        list_of(graph_.inputs,
                [&](ValueId input) { return json_string(graph_.values[input].name); }));
  }

  const Graph& graph_;
  ArrayRef<Weight> weights_;
};

}  // namespace

std::string program_text(const Graph& graph, ArrayRef<Weight> weights) {
  return ProgramWriter(graph, weights).text();
}

}  // namespace rush::io::pt2
