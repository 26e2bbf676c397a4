// Models and sessions with flat inputs and outputs. `rushlight.Model` adds their nesting.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <rushlight/session.h>

#include "core/limit_checks.h"
#include "io/error_context.h"
#include "io/pt2.h"
#include "model.h"
#include "runtime/load_checks.h"
#include "runtime/trace_nodes.h"

namespace rush::python {
namespace {

// A source is an archive's bytes, or its path.
Model load(nb::handle source, const std::string& device, int threads, const std::string& name,
           const std::optional<std::string>& precision, bool allow_cpu_fallback,
           bool keep_weights) {
  LoadOptions options{.device = device,
                      .threads = threads,
                      .model_name = name,
                      .allow_cpu_fallback = allow_cpu_fallback,
                      .keep_weights = keep_weights};
  if (precision) options.precision = parse_precision(*precision);
  const bool in_memory = nb::isinstance<nb::bytes>(source);
  const std::string_view archive = in_memory ? view_of(nb::borrow<nb::bytes>(source)) : "";
  const std::string path = in_memory ? "" : encoded_path(source);
  const Unlocked unlocked;
  return in_memory ? load_model_from_memory(archive, options) : load_model(path, options);
}

template <class Read>
auto read_source(nb::handle source, const Read& read) {
  if (nb::isinstance<nb::bytes>(source)) {
    return read(io::Bytes::copy_of(view_of(nb::borrow<nb::bytes>(source))));
  }
  const std::string path = encoded_path(source);
  return io::in_file(path, [&] { return read(io::Bytes::of_file(path)); });
}

nb::object state(const Session& session, const std::string& name) {
  TensorBase copy;
  {
    const Unlocked unlocked;
    copy = session.state(name);
  }
  return to_python(copy);
}

void set_state(Session& session, const std::string& name, nb::handle object) {
  const Tensor value(to_tensor(object));
  const Unlocked unlocked;
  session.set_state(name, value);
}

WeightSet set_of(bool is_inactive) { return is_inactive ? WeightSet::Inactive : WeightSet::Active; }

nb::list describe_weights(const Model& model) {
  static constexpr const char* kRoles[] = {"parameter", "buffer", "constant"};
  nb::list weights;
  for (const WeightInfo& info : model.weights()) {
    weights.append(nb::make_tuple(info.name, kRoles[static_cast<size_t>(info.role)],
                                  to_python(IValue(info.dtype)), nb::tuple(nb::cast(info.sizes)),
                                  info.in_state_dict));
  }
  return weights;
}

nb::object weight(const Model& model, const std::string& name, bool is_inactive) {
  TensorBase copy;
  {
    const Unlocked unlocked;
    copy = model.weight(name, set_of(is_inactive));
  }
  return to_python(copy);
}

void update_weights(Model& model, const std::vector<std::string>& names, const nb::list& objects,
                    bool is_inactive, bool borrow, bool require_all) {
  NamedTensors weights;
  for (size_t i = 0; i < names.size(); ++i) {
    weights.emplace_back(names[i], Tensor(to_tensor(objects[i])));
  }
  const Unlocked unlocked;
  model.update_weights(weights, {set_of(is_inactive), borrow, require_all});
}

nb::list trace(nb::handle source, const nb::list& objects, const nb::callable& callback,
               const std::string& name) {
  std::vector<TensorBase> inputs;
  for (const nb::handle object : objects) inputs.push_back(to_tensor(object));
  const auto report = [&](const NodeReport& node) {
    nb::dict values;
    for (const auto& [key, value] : node.results) values[key.c_str()] = to_python(value);
    callback(node.name, node.target, values);
  };
  ExportedProgram program =
      read_source(source, [&](const io::Bytes& file) { return read_pt2(file, name); });
  nb::list outputs;
  for (const IValue& output : trace_nodes(std::move(program), inputs, report)) {
    outputs.append(to_python(output));
  }
  flush_warnings();
  return outputs;
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<Model>(module, "FlatModel")
      .def("run", run_flat<const Model>)
      .def("weights", describe_weights)
      .def("weight", weight)
      .def("update_weights", update_weights)
      .def("swap_weights", &Model::swap_weights, nb::call_guard<Unlocked>())
      .def("free_inactive_weights", &Model::free_inactive_weights, nb::call_guard<Unlocked>());
  nb::class_<Session>(module, "FlatSession")
      .def(nb::init<const Model&>())
      .def("run", run_flat<Session>)
      .def("reset", &Session::reset, nb::call_guard<Unlocked>())
      .def("clone", &Session::clone, nb::call_guard<Unlocked>())
      .def("state_names", &Session::state_names)
      .def("state", state)
      .def("set_state", set_state);
  module.def("load_flat_model", load, nb::arg("source"), nb::arg("device"), nb::arg("threads"),
             nb::arg("name"), nb::arg("precision") = nb::none(),
             nb::arg("allow_cpu_fallback") = false, nb::arg("keep_weights") = false);
  module.def(
      "get_limit", [](const std::string& name) { return get_limit(limit_named(name)); },
      nb::arg("name"));
  module.def(
      "set_limit",
      [](const std::string& name, int64_t value) { set_limit(limit_named(name), value); },
      nb::arg("name"), nb::arg("value"));
  module.def("list_models", [](nb::handle source) { return read_source(source, list_pt2_models); });
  module.def("trace_nodes", trace, nb::arg("source"), nb::arg("inputs"), nb::arg("callback"),
             nb::arg("model_name") = "");
}

}  // namespace rush::python
