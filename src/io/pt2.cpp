#include "io/pt2.h"

#include "core/os/mapped_file.h"
#include "graph/aliases.h"
#include "graph/symbolic_parser.h"
#include "graph/verify.h"
#include "io/file_kind.h"
#include "io/pt2/archive.h"
#include "io/pt2/call.h"
#include "io/pt2/mutation.h"
#include "io/pt2/nodes.h"
#include "io/pt2/vmap.h"

namespace rush {
namespace io::pt2 {
namespace {

constexpr int64_t kSchemaVersion = 8;

struct WeightKind {
  std::string_view spec;
  std::string_view name_key;
  Weight::Role role;
};

constexpr WeightKind kWeightKinds[] = {
    {"parameter", "parameter_name", Weight::Role::Parameter},
    {"buffer", "buffer_name", Weight::Role::Buffer},
    {"tensor_constant", "tensor_constant_name", Weight::Role::Constant},
};

void check_version(const Json& root) {
  const int64_t version = root["schema_version"]["major"].integer();
  check<FileError>(version == kSchemaVersion,
                   "the archive has schema version {}, but only version {} can be read. {}",
                   version, kSchemaVersion,
                   version < kSchemaVersion ? "Export the model again with a newer PyTorch"
                                            : "Update Rushlight, or export with an older PyTorch");
}

void check_same_count(const char* things, size_t in_graph, size_t described) {
  check<FileError>(in_graph == described,
                   "the archive is inconsistent: its graph has {} {}, but it describes {}",
                   in_graph, things, described);
}

void check_matches_record(const TensorBase& tensor, const ValueInfo& record) {
  check<FileError>(tensor.dtype() == record.dtype && record.example_sizes == tensor.sizes() &&
                       record.sizes.size() == tensor.sizes().size(),
                   "the archive is inconsistent: it stores {} {}, but its graph expects {} {}",
                   tensor.dtype(), tensor.sizes(), record.dtype, IntArrayRef(record.example_sizes));
}

void finish_nested_graphs(Graph& graph) {
  for (Node& node : graph.nodes) {
    for (Graph& body : node.control.bodies) finish_nested_graphs(body);
    if (node.has_bodies()) summarise_bodies(node);
  }
  vmaps_to_loops(graph);
}

void check_is_model(const Bytes& file) {
  const FileKind kind = identify(file);
  if (kind != FileKind::ExportedProgram) refuse_as_model(kind);
}

class ProgramReader {
 public:
  ProgramReader(Archive& archive, const Json& root)
      : archive_(archive),
        root_(root),
        module_(root["graph_module"]),
        call_(module_),
        scope_(module_["graph"], program_.graph, unsupported_) {}

  ExportedProgram read() && {
    read_inputs();
    read_outputs(nodes_.read_body(module_["graph"], scope_));
    unsupported_.defer([&] {
      read_ranges();
      read_guards();
    });
    if (program_.missing_operators.empty()) {
      unsupported_.throw_if_any();
      verify(program_.graph);
      finish_nested_graphs(program_.graph);
      verify(program_.graph);
      append_updates(program_.graph, std::move(updates_));
    }
    try {
      program_.example_inputs = read_example_inputs();
    } catch (const Error& error) {
      program_.why_no_example_inputs = error.what();
    }
    return std::move(program_);
  }

 private:
  /// One of the flattened arguments: an input of the graph, or else a constant.
  struct ArgumentLeaf {
    std::optional<size_t> input_index;
    IValue constant;
  };

  void read_inputs() {
    const std::vector<Json> inputs = module_["graph"]["inputs"].elements();
    const std::vector<Json> specs = module_["signature"]["input_specs"].elements();
    check_same_count("inputs", inputs.size(), specs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Json spec = specs[i].only_member();
      if (spec.key() == "token") {
        scope_.bind({inputs[i]}, {Operand()});  // It only orders side effects, as the nodes do.
        continue;
      }
      const std::vector<ValueId> values = scope_.define(inputs[i]);
      check_same_count("values in one input", values.size(), 1);
      if (spec.key() == "user_input" || spec.key() == "constant_input") {
        add_argument(values[0], inputs[i]);
      } else {
        unsupported_.defer([&] { add_weight(values[0], spec); });
      }
    }
    check_same_count("arguments", leaves_.size(), call_.argument_count());

    for (size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
      if (!leaves_[leaf].input_index) continue;
      const std::string& placeholder = input_info(*leaves_[leaf].input_index).name;
      program_.placeholder_names.push_back(placeholder);
      program_.input_names.push_back(call_.argument_name(leaf).value_or(placeholder));
    }
  }

