// Exported modules with flat inputs and outputs. `rushlight.ExportedModule` adds their nesting.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <unordered_set>

#include <rushlight/exported/module.h>
#include <rushlight/serialize/state_dict.h>

#include "model.h"

namespace rush::python {
namespace {

struct FlatModule {
  std::vector<Tensor> run(const std::vector<Tensor>& inputs) const {
    return module->forward(inputs);
  }

  ExportedModule module;
};

FlatModule load_flat(nb::handle source, const std::string& name) {
  const bool in_memory = nb::isinstance<nb::bytes>(source);
  const std::string_view archive = in_memory ? view_of(nb::borrow<nb::bytes>(source)) : "";
  const std::string path = in_memory ? "" : encoded_path(source);
  const Unlocked unlocked;
  return {in_memory ? load_module_from_memory(archive, name) : load_module(path, name)};
}

nb::dict to_dict(const NamedTensors& tensors) {
  nb::dict dict;
  for (const auto& [name, tensor] : tensors) dict[to_str(name)] = to_python(TensorBase(tensor));
  return dict;
}

// Each tensor under its first name only.
nb::dict distinct(const OrderedDict<std::string, Tensor>& named) {
  std::unordered_set<const void*> seen;
  NamedTensors tensors = named.pairs();
  std::erase_if(tensors,
                [&](const auto& entry) { return !seen.insert(&entry.second.impl()).second; });
  return to_dict(tensors);
}

nb::tuple load_state(const FlatModule& self, const nb::dict& state, bool strict) {
  NamedTensors tensors;
  for (const auto& [name, tensor] : state) tensors.emplace_back(text_of(name), to_tensor(tensor));
  const IncompatibleKeys keys = load_state_dict(self.module, tensors, strict);
  return nb::make_tuple(keys.missing_keys, keys.unexpected_keys);
}

void save_archive(const FlatModule& self, nb::handle path) {
  const std::string encoded = encoded_path(path);
  const Unlocked unlocked;
  self.module->save(encoded);
}

}  // namespace

void bind_exported_module(nb::module_& module) {
  nb::class_<FlatModule>(module, "FlatModule")
      .def("run", run_flat<const FlatModule>)
      .def("parameters",
           [](const FlatModule& self) { return distinct(self.module->named_parameters()); })
      .def("buffers", [](const FlatModule& self) { return distinct(self.module->named_buffers()); })
      .def("state", [](const FlatModule& self) { return to_dict(self.module->state_dict()); })
      .def("load_state", load_state)
      .def("to", [](const FlatModule& self,
                    const std::string& device) { self.module->to(Device(device)); })
      .def("save", save_archive);
  module.def("load_flat_module", load_flat);
}

}  // namespace rush::python
