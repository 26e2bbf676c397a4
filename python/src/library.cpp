// What `rushlight.library` is made of: Python functions as kernels.

#include <rushlight/library.h>

#include "core/check.h"
#include "dispatch/registrations.h"
#include "shared_object.h"
#include "values.h"

namespace rush::python {
namespace {

IValue to_result(nb::handle object, const Argument& result) {
  const bool is_left_out = object.is_none() && result.type.base == ArgumentType::Base::Tensor;
  if (!is_left_out && !accepts(object, result.type, Leniency::Exact)) {
    fail<TypeError>("the kernel returned this {}, but the schema promises a {}",
                    type_name_of(object), result.type);
  }
  IValue value = from_python(object, result);
  if (!is_left_out) result.coerce(value);
  return value;
}

Stack to_results(nb::handle returned, const std::vector<Argument>& returns) {
  if (returns.size() == 1) return {to_result(returned, returns[0])};
  const bool fits = returns.empty()
                        ? returned.is_none()
                        : is_list_or_tuple(returned) && nb::len(returned) == returns.size();
  check<TypeError>(fits, "the kernel returned this {}, but the schema promises {} results",
                   type_name_of(returned), returns.size());
  Stack results;
  for (size_t i = 0; i < returns.size(); ++i) results.push_back(to_result(returned[i], returns[i]));
  return results;
}

// An argument in the type that the schema names: a float, even where the caller gave an int.
nb::object to_argument(const IValue& value, const ArgumentType& type) {
  const bool is_float = type.base == ArgumentType::Base::Float && value.is_number();
  return is_float ? nb::float_(value.to_double()) : to_python(value);
}

// It is called on any thread, with or without the interpreter's lock.
class PythonKernel {
 public:
  explicit PythonKernel(nb::object function) : function_(std::move(function)) {}

  Stack operator()(const Operator& op, ArrayRef<IValue> values) const {
    const Locked locked;
    nb::list positional;
    nb::dict named;
    for (size_t i = 0; i < values.size(); ++i) {
      const Argument& argument = op.schema().arguments[i];
      nb::object object = to_argument(values[i], argument.type);
      if (argument.keyword_only) {
        named[argument.name.c_str()] = std::move(object);
      } else {
        positional.append(std::move(object));
      }
    }
    return to_results(call_python(function_.get(), nb::tuple(positional), named),
                      op.schema().returns);
  }

 private:
  SharedObject function_;
};

void add_kernel(Registrations& self, const nb::str& name, nb::callable function,
                UserKernel::Scope scope, const Device& device) {
  self.add_kernel(
      self.find(text_of(name)),
      {.scope = scope, .device = device.type(), .function = PythonKernel(std::move(function))});
}

void load(const nb::bytes& path) {
  const std::string file(path.c_str(), path.size());
  const Unlocked unlocked;
  load_library(file);
}

}  // namespace

void bind_library(nb::module_& module) {
  nb::enum_<UserKernel::Scope>(module, "KernelScope")
      .value("one_device", UserKernel::Scope::OneDevice)
      .value("devices_with_data", UserKernel::Scope::DevicesWithData)
      .value("composite", UserKernel::Scope::Composite)
      .value("autograd", UserKernel::Scope::Autograd);
  nb::class_<Registrations>(module, "Registrations")
      .def("__init__", [](Registrations* self,
                          const nb::str& name) { new (self) Registrations(text_of(name)); })
      .def("define",
           [](Registrations& self, const nb::str& schema) {
             return to_str(self.define(text_of(schema)).full_name());
           })
      .def("add_kernel", add_kernel);
  module.def("load_library", load);
}

}  // namespace rush::python
