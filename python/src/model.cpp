// A model with flat inputs and outputs. `rushlight.Model` adds their nesting.

#include <nanobind/stl/string.h>

#include <rushlight/model.h>

#include "values.h"

namespace rush::python {
namespace {

Model load(const nb::bytes& path, const std::string& device, int threads) {
  const std::string file(path.c_str(), path.size());
  const nb::gil_scoped_release unlocked;
  return load_model(file, {.device = device, .threads = threads});
}

nb::list run(const Model& model, const nb::list& objects) {
  std::vector<Tensor> inputs;
  for (const nb::handle object : objects) inputs.emplace_back(to_tensor(object));
  std::vector<Tensor> outputs;
  {
    const nb::gil_scoped_release unlocked;
    outputs = model.run(inputs);
  }
  flush_warnings();
  nb::list results;
  for (const Tensor& output : outputs) results.append(to_python(TensorBase(output)));
  return results;
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<Model>(module, "FlatModel").def("run", run);
  module.def("load_flat_model", load);
}

}  // namespace rush::python
