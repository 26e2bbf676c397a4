// `Tensor` and what it knows of itself. `rushlight._tensor` adds the methods that compute.

#include <nanobind/stl/optional.h>

#include <rushlight/parallel.h>

#include "core/check.h"
#include "dlpack.h"
#include "operator_call.h"
#include "values.h"

namespace rush::python {
namespace {

using namespace nb::literals;

nb::tuple to_tuple(IntArrayRef list) { return nb::tuple(to_python(list)); }

nb::object size(const TensorBase& self, std::optional<int64_t> dim) {
  if (!dim) return to_tuple(self.sizes());
  check(self.size(*dim) >= 0, "dimension {} of this nested tensor has no single size", *dim);
  return nb::int_(self.size(*dim));
}

nb::object stride(const TensorBase& self, std::optional<int64_t> dim) {
  return dim ? nb::object(nb::int_(self.stride(*dim))) : to_tuple(self.strides());
}

int64_t length(const TensorBase& self) {
  check<TypeError>(self.dim() > 0, "a 0-d tensor has no len()");
  return self.size(0);
}

nb::object dunder_dlpack(const TensorBase& self, nb::handle stream, nb::handle max_version,
                         nb::handle device, std::optional<bool> copy) {
  if (!device.is_none() && !device.equal(dlpack_device(self))) {
    throw nb::buffer_error("a tensor can be shared only on its own device");
  }
  const bool versioned = !max_version.is_none() && nb::cast<int>(max_version[0]) >= 1;
  return export_dlpack(copy == true ? compute("aten::clone", {self}) : self, stream, versioned,
                       copy == true);
}

nb::object as_subclass(const TensorBase& self, nb::handle type) {
  check<TypeError>(
      type.is_type() && PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(type.ptr()), tensor_type),
      "expected Tensor or a subclass of it, but got {}", nb::repr(type).c_str());
  // A nested or quantized tensor has no views, but its sizes never change either.
  return wrap_tensor(self.impl().kind ? self : compute("aten::alias", {self}), type);
}

void bind_queries(nb::class_<TensorBase>& tensor) {
  tensor.def_prop_ro("shape", [](const TensorBase& self) { return to_tuple(self.sizes()); })
      .def_prop_ro("ndim", &TensorBase::dim)
      .def_prop_ro("dtype", &TensorBase::dtype)
      .def_prop_ro("device", &TensorBase::device)
      .def_prop_ro("layout", &TensorBase::layout)
      .def_prop_ro("itemsize", &TensorBase::itemsize)
      .def_prop_ro("nbytes", &TensorBase::nbytes)
      .def_prop_ro("is_cpu", &TensorBase::is_cpu)
      .def_prop_ro("is_cuda", &TensorBase::is_cuda)
      .def_prop_ro("is_vulkan", &TensorBase::is_vulkan)
      .def_prop_ro("is_meta", &TensorBase::is_meta)
      .def_prop_ro("is_nested", &TensorBase::is_nested)
      .def_prop_ro("is_quantized", &TensorBase::is_quantized)
      .def("size", size, "dim"_a = nb::none())
      .def("stride", stride, "dim"_a = nb::none())
      .def("dim", &TensorBase::dim)
      .def("numel", &TensorBase::numel)
      .def("element_size", &TensorBase::element_size)
      .def("storage_offset", &TensorBase::storage_offset)
      .def("is_contiguous", nb::overload_cast<MemoryFormat>(&TensorBase::is_contiguous, nb::const_),
           "memory_format"_a = MemoryFormat::Contiguous)
      .def("is_floating_point", &TensorBase::is_floating_point)
      .def("is_complex", &TensorBase::is_complex)
      .def("is_signed", &TensorBase::is_signed)
      .def("is_conj", &TensorBase::is_conj)
      .def("is_neg", &TensorBase::is_neg)
      .def("_is_zerotensor", &TensorBase::_is_zerotensor)
      .def("data_ptr",
           [](const TensorBase& self) { return reinterpret_cast<uintptr_t>(self.data_ptr()); })
      .def("__len__", length);
}

}  // namespace

void bind_tensor(nb::module_& module) {
  nb::class_<TensorBase> tensor(module, "Tensor", "A strided array of numbers.",
                                nb::is_weak_referenceable());
  tensor_type = reinterpret_cast<PyTypeObject*>(tensor.ptr());
  // nanobind's shortcut for constructors would pass over the `__new__` that Python gives it.
  tensor_type->tp_vectorcall = nullptr;
  bind_queries(tensor);
  tensor.def("as_subclass", as_subclass, "cls"_a)
      .def("__dlpack__", dunder_dlpack, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", dlpack_device);
  module.def("from_dlpack", import_dlpack, nb::arg().none(), nb::kw_only(), "copy"_a = nb::none(),
             "A tensor over the memory of a PyTorch tensor, a NumPy array or the like.");
  module.def("get_num_threads", get_num_threads);
  module.def("set_num_threads", set_num_threads, "count"_a);
}

}  // namespace rush::python
