// `Tensor`, and the types of its properties.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "core/check.h"
#include "core/dtype_set.h"
#include "core/make_tensor.h"
#include "dispatch/operator.h"
#include "dlpack.h"
#include "values.h"

namespace rush::python {
namespace {

using namespace nb::literals;

nb::tuple to_tuple(IntArrayRef list) { return nb::tuple(to_python(list)); }

TensorBase clone(const TensorBase& tensor) {
  const nb::gil_scoped_release unlocked;
  return get_operator("aten::clone").call({tensor})[0].to_tensor();
}

template <class Enum>
nb::enum_<Enum> bind_enum(nb::module_& module, const char* name) {
  const auto qualified = [](nb::handle self) { return nb::str("rushlight.") + self.attr("name"); };
  return nb::enum_<Enum>(module, name).def("__repr__", qualified).def("__str__", qualified);
}

void bind_enums(nb::module_& module) {
  auto dtypes = bind_enum<ScalarType>(module, "dtype");
  for (const ScalarType dtype : kAllDtypes) dtypes.value(dtype_name(dtype), dtype);
  bind_enum<Layout>(module, "layout").value("strided", kStrided);
  bind_enum<MemoryFormat>(module, "memory_format")
      .value("contiguous_format", MemoryFormat::Contiguous)
      .value("preserve_format", MemoryFormat::Preserve)
      .value("channels_last", MemoryFormat::ChannelsLast)
      .value("channels_last_3d", MemoryFormat::ChannelsLast3d);
}

void bind_device(nb::module_& module) {
  nb::class_<Device>(module, "device", "Where a tensor's elements are, such as \"cpu\".")
      .def(nb::init<const std::string&>(), "name"_a)
      .def_prop_ro("type", [](const Device& self) { return Device(self.type()).str(); })
      .def_prop_ro("index",
                   [](const Device& self) {
                     return self.has_index() ? std::optional<int>(self.index()) : std::nullopt;
                   })
      .def(
          "__eq__", [](const Device& a, const Device& b) { return a == b; }, nb::is_operator())
      .def("__hash__", [](const Device& self) { return nb::hash(nb::cast(self.str())); })
      .def("__str__", &Device::str)
      .def("__repr__", [](const Device& self) { return format_message("device('{}')", self); });
}

nb::object dunder_dlpack(const TensorBase& self, nb::handle stream, nb::handle max_version,
                         nb::handle device, std::optional<bool> copy) {
  check<ValueError>(stream.is_none() || stream.equal(nb::int_(-1)), "the CPU has no streams");
  if (!device.is_none() && !device.equal(dlpack_device(self))) {
    throw nb::buffer_error("a tensor can be shared only on its own device");
  }
  const bool versioned = !max_version.is_none() && nb::cast<int>(max_version[0]) >= 1;
  return export_dlpack(copy == true ? clone(self) : self, versioned, copy == true);
}

nb::object to_numpy(const TensorBase& self) {
  check<TypeError>(self.dtype() != kBFloat16, "NumPy has no bfloat16. Convert to float32 first.");
  return nb::module_::import_("numpy").attr("from_dlpack")(TensorBase(self));
}

nb::object dunder_array(const TensorBase& self, nb::handle dtype, std::optional<bool> copy) {
  const nb::module_ numpy = nb::module_::import_("numpy");
  // NumPy 1 passes no `copy`, and would refuse one.
  if (!copy) return numpy.attr("asarray")(to_numpy(self), dtype);
  return numpy.attr("array")(to_numpy(self), dtype, "copy"_a = *copy);
}

// Without this, every tensor would be true.
bool is_nonzero(const TensorBase& self) {
  check(self.numel() == 1, "a tensor of {} elements is neither true nor false", self.numel());
  return read_scalar(self).toBool();
}

}  // namespace

void bind_tensor(nb::module_& module) {
  bind_enums(module);
  bind_device(module);
  nb::class_<TensorBase>(module, "Tensor", "A strided array of numbers.",
                         nb::is_weak_referenceable())
      .def_prop_ro("shape", [](const TensorBase& self) { return to_tuple(self.sizes()); })
      .def_prop_ro("ndim", &TensorBase::dim)
      .def_prop_ro("dtype", &TensorBase::dtype)
      .def_prop_ro("device", &TensorBase::device)
      .def(
          "stride",
          [](const TensorBase& self, std::optional<int64_t> dim) {
            return dim ? nb::cast(self.stride(*dim)) : nb::object(to_tuple(self.strides()));
          },
          "dim"_a = nb::none())
      .def("storage_offset", &TensorBase::storage_offset)
      .def("is_conj", &TensorBase::is_conj)
      .def("is_neg", &TensorBase::is_neg)
      .def("_is_zerotensor", &TensorBase::_is_zerotensor)
      .def_prop_ro("is_nested", &TensorBase::is_nested)
      .def_prop_ro("is_quantized", &TensorBase::is_quantized)
      .def("data_ptr",
           [](const TensorBase& self) { return reinterpret_cast<uintptr_t>(self.data_ptr()); })
      .def("numpy", to_numpy, "An array over the same memory.")
      .def("__array__", dunder_array, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack__", dunder_dlpack, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", dlpack_device)
      .def("__bool__", is_nonzero)
      .def("__repr__", [](const TensorBase& self) {
        return format_message("<rushlight.Tensor {} on {}>", IValue(self), self.device());
      });
  module.def("from_dlpack", import_dlpack, nb::arg().none(), nb::kw_only(), "copy"_a = nb::none(),
             "A tensor over the memory of a PyTorch tensor, a NumPy array or the like.");
}

}  // namespace rush::python