  void add_argument(ValueId value, const Json& input) {
    if (value == kNoValue) {
      leaves_.push_back({std::nullopt, scope_.operand(input).literal});
      return;
    }
    leaves_.push_back({program_.graph.inputs.size(), {}});
    program_.graph.inputs.push_back(value);
  }

  void add_weight(ValueId value, const Json& spec) {
    for (const WeightKind& kind : kWeightKinds) {
      if (spec.key() != kind.spec) continue;
      const std::string name(spec[kind.name_key].string());
      check<FileError>(value != kNoValue && !program_.graph.values[value].number,
                       "the archive is inconsistent: {} is not a tensor", rush::quoted(name));
      program_.graph.weights.push_back(value);
      weight_values_.emplace(name, value);
      Weight& weight = program_.weights.emplace_back(Weight{name, kind.role, {}});
      const std::optional<Json> persistent = spec.find("persistent");
      weight.in_state_dict =
          kind.role != Weight::Role::Constant && (!persistent || persistent->boolean());
      in_part("tensor", name, [&] {
        archive_.read_tensor(weight);
        archive_.read_settings(weight);
        check_matches_record(weight.tensor, program_.graph.values[value]);
      });
      return;
    }
    fail<NotImplementedError>(
        "the model holds an object of the kind {}, such as a TorchScript class, "
        "which is not supported. Export it with tensors only",
        quoted(spec.key()));
  }

  void read_outputs(const std::vector<Operand>& outputs) {
    const std::vector<Json> specs = module_["signature"]["output_specs"].elements();
    check_same_count("outputs", outputs.size(), specs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Json spec = specs[i].only_member();
      if (spec.key().ends_with("_mutation")) {
        updates_.push_back({mutated_by(spec), outputs[i]});
      } else if (spec.key() != "token") {
        program_.graph.outputs.push_back(returnable(outputs[i]));
      }
    }
    // A training graph also returns gradients, which Python's nesting leaves out.
    const size_t count = program_.graph.outputs.size();
    for (size_t i = 0; i < count; ++i) {
      const auto name = count == call_.result_count() ? call_.result_name(i) : std::nullopt;
      program_.output_names.push_back(name.value_or(fmt::format("output_{}", i)));
    }
  }

  /// A string keeps its place among the outputs, as None.
  static Operand returnable(const Operand& output) {
    if (output.literal.kind() == IValue::Kind::String) return {};
    check<FileError>(output.is_value() || output.is_none() || output.literal.is_number(),
                     "the archive is inconsistent: an output is not a tensor, a number or None");
    return output;
  }

  Operand mutated_by(const Json& spec) const {
    if (const auto input = spec.find("user_input_name")) return scope_.named(input->string());
    const std::string name(
        spec[spec.key() == "buffer_mutation" ? "buffer_name" : "parameter_name"].string());
    const auto found = weight_values_.find(name);
    check<FileError>(found != weight_values_.end(),
                     "the archive is inconsistent: it mutates {}, which it does not hold",
                     rush::quoted(name));
    return Operand::of_value(found->second);
  }

  void read_ranges() {
    for (const Json& range : root_["range_constraints"].members()) {
      const auto bound = [&](std::string_view key) {
        const std::optional<Json> value = range.find(key);
        return value ? std::optional(value->integer()) : std::nullopt;
      };
      in_part("range of", range.key(), [&] {
        program_.ranges.push_back(
            {parse_sym_expr(range.key()), bound("min_val"), bound("max_val")});
      });
    }
  }

  void read_guards() {
    const std::optional<Json> guards = root_.find("guards_code");
    if (!guards) return;
    for (const Json& guard : guards->elements()) {
      const auto parse = [&](bool readable) {
        return parse_guard(guard.string(), [&](auto& input) { return resolve(input, readable); });
      };
      try {
        program_.guards.push_back({parse(false), escaped(parse(true).str())});
      } catch (const ValueError& error) {
        fail<NotImplementedError>(
            "the model is only valid if {}, and that condition cannot be checked: {}. Export it "
            "with the sizes concerned fixed",
            quoted(guard.string()), error.what());
      }
    }
  }

