#include "dispatch/schema.h"

#include <algorithm>

#include "core/check.h"
#include "core/make_tensor.h"

namespace rush {
namespace {

using Base = ArgumentType::Base;
using Kind = IValue::Kind;

bool coerce_item(Base base, IValue& value) {
  switch (base) {
    case Base::Tensor:
      if (value.is_number()) value = wrap_number(value.to_scalar());
      return value.is_tensor();
    case Base::Scalar:
      return value.is_number();
    case Base::Float:
      return value.is_number() && value.kind() != Kind::Complex;
    case Base::Bool:
      if (value.kind() == Kind::Int) value = value.to_int() != 0;
      return value.kind() == Kind::Bool;
    case Base::Int:
      if (value.kind() == Kind::Bool) value = value.to_scalar().toLong();
      return value.kind() == Kind::Int;
    case Base::String:
      return value.kind() == Kind::String;
    case Base::Dtype:
      return value.kind() == Kind::Dtype;
    case Base::Device:
      return value.kind() == Kind::Device;
    case Base::Layout:
      return value.kind() == Kind::Layout;
    case Base::MemoryFormat:
      return value.kind() == Kind::MemoryFormat;
    case Base::Generator:
      return value.kind() == Kind::Generator;
  }
  return false;
}

// `[]` says nothing of its items, and arrives as a list of ints.
bool coerce_list(const ArgumentType& type, IValue& value) {
  const bool holds_ints = value.kind() == Kind::IntList;
  if (type.base == Base::Int) {
    if (value.kind() != Kind::Int || type.usual_length == 0) return holds_ints;
    value = IntArrayRef(DimVector(type.usual_length, value.to_int()));
    return true;
  }
  if (type.base == Base::Bool) {
    return holds_ints &&
           (type.usual_length == 0 || std::ssize(value.to_int_list()) == type.usual_length);
  }
  if (type.base == Base::Float || type.base == Base::Scalar) {
    if (!holds_ints) return value.kind() == Kind::DoubleList;
    const IntArrayRef ints = value.to_int_list();
    value = ArrayRef<double>(std::vector<double>(ints.begin(), ints.end()));
    return true;
  }
  if (holds_ints && value.to_int_list().empty()) value = ArrayRef<TensorBase>();
  if (type.base != Base::Tensor || value.kind() != Kind::TensorList) return false;
  const ArrayRef<TensorBase> items = value.to_tensor_list();
  return type.has_optional_items ||
         std::all_of(items.begin(), items.end(), [](auto& item) { return item.defined(); });
}

}  // namespace

void Argument::coerce(IValue& value) const {
  if (value.is_none() && type.is_optional) return;
  const bool fits = type.is_list ? coerce_list(type, value) : coerce_item(type.base, value);
  check<TypeError>(fits, "argument '{}' must be of type {}, but got {}", name, type, value.kind());
}

std::optional<size_t> Schema::find_argument(std::string_view name) const {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].name == name) return i;
  }
  return std::nullopt;
}

bool Schema::writes_arguments() const {
  return std::any_of(arguments.begin(), arguments.end(),
                     [](const Argument& argument) { return argument.is_written; });
}

}  // namespace rush
