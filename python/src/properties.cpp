// The types of a tensor's properties: `dtype`, `layout`, `memory_format` and `device`.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bindings.h"
#include "core/check.h"
#include "core/dtype_set.h"

namespace rush::python {
namespace {

using namespace nb::literals;

template <class Enum>
nb::enum_<Enum> bind_enum(nb::module_& module, const char* name) {
  const auto qualified = [](nb::handle self) { return nb::str("rushlight.") + self.attr("name"); };
  return nb::enum_<Enum>(module, name).def("__repr__", qualified).def("__str__", qualified);
}

void bind_dtype(nb::module_& module) {
  auto dtypes = bind_enum<ScalarType>(module, "dtype");
  for (const ScalarType dtype : kAllDtypes) dtypes.value(dtype_name(dtype), dtype);
  dtypes.def_prop_ro("itemsize", [](ScalarType self) { return elementSize(self); })
      .def_prop_ro("is_floating_point", [](ScalarType self) { return isFloatingType(self); })
      .def_prop_ro("is_complex", [](ScalarType self) { return isComplexType(self); })
      .def_prop_ro("is_signed", [](ScalarType self) { return isSignedType(self); });
}

void construct_device(Device* self, nb::handle name, std::optional<int> index) {
  const std::string text = nb::str(name).c_str();
  new (self) Device(index ? format_message("{}:{}", text, *index) : text);
}

void bind_device(nb::module_& module) {
  nb::class_<Device>(module, "device", "Where a tensor's elements are, such as \"cpu\".")
      .def("__init__", construct_device, "name"_a, "index"_a = nb::none())
      .def_prop_ro("type", [](const Device& self) { return Device(self.type()).str(); })
      .def_prop_ro("index",
                   [](const Device& self) {
                     return self.has_index() ? std::optional<int>(self.index()) : std::nullopt;
                   })
      .def(
          "__eq__", [](const Device& a, const Device& b) { return a == b; }, nb::is_operator())
      .def("__hash__", [](const Device& self) { return nb::hash(nb::cast(self.str())); })
      .def("__reduce__",
           [](nb::handle self) {
             return nb::make_tuple(self.type(), nb::make_tuple(nb::str(self)));
           })
      .def("__str__", &Device::str)
      .def("__repr__", [](const Device& self) { return format_message("device('{}')", self); });
}

}  // namespace

void bind_properties(nb::module_& module) {
  bind_dtype(module);
  bind_device(module);
  bind_enum<Layout>(module, "layout").value("strided", kStrided);
  bind_enum<MemoryFormat>(module, "memory_format")
      .value("contiguous_format", MemoryFormat::Contiguous)
      .value("preserve_format", MemoryFormat::Preserve)
      .value("channels_last", MemoryFormat::ChannelsLast)
      .value("channels_last_3d", MemoryFormat::ChannelsLast3d);
}

}  // namespace rush::python