  /// With `readable`, symbols are spelt for a message: x.size(0).
  SymExpr resolve(const InputReference& reference, bool readable) const {
    using Property = InputReference::Property;
    const std::optional<size_t> found = call_.find_leaf(reference.path);
    check<ValueError>(found.has_value(), "it speaks of something that is not an input");
    const ArgumentLeaf& leaf = leaves_[*found];
    const bool wants_value = reference.property == Property::Value;
    if (!leaf.input_index) {
      check<ValueError>(wants_value && leaf.constant.is_number(), "it speaks of a constant");
      return SymExpr::number(leaf.constant.to_scalar());
    }

    const auto index = static_cast<int64_t>(*leaf.input_index);
    const ValueInfo& info = input_info(index);
    const std::string& name = program_.input_names[index];
    check<ValueError>(
        wants_value == info.number.has_value() && !(wants_value && info.dtype == kDouble),
        "it needs the value of a tensor or a float");
    if (wants_value) return SymExpr::symbol(readable ? name : value_symbol(index));
    if (reference.property == Property::StorageOffset) return 0;  // The graph never sees another.

    const int64_t dim = reference.dim;
    check<ValueError>(dim >= 0 && dim < std::ssize(info.sizes), "the input has no dimension {}",
                      dim);
    const bool is_size = reference.property == Property::Size;
    if (readable)
      return SymExpr::symbol(fmt::format("{}.{}({})", name, is_size ? "size" : "stride", dim));
    return SymExpr::symbol(is_size ? size_symbol(index, dim) : stride_symbol(index, dim));
  }

  std::vector<TensorBase> read_example_inputs() const {
    const std::vector<StoredTensor> tensors = archive_.example_inputs();
    std::vector<TensorBase> examples;
    size_t used = 0;
    for (size_t i = 0; i < program_.graph.inputs.size(); ++i) {
      const ValueInfo& info = input_info(i);
      if (info.number) {
        const std::optional<Scalar> number = scope_.records().example_number(info.name);
        check(number.has_value(), "the value of {} was not saved", rush::quoted(info.name));
        examples.push_back(number_as_tensor(*number));
      } else if (used++ < tensors.size()) {
        examples.push_back(tensors[used - 1].tensor);
      }
    }
    check(used == tensors.size(), "it has {} example tensors for {} inputs", tensors.size(), used);
    return examples;
  }

  const ValueInfo& input_info(size_t index) const {
    return program_.graph.values[program_.graph.inputs[index]];
  }

  Archive& archive_;
  const Json root_;
  const Json module_;
  const CallSignature call_;
  ExportedProgram program_;
  Unsupported unsupported_;
  Scope scope_;
  NodeReader nodes_{program_, unsupported_};
  std::vector<ArgumentLeaf> leaves_;
  std::vector<Update> updates_;
  std::unordered_map<std::string, ValueId> weight_values_;
};

}  // namespace
}  // namespace io::pt2

ExportedProgram read_pt2(const io::Bytes& file, std::string_view model_name,
                         Verification verification) {
  io::pt2::check_is_model(file);
  io::pt2::Archive archive(file, model_name, verification);
  const io::JsonDocument document(archive.program_text().view(), "model.json");
  io::pt2::check_version(document.root());
  ExportedProgram program = io::pt2::ProgramReader(archive, document.root()).read();

  // Reading a header maps its neighbours too, which over all weights adds up.
  file.release_pages();
  program.release_pages = [mapping = file.file()](const TensorBase& tensor) {
    if (mapping == nullptr || !tensor.defined()) return;
    const auto span = static_cast<size_t>(span_of(tensor.sizes(), tensor.strides()));
    mapping->release_pages(tensor.data_ptr(), span * tensor.itemsize());
  };
  return program;
}

std::vector<std::string> list_pt2_models(const io::Bytes& file) {
  io::pt2::check_is_model(file);
  return io::pt2::Archive::models_in(file);
}

}  // namespace rush
