#include <algorithm>
#include <set>

#include "commands.h"
#include "core/accelerator.h"
#include "graph_view.h"
#include "io/json_text.h"
#include "io/pt2.h"
#include "io/tensor_file.h"
#include "layout.h"
#include "placement.h"
#include "runtime/load_checks.h"
#include "runtime/model_impl.h"
#include "runtime/signature.h"

namespace rush::cli {
namespace {

using io::json_string;
using io::StoredTensor;

constexpr size_t kWeightsShown = 12;

std::string json_number(std::optional<int64_t> number) {
  return number ? std::to_string(*number) : "null";
}

std::string range_text(std::optional<int64_t> min, std::optional<int64_t> max) {
  if (min && max) return format_message("{} to {}", *min, *max);
  if (max) return format_message("up to {}", *max);
  return min ? format_message("{} or more", *min) : "any";
}

bool is_fixed(const DimensionInfo& dimension) {
  return dimension.expression == std::to_string(dimension.min);
}

void add_signature(Report& report, const char* title, const char* key,
                   const std::vector<TensorInfo>& infos) {
  std::vector<Row> rows;
  std::vector<std::string> items;
  for (const TensorInfo& info : infos) {
    std::vector<std::string> sizes, json_sizes, json_ranges;
    for (const DimensionInfo& dimension : info.dimensions) {
      sizes.push_back(dimension.expression);
      json_sizes.push_back(is_fixed(dimension) ? dimension.expression
                                               : json_string(dimension.expression));
      json_ranges.push_back(json_list({json_number(dimension.min), json_number(dimension.max)}));
    }
    // A dtype that we lack is undefined too, in a model that is refused anyway.
    const bool has_dtype = info.dtype != ScalarType::Undefined;
    rows.push_back(has_dtype || !sizes.empty()
                       ? Row{info.name, has_dtype ? describe(info.dtype) : "unsupported",
                             "[" + joined(sizes, ", ") + "]"}
                       : Row{info.name, "None"});
    items.push_back(json_object({{"name", json_string(info.name)},
                                 {"dtype", has_dtype ? json_string(describe(info.dtype)) : "null"},
                                 {"shape", json_list(json_sizes)},
                                 {"ranges", json_list(json_ranges)}}));
  }
  report.add_section(title, rows);
  report.json.emplace_back(key, json_list(items));
}

void add_conditions(Report& report, const ExportedProgram& program) {
  std::vector<Row> rows;
  JsonMembers ranges;
  for (const auto& [expression, min, max] : program.ranges) {
    if (!min && !max) continue;
    rows.push_back({expression.str(), range_text(min, max)});
    ranges.emplace_back(expression.str(),
                        json_object({{"min", json_number(min)}, {"max", json_number(max)}}));
  }
  if (!rows.empty()) report.add_section("Size ranges, as exported", rows);
  report.json.emplace_back("size_ranges", json_object(ranges));

  rows.clear();
  std::vector<std::string> guards;
  for (const Guard& guard : program.guards) {
    rows.push_back({guard.text});
    guards.push_back(json_string(guard.text));
  }
  if (!rows.empty()) report.add_section("Guards", rows);
  report.json.emplace_back("guards", json_list(guards));
}

struct TensorGroup {
  const char* title;
  /// "parameter" gives the JSON members parameters, parameter_elements and parameter_bytes.
  std::string key;
  size_t most_shown;
};

int64_t saturating_sum(int64_t a, int64_t b) { return a + std::min(b, INT64_MAX - a); }

void add_tensors(Report& report, const TensorGroup& group,
                 const std::vector<StoredTensor>& tensors) {
  std::vector<Row> rows;
  std::vector<std::string> items;
  std::set<std::pair<const void*, size_t>> seen;  // A tied weight counts once.
  int64_t elements = 0;
  int64_t bytes = 0;
  for (const auto& [name, tensor] : tensors) {
    if (seen.emplace(tensor.data_ptr(), tensor.nbytes()).second) {
      elements = saturating_sum(elements, tensor.numel());
      bytes = saturating_sum(bytes, static_cast<int64_t>(tensor.nbytes()));
    }
    rows.push_back(
        {name.empty() ? "(unnamed)" : name, describe(tensor.dtype()), describe(tensor.sizes())});
    items.push_back(json_object({{"name", json_string(name)},
                                 {"dtype", json_string(describe(tensor.dtype()))},
                                 {"shape", describe(tensor.sizes())}}));
  }
  if (rows.size() > group.most_shown) {
    rows.resize(group.most_shown - 1);
    rows.push_back(
        {format_message("... and {} more, which --json lists", tensors.size() - rows.size())});
  }
  if (!rows.empty() || report.text.empty()) {
    report.add_section(format_message("{}: {} elements in {} tensor{}, {} bytes", group.title,
                                      with_separators(elements), tensors.size(),
                                      tensors.size() == 1 ? "" : "s", with_separators(bytes)),
                       rows);
  }
  report.json.emplace_back(group.key + "_elements", std::to_string(elements));
  report.json.emplace_back(group.key + "_bytes", std::to_string(bytes));
  report.json.emplace_back(group.key + "s", json_list(items));
}

std::vector<StoredTensor> weights_of(const ExportedProgram& program, Weight::Role role) {
  std::vector<StoredTensor> tensors;
  for (const Weight& weight : program.weights) {
    if (weight.role == role && weight.tensor.defined())
      tensors.push_back({weight.name, weight.tensor});
  }
  return tensors;
}

void add_operators(Report& report, const ExportedProgram& program) {
  std::map<std::string, int64_t> counts = program.missing_operators;
  for_each_graph(program.graph, [&](const Graph& graph) {
    for (const Node& node : graph.nodes) {
      if (node.op != nullptr) ++counts[python_name(*node.op)];
    }
  });
  std::vector<std::pair<std::string, int64_t>> ranked(counts.begin(), counts.end());
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](auto& a, auto& b) { return a.second > b.second; });

