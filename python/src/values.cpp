#include "values.h"

#include <string>
#include <vector>

#include "core/check.h"
#include "core/make_tensor.h"
#include "dlpack.h"

namespace rush::python {
namespace {

using Base = ArgumentType::Base;

// Each `parse_` function gives None for an object of the wrong type.

bool is_tensor(nb::handle object) {
  return nb::isinstance<TensorBase>(object) || nb::hasattr(object, "__dlpack__");
}

IValue parse_number(nb::handle object) {
  PyObject* raw = object.ptr();
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyFloat_Check(raw)) return PyFloat_AsDouble(raw);
  if (PyComplex_Check(raw)) {
    return Scalar(Complex<double>(PyComplex_RealAsDouble(raw), PyComplex_ImagAsDouble(raw)));
  }
  if (PyLong_Check(raw)) {
    int overflow = 0;
    const int64_t value = PyLong_AsLongLongAndOverflow(raw, &overflow);
    if (overflow == 0) return value;
    const uint64_t large = PyLong_AsUnsignedLongLong(raw);
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    return large;
  }
  if (is_tensor(object)) {
    const TensorBase tensor = to_tensor(object);
    return tensor.numel() == 1 ? IValue(read_scalar(tensor)) : IValue();
  }
  if (!nb::hasattr(object, "item")) return {};
  // A NumPy scalar.
  const nb::object item = object.attr("item")();
  raw = item.ptr();
  const bool is_number = PyLong_Check(raw) || PyFloat_Check(raw) || PyComplex_Check(raw);
  return is_number ? parse_number(item) : IValue();
}

// "float32" for torch.float32, numpy.float32 and numpy.dtype("float32") alike.
std::string last_name(nb::handle object) {
  if (object.is_type()) return nb::str(object.attr("__name__")).c_str();
  const std::string text = nb::str(object).c_str();
  return text.substr(text.rfind('.') + 1);
}

template <class Enum>
IValue parse_enum(nb::handle object) {
  if (nb::isinstance(object, nb::type<Enum>())) return nb::cast<Enum>(object);
  const nb::object member =
      nb::type<Enum>().attr("__members__").attr("get")(nb::str(last_name(object).c_str()));
  return member.is_none() ? IValue() : IValue(nb::cast<Enum>(member));
}

IValue parse_item(nb::handle object, Base base) {
  switch (base) {
    case Base::Tensor:
      return is_tensor(object) ? IValue(to_tensor(object)) : parse_number(object);
    case Base::Scalar:
    case Base::Bool:
    case Base::Int:
    case Base::Float:
      return parse_number(object);
    case Base::String:
      return nb::isinstance<nb::str>(object) ? IValue(nb::str(object).c_str()) : IValue();
    case Base::Dtype:
      return parse_enum<ScalarType>(object);
    case Base::Layout:
      return parse_enum<Layout>(object);
    case Base::MemoryFormat:
      return parse_enum<MemoryFormat>(object);
    case Base::Device:
      return Device(nb::str(object).c_str());
    case Base::Generator:
      break;
  }
  return {};
}

IValue parse_list(nb::handle object, Base base) {
  if (!nb::isinstance<nb::list>(object) && !nb::isinstance<nb::tuple>(object)) {
    return base == Base::Int ? parse_number(object) : IValue();
  }
  std::vector<TensorBase> tensors;
  std::vector<double> reals;
  std::vector<int64_t> integers;
  for (const nb::handle element : object) {
    const IValue item = element.is_none() ? IValue() : parse_item(element, base);
    if (base == Base::Tensor && (item.is_tensor() || element.is_none())) {
      tensors.push_back(item.to_tensor());
    } else if ((base == Base::Float || base == Base::Scalar) && item.is_number()) {
      reals.push_back(item.to_double());
    } else if ((base == Base::Int || base == Base::Bool) && item.is_number() &&
               item.to_scalar().isIntegral(true)) {
      integers.push_back(item.to_scalar().toLong());
    } else {
      return {};
    }
  }
  if (base == Base::Tensor) return ArrayRef<TensorBase>(tensors);
  return base == Base::Float || base == Base::Scalar ? IValue(ArrayRef<double>(reals))
                                                     : IValue(IntArrayRef(integers));
}

template <class T>
nb::list to_list(ArrayRef<T> items) {
  nb::list list;
  for (const T& item : items) list.append(to_python(IValue(item)));
  return list;
}

}  // namespace

TensorBase to_tensor(nb::handle object) {
  if (nb::isinstance<TensorBase>(object)) return nb::cast<const TensorBase&>(object);
  return import_dlpack(object, std::nullopt);
}

IValue from_python(nb::handle object, const Argument& argument) {
  if (object.is_none()) return {};
  const ArgumentType& type = argument.type;
  if (argument.is_written && !type.is_list && !nb::isinstance<TensorBase>(object)) {
    // A write to a copy would be lost.
    return import_dlpack(object, false);
  }
  IValue value = type.is_list ? parse_list(object, type.base) : parse_item(object, type.base);
  check<TypeError>(!value.is_none(), "argument '{}' must be of type {}, but got this {}",
                   argument.name, type, Py_TYPE(object.ptr())->tp_name);
  return value;
}

nb::object to_python(const IValue& value) {
  using Kind = IValue::Kind;
  switch (value.kind()) {
    case Kind::None:
      return nb::none();
    case Kind::Tensor:
      return nb::cast(TensorBase(value.to_tensor()));
    case Kind::Bool:
      return nb::bool_(value.to_bool());
    case Kind::Int:
      if (value.to_scalar().type() == kUInt64) return nb::int_(value.to_scalar().toUInt64());
      return nb::int_(value.to_int());
    case Kind::Double:
      return nb::float_(value.to_double());
    case Kind::Complex: {
      const Complex<double> number = value.to_scalar().toComplexDouble();
      return nb::steal(PyComplex_FromDoubles(number.real(), number.imag()));
    }
    case Kind::String:
      return nb::str(value.to_string().data(), value.to_string().size());
    case Kind::IntList:
      return to_list(value.to_int_list());
    case Kind::DoubleList:
      return to_list(value.to_double_list());
    case Kind::TensorList:
      return to_list(value.to_tensor_list());
    case Kind::Dtype:
      return nb::cast(value.to_dtype());
    case Kind::Device:
      return nb::cast(value.to_device());
    case Kind::Layout:
      return nb::cast(value.to_layout());
    case Kind::MemoryFormat:
      return nb::cast(value.to_memory_format());
    case Kind::Generator:
      break;
  }
  fail<NotImplementedError>("Python cannot hold {}", value.kind());
}

}  // namespace rush::python
