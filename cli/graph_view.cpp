#include "graph_view.h"

#include "core/check.h"
#include "core/make_tensor.h"
#include "core/text.h"
#include "io/pt2.h"
#include "layout.h"

namespace rush::cli {
namespace {

/// What the values of one graph are called, and what they are.
class Values {
 public:
  Values(const Graph& graph, const KnownWeights& weights)
      : graph_(graph), weights_(weights), names_(graph.values.size()) {
    // Results first, so that they keep the names that they share with what a pass derived.
    for (const Node& node : graph.nodes) name_all(node.outputs);
    name_all(graph.inputs);
    name_all(graph.weights);
  }

  std::string name(ValueId value) const { return value == kNoValue ? "_" : names_[value]; }

  /// "float32 [s0, 4]", or empty if that is not recorded.
  std::string type(ValueId value) const {
    if (value == kNoValue) return "";
    const auto known = weights_.find(value);
    if (known != weights_.end() && known->second.is_tensor()) {
      const TensorBase& tensor = known->second.to_tensor();
      return format_message("{} {}", tensor.dtype(), tensor.sizes());
    }
    const ValueInfo& info = graph_.values[value];
    if (info.number) return info.number->str();
    if (info.dtype == ScalarType::Undefined) return "";
    std::vector<std::string> sizes;
    for (const SymExpr& size : info.sizes) sizes.push_back(size.str());
    return format_message("{} [{}]", info.dtype, joined(sizes, ", "));
  }

  std::string declaration(ValueId value) const {
    const std::string known = type(value);
    return known.empty() ? name(value) : name(value) + ": " + known;
  }

  std::string text(const Operand& operand) const {
    if (operand.is_value()) return name(operand.value);
    if (!operand.is_literal()) return "[" + text(operand.items) + "]";
    const IValue& value = operand.literal;
    const bool is_number = value.is_tensor() && is_wrapped_number(value.to_tensor());
    return is_number ? describe(read_scalar(value.to_tensor())) : describe(value);
  }

  std::string text(const std::vector<Operand>& operands) const {
    std::vector<std::string> parts;
    for (const Operand& operand : operands) parts.push_back(text(operand));
    return joined(parts, ", ");
  }

 private:
  void name_all(const std::vector<ValueId>& values) {
    for (const ValueId value : values) {
      if (value == kNoValue) continue;
      const std::string& wanted = graph_.values[value].name;
      const int earlier = counts_[wanted]++;
      names_[value] = earlier == 0 ? wanted : format_message("{}#{}", wanted, earlier);
    }
  }

  const Graph& graph_;
  const KnownWeights& weights_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, int> counts_;
};

std::string operator_name(const Node& node) {
  return node.op == nullptr ? "(missing)" : python_name(*node.op);
}

/// Those that are None, or at their defaults, are left out.
std::vector<std::string> named_arguments(const Node& node, const Values& values,
                                         bool literals_only) {
  const bool has_schema = node.op != nullptr && !node.has_bodies();
  std::vector<std::string> parts;
  bool by_position = true;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Operand& operand = node.inputs[i];
    const std::string text = values.text(operand);
    by_position &= !operand.is_literal();
    if (literals_only && !operand.is_literal()) continue;
    if (by_position || !has_schema) {
      parts.push_back(text);
      continue;
    }
    const Argument& argument = node.op->schema().arguments[i];
    const bool is_default = argument.default_value && describe(*argument.default_value) == text;
    if (!operand.is_none() && !is_default) parts.push_back(argument.name + "=" + text);
  }
  return parts;
}

void list(const Graph& graph, const KnownWeights& weights, size_t indent, std::string& text) {
  const Values values(graph, weights);
  const auto add_line = [&](const std::string& line) {
    text += std::string(indent, ' ') + escaped(line) + '\n';
  };
  for (const ValueId input : graph.inputs) add_line("input " + values.declaration(input));
  for (const ValueId weight : graph.weights) add_line("weight " + values.declaration(weight));
  for (const Node& node : graph.nodes) {
    std::vector<std::string> results;
    for (const ValueId output : node.outputs) results.push_back(values.declaration(output));
    add_line(format_message("{}{}{}({})", joined(results, ", "), results.empty() ? "" : " = ",
                            operator_name(node),
                            joined(named_arguments(node, values, false), ", ")));
    for (const Graph& body : node.control.bodies) {
      add_line("  body");
      list(body, {}, indent + 4, text);
    }
  }
  add_line("return " + values.text(graph.outputs));
}

/// In a label, DOT gives a meaning to quotes, backslashes and entities such as `&lt;`.
std::string label(const std::vector<std::string>& lines) {
  // Graphviz refuses a string of more than 16 kB.
  constexpr size_t kLongestLine = 120;
  std::vector<std::string> safe_lines;
  for (const std::string& line : lines) {
    if (line.empty()) continue;
    std::string& safe = safe_lines.emplace_back();
    for (const char c : escaped(line.substr(0, kLongestLine))) {
      if (c == '"' || c == '\\') safe += '\\';
      safe += c == '&' ? "&amp;" : std::string(1, c);
    }
    if (line.size() > kLongestLine) safe += "...";
  }
  return "label=\"" + joined(safe_lines, "\\n") + "\"";
}

class Drawing {
 public:
  /// Returns the box that stands for the graph's outputs.
  int add_graph(const Graph& graph, const KnownWeights& weights) {
    const Values values(graph, weights);
    std::vector<int> sources(graph.values.size(), kNoBox);
    const auto connect = [&](const auto& user, int box) {
      for_each_use(user, [&](ValueId value) {
        if (sources[value] == kNoBox) {
          sources[value] = add_box({values.name(value)}, "shape=plaintext, fontcolor=gray40");
        }
        text_ += format_message("  n{} -> n{} [{}];\n", sources[value], box,
                                label({values.type(value)}));
      });
    };
    for (const ValueId input : graph.inputs) {
      sources[input] = add_box({values.name(input)}, "shape=ellipse");
    }
    for (const Node& node : graph.nodes) {
      std::vector<std::string> lines = named_arguments(node, values, true);
      lines.insert(lines.begin(), {operator_name(node), node.name});
      const int box = add_box(lines, "shape=box");
      connect(node, box);
      for (const ValueId output : node.outputs) {
        if (output != kNoValue) sources[output] = box;
      }
      for (const Graph& body : node.control.bodies) add_body(body, box);
    }
    const int outputs = add_box({"return"}, "shape=ellipse");
    for (const Operand& output : graph.outputs) connect(output, outputs);
    return outputs;
  }

  std::string text() const { return "digraph model {\n" + text_ + "}\n"; }

 private:
  static constexpr int kNoBox = -1;

  int add_box(const std::vector<std::string>& lines, const char* style) {
    text_ += format_message("  n{} [{}, {}];\n", boxes_, label(lines), style);
    return boxes_++;
  }

  void add_body(const Graph& body, int owner) {
    text_ += format_message("  subgraph cluster_{} {{\n", boxes_);
    const int outputs = add_graph(body, {});
    text_ += format_message("  }}\n  n{} -> n{} [style=dashed];\n", outputs, owner);
  }

  std::string text_;
  int boxes_ = 0;
};

}  // namespace

std::string list_graph(const Graph& graph, const KnownWeights& weights) {
  std::string text;
  list(graph, weights, 0, text);
  return text;
}

std::string draw_graph(const Graph& graph, const KnownWeights& weights) {
  Drawing drawing;
  drawing.add_graph(graph, weights);
  return drawing.text();
}

}  // namespace rush::cli