  std::vector<Row> rows;
  JsonMembers operators;
  std::vector<std::string> missing;
  int64_t calls = 0;
  for (const auto& [name, count] : ranked) {
    const bool is_missing = program.missing_operators.contains(name);
    rows.push_back({name, std::to_string(count), is_missing ? "missing" : ""});
    operators.emplace_back(name, std::to_string(count));
    if (is_missing) missing.push_back(json_string(name));
    calls += count;
  }
  std::string title = format_message("Operators: {} distinct, {} in all", ranked.size(), calls);
  if (!missing.empty())
    title += format_message(". {} missing, so the model cannot run", missing.size());
  report.add_section(title, rows);
  report.json.emplace_back("operators", json_object(operators));
  report.json.emplace_back("missing_operators", json_list(missing));
}

void add_model_names(Report& report, const std::vector<std::string>& names) {
  std::vector<Row> rows;
  std::vector<std::string> items;
  for (const std::string& name : names) {
    rows.push_back({name});
    items.push_back(json_string(name));
  }
  if (names.size() > 1) report.add_section("Models, which --model chooses from", rows);
  report.json.emplace_back("models", json_list(items));
}

Report describe_archive(const io::Bytes& file, const LoadOptions& options) {
  const std::vector<std::string> names = list_pt2_models(file);
  const bool only_lists = options.model_name.empty() && names.size() > 1 &&
                          std::count(names.begin(), names.end(), "model") == 0;
  Report report{.json = {{"kind", json_string(only_lists ? "models" : "model")}}};
  add_model_names(report, names);
  if (only_lists) {
    check(options.precision == Precision::AsExported, "--precision needs --model");
    return report;
  }
  const ExportedProgram program = read_pt2(file, options.model_name);
  check_precision(program, options.precision);
  add_signature(report, "Inputs", "inputs", describe_inputs(program));
  add_signature(report, "Outputs", "outputs", describe_outputs(program));
  add_conditions(report, program);
  add_tensors(report, {"Parameters", "parameter", kWeightsShown},
              weights_of(program, Weight::Role::Parameter));
  add_tensors(report, {"Buffers", "buffer", kWeightsShown},
              weights_of(program, Weight::Role::Buffer));
  add_tensors(report, {"Constants", "constant", kWeightsShown},
              weights_of(program, Weight::Role::Constant));
  add_operators(report, program);
  return report;
}

Report describe_file(const io::Bytes& file, const LoadOptions& options) {
  const io::FileKind kind = io::identify(file);
  if (!io::holds_tensors(kind)) return describe_archive(file, options);
  check(options.precision == Precision::AsExported && options.model_name.empty(),
        "--precision and --model apply to models, but this is a file of tensors");
  Report report{.json = {{"kind", json_string("tensors")}}};
  add_tensors(report, {"Tensors", "tensor", SIZE_MAX}, io::read_tensor_file(file, kind));
  return report;
}

std::string show_graph(const Request& request) {
  const auto show = request.dot ? draw_graph : list_graph;
  if (request.graph == GraphStage::Exported) {
    return io::in_file(request.file, [&] {
      const ExportedProgram program =
          read_pt2(io::Bytes::of_file(request.file), request.load.model_name);
      check_precision(program, request.load.precision);
      return show(program.graph, {});
    });
  }
  LoadOptions options = request.load;
  options.keep_mapping = true;
  const auto model = detail::load_model_impl(request.file, options);
  return show(model->executable.graph(), model->executable.schedule().constants());
}

}  // namespace

std::string inspect(const Request& request) {
  check_options(request.load);
  if (request.graph) return show_graph(request);
  Report report = io::in_file(
      request.file, [&] { return describe_file(io::Bytes::of_file(request.file), request.load); });
  const bool is_model = report.json[0].second == json_string("model");
  if (is_model && is_accelerator(request.load.device.type())) add_placement(report, request);
  return request.json ? json_document(report.json) : report.text;
}

}  // namespace rush::cli
