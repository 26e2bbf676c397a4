#include "generator.h"

#include <nanobind/stl/string.h>

#include <rushlight/tensor.h>

#include "core/check.h"
#include "core/device_generators.h"
#include "values.h"

namespace rush::python {
namespace {

using namespace nb::literals;

// PyTorch's seed for a generator that is given none.
constexpr uint64_t kFirstSeed = 67280421310721;

// As in PyTorch, a negative seed counts back from 2 ** 64.
uint64_t to_seed(nb::handle object) {
  const std::optional<Scalar> seed = to_number(object);
  check<TypeError>(seed && seed->isIntegral(true), "a seed must be an int, but got this {}",
                   type_name_of(object));
  return seed->type() == kUInt64 ? seed->toUInt64() : static_cast<uint64_t>(seed->toLong());
}

Generator fresh_generator(nb::handle device) {
  return make_generator(Device(nb::str(device).c_str()), kFirstSeed);
}

void construct(Generator* self, nb::handle device) {
  new (self) Generator(fresh_generator(device));
}

nb::object get_state(const Generator& self) { return to_python(TensorBase(self.get_state())); }

void set_state(Generator& self, nb::handle state) { self.set_state(Tensor(to_tensor(state))); }

// That of a CPU generator is the state alone, as existing pickles have it.
nb::object pickled(const Generator& self) {
  if (device_of(self).is_cpu()) return get_state(self);
  return nb::make_tuple(device_of(self).str(), get_state(self));
}

void unpickle(Generator* self, nb::handle saved) {
  const bool has_device = PyTuple_Check(saved.ptr());
  Generator generator = has_device ? fresh_generator(nb::object(saved[0])) : Generator(kFirstSeed);
  set_state(generator, has_device ? nb::object(saved[1]) : nb::borrow(saved));
  new (self) Generator(generator);
}

}  // namespace

bool is_torch_generator(nb::handle object) { return type_name_of(object) == "torch._C.Generator"; }

Generator to_generator(nb::handle object) {
  if (!is_torch_generator(object)) return nb::cast<Generator>(object);
  Generator generator = fresh_generator(object.attr("device"));
  set_state(generator, object.attr("get_state")());
  return generator;
}

void copy_state_to_torch(const Generator& generator, nb::handle torch_generator) {
  const nb::object state = nb::module_::import_("torch").attr("from_dlpack")(get_state(generator));
  torch_generator.attr("set_state")(state);
}

void bind_generator(nb::module_& module) {
  nb::class_<Generator>(module, "Generator", "A source of random numbers.")
      .def("__init__", construct, "device"_a = "cpu")
      .def_prop_ro("device", [](const Generator& self) { return device_of(self); })
      .def(
          "manual_seed",
          [](nb::handle self, nb::handle seed) {
            nb::cast<Generator&>(self).set_current_seed(to_seed(seed));
            return nb::borrow(self);
          },
          "seed"_a)
      .def("seed", &Generator::seed)
      .def("initial_seed", &Generator::current_seed)
      .def("clone_state", &Generator::clone)
      .def("get_state", get_state)
      .def(
          "set_state",
          [](nb::handle self, nb::handle state) {
            set_state(nb::cast<Generator&>(self), state);
            return nb::borrow(self);
          },
          "new_state"_a)
      .def("__getstate__", pickled)
      .def("__setstate__", unpickle);
  module.attr("default_generator") = nb::cast(default_generator());
}

}  // namespace rush::python
