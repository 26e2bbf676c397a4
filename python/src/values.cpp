#include "values.h"

#include <vector>

#include <rushlight/autograd/grad_mode.h>

#include "core/check.h"
#include "core/make_tensor.h"
#include "dlpack.h"
#include "generator.h"
#include "operator_call.h"

namespace rush::python {
namespace {

using Base = ArgumentType::Base;

bool is_python_number(PyObject* object) {
  return PyLong_Check(object) || PyFloat_Check(object) || PyComplex_Check(object);
}

// Spares the most common objects a slow search for attributes.
bool is_builtin(nb::handle object) {
  return is_python_number(object.ptr()) || is_list_or_tuple(object) || object.is_none() ||
         PyUnicode_Check(object.ptr());
}

Scalar python_number(PyObject* object) {
  if (PyBool_Check(object)) return object == Py_True;
  if (PyFloat_Check(object)) return PyFloat_AsDouble(object);
  if (PyComplex_Check(object)) {
    return Complex<double>(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
  }
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (overflow == 0) return value;
  const uint64_t large = PyLong_AsUnsignedLongLong(object);
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return large;
}

bool converts(Leniency leniency) {
  return leniency == Leniency::Convert || leniency == Leniency::Both;
}

// The kind of number that `object` is, or holds as a tensor of one element; `Undefined` if neither.
ScalarType number_type(nb::handle object, Leniency leniency) {
  if (PyLong_CheckExact(object.ptr())) return kLong;
  if (!is_tensor(object)) {
    const std::optional<Scalar> number = to_number(object);
    return number ? number->type() : ScalarType::Undefined;
  }
  if (!converts(leniency)) return ScalarType::Undefined;
  const TensorBase tensor = to_tensor(object);
  // As a number it would get no gradient.
  const bool is_recorded = tensor.requires_grad() && GradMode::is_enabled();
  return tensor.numel() == 1 && !is_recorded ? tensor.dtype() : ScalarType::Undefined;
}

Scalar number_in(nb::handle object) {
  if (const std::optional<Scalar> number = to_number(object)) return *number;
  return get_operator("aten::item").call({to_tensor(object)})[0].to_scalar();
}

bool is_from(nb::handle object, std::string_view package) {
  return type_name_of(object).starts_with(package);
}

// By the name that torch.float32, numpy.float32, numpy.dtype("float32") and "float32" share.
template <class Enum>
std::optional<Enum> to_enum(nb::handle object) {
  if (nb::isinstance(object, nb::type<Enum>())) return nb::cast<Enum>(object);
  const bool may_name_one = object.is_type() || PyUnicode_Check(object.ptr()) ||
                            is_from(object, "torch.") || is_from(object, "numpy.dtype");
  if (!may_name_one) return std::nullopt;
  const nb::str text = object.is_type() ? nb::str(object.attr("__name__")) : nb::str(object);
  const std::string_view name = text_of(text).substr(text_of(text).rfind('.') + 1);
  const nb::object member = nb::type<Enum>().attr("__members__").attr("get")(to_str(name));
  return member.is_none() ? std::nullopt : std::optional(nb::cast<Enum>(member));
}

bool accepts_number(nb::handle object, Base base, Leniency leniency) {
  const ScalarType type = number_type(object, leniency);
  if (type == ScalarType::Undefined) return false;
  if (base == Base::Float) return !isComplexType(type);
  if (base != Base::Int && base != Base::Bool) return true;
  return isIntegralType(type, true) &&
         (converts(leniency) || (type == kBool) == (base == Base::Bool));
}

bool accepts_item(nb::handle object, Base base, Leniency leniency) {
  const bool is_text = PyUnicode_Check(object.ptr());
  switch (base) {
    case Base::Tensor:
      return is_tensor(object) || (leniency >= Leniency::NumbersAsTensors && to_number(object));
    case Base::Scalar:
    case Base::Bool:
    case Base::Int:
    case Base::Float:
      return accepts_number(object, base, leniency);
    case Base::String:
      return is_text;
    case Base::Dtype:
      return (!is_text || converts(leniency)) && to_dtype(object);
    case Base::Layout:
      return to_enum<Layout>(object).has_value();
    case Base::MemoryFormat:
      return to_enum<MemoryFormat>(object).has_value();
    case Base::Device:
      return is_text || nb::isinstance<Device>(object) || is_from(object, "torch.device");
    case Base::Generator:
      return nb::isinstance<Generator>(object) || is_torch_generator(object);
  }
  return false;
}

IValue convert_item(nb::handle object, Base base) {
  switch (base) {
    case Base::Tensor:
      return is_tensor(object) ? IValue(to_tensor(object)) : IValue(number_in(object));
    case Base::Scalar:
    case Base::Bool:
    case Base::Float:
      return number_in(object);
    case Base::Int:
      return number_in(object).toLong();
    case Base::String:
      return text_of(object);
    case Base::Dtype:
      return to_dtype(object);
    case Base::Layout:
      return to_enum<Layout>(object);
    case Base::MemoryFormat:
      return to_enum<MemoryFormat>(object);
    case Base::Device:
      return Device(nb::str(object).c_str());
    case Base::Generator:
      return to_generator(object);
  }
  return {};
}

// A write to a copy would be lost.
TensorBase to_writable_tensor(nb::handle object) {
  return is_our_tensor(object) ? our_tensor(object) : import_dlpack(object, false);
}

template <class T, class Convert>
IValue convert_each(nb::handle list, const Convert& convert) {
  std::vector<T> items;
  items.reserve(PySequence_Fast_GET_SIZE(list.ptr()));
  for (const nb::handle item : list) items.push_back(convert(item));
  return ArrayRef<T>(items);
}

IValue convert_list(nb::handle list, const Argument& argument) {
  if (argument.type.base == Base::Tensor) {
    return convert_each<TensorBase>(list, [&](nb::handle item) {
      if (item.is_none()) return TensorBase();
      return argument.is_written ? to_writable_tensor(item) : to_tensor(item);
    });
  }
  if (argument.type.base == Base::Int || argument.type.base == Base::Bool) {
    return convert_each<int64_t>(list, [](nb::handle item) { return number_in(item).toLong(); });
  }
  return convert_each<double>(list, [](nb::handle item) { return number_in(item).toDouble(); });
}

template <class T>
nb::list to_list(ArrayRef<T> items) {
  nb::list list;
  for (const T& item : items) list.append(to_python(IValue(item)));
  return list;
}

}  // namespace

PyTypeObject* tensor_type = nullptr;

const TensorBase& our_tensor(nb::handle object) {
  check<TypeError>(nb::inst_ready(object), "this Tensor was not made by its constructor");
  return *nb::inst_ptr<TensorBase>(object);
}

bool is_tensor(nb::handle object) {
  return is_our_tensor(object) ||
         (!is_builtin(object) && !object.is_type() && nb::hasattr(object, "__dlpack__"));
}

TensorBase to_tensor(nb::handle object) {
  return is_our_tensor(object) ? our_tensor(object) : import_dlpack(object, std::nullopt);
}

nb::object wrap_tensor(TensorBase tensor, nb::handle type) {
  nb::object object = nb::inst_alloc(type);
  new (nb::inst_ptr<TensorBase>(object)) TensorBase(std::move(tensor));
  nb::inst_mark_ready(object);
  return object;
}

std::optional<Scalar> to_number(nb::handle object) {
  if (is_python_number(object.ptr())) return python_number(object.ptr());
  if (!is_from(object, "numpy.") || is_tensor(object) || !nb::hasattr(object, "item")) return {};
  const nb::object item = object.attr("item")();
  return is_python_number(item.ptr()) ? std::optional(python_number(item.ptr())) : std::nullopt;
}

std::optional<ScalarType> to_dtype(nb::handle object) {
  const auto* type = reinterpret_cast<PyTypeObject*>(object.ptr());
  if (type == &PyLong_Type) return kLong;
  if (type == &PyFloat_Type) return kDouble;
  if (type == &PyComplex_Type) return kComplexDouble;
  return to_enum<ScalarType>(object);
}

bool accepts(nb::handle object, const ArgumentType& type, Leniency leniency) {
  if (object.is_none()) return type.is_optional;
  if (!type.is_list) return accepts_item(object, type.base, leniency);
  if (!is_list_or_tuple(object)) {
    return type.base == Base::Int && type.usual_length > 0 &&
           accepts_item(object, type.base, leniency);
  }
  if (type.base == Base::Tensor) leniency = Leniency::Exact;
  for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(object.ptr()); ++i) {
    const nb::object item = nb::borrow(PySequence_Fast_GET_ITEM(object.ptr(), i));
    if (item.is_none() ? !type.has_optional_items : !accepts_item(item, type.base, leniency)) {
      return false;
    }
  }
  return true;
}

std::string wrong_type_message(nb::handle object, const Argument& argument) {
  return format_message("argument '{}' must be of type {}, but got this {}", argument.name,
                        argument.type, type_name_of(object));
}

IValue from_python(nb::handle object, const Argument& argument) {
  if (object.is_none()) return {};
  if (argument.type.is_list && is_list_or_tuple(object)) return convert_list(object, argument);
  return argument.is_written ? to_writable_tensor(object)
                             : convert_item(object, argument.type.base);
}

nb::object to_python(const Scalar& number) {
  if (number.isFloatingPoint()) return nb::float_(number.toDouble());
  if (number.isBoolean()) return nb::bool_(number.toBool());
  if (number.type() == kUInt64) return nb::int_(number.toUInt64());
  if (!number.isComplex()) return nb::int_(number.toLong());
  const Complex<double> value = number.toComplexDouble();
  return nb::steal(PyComplex_FromDoubles(value.real(), value.imag()));
}

nb::object to_python(const IValue& value) {
  using Kind = IValue::Kind;
  switch (value.kind()) {
    case Kind::None:
      break;
    case Kind::Tensor:
      return wrap_tensor(value.to_tensor(), reinterpret_cast<PyObject*>(tensor_type));
    case Kind::Bool:
    case Kind::Int:
    case Kind::Double:
    case Kind::Complex:
      return to_python(value.to_scalar());
    case Kind::String:
      return to_str(value.to_string());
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
      return nb::cast(Generator(value.to_generator()));
  }
  return nb::none();
}

}  // namespace rush::python
