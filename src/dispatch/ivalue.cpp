#include "dispatch/ivalue.h"

#include "core/check.h"
#include "core/text.h"

namespace rush {
namespace {

IValue::Kind kind_of(const Scalar& number) {
  if (number.isBoolean()) return IValue::Kind::Bool;
  if (number.isComplex()) return IValue::Kind::Complex;
  return number.isFloatingPoint() ? IValue::Kind::Double : IValue::Kind::Int;
}

template <class T>
std::shared_ptr<const void> share(T value) {
  return std::make_shared<const T>(std::move(value));
}

template <class T>
std::string describe_items(ArrayRef<T> items) {
  std::string text;
  for (const T& item : items) text += (text.empty() ? "" : ", ") + describe(IValue(item));
  return '[' + text + ']';
}

}  // namespace

IValue::IValue() : kind_(Kind::None) {}
IValue::IValue(TensorBase tensor)
    : kind_(tensor.defined() ? Kind::Tensor : Kind::None), tensor_(std::move(tensor)) {}
IValue::IValue(const Scalar& number) : kind_(kind_of(number)), number_(number) {}
IValue::IValue(std::string_view text) : kind_(Kind::String), payload_(share(std::string(text))) {}
IValue::IValue(IntArrayRef list) : kind_(Kind::IntList), payload_(share(DimVector(list))) {}
IValue::IValue(ArrayRef<double> list) : kind_(Kind::DoubleList), payload_(share(list.vec())) {}
IValue::IValue(ArrayRef<TensorBase> list) : kind_(Kind::TensorList), payload_(share(list.vec())) {}
IValue::IValue(ScalarType dtype) : kind_(Kind::Dtype), number_(static_cast<int8_t>(dtype)) {}
IValue::IValue(Device device) : kind_(Kind::Device), payload_(share(device)) {}
IValue::IValue(Layout layout) : kind_(Kind::Layout), number_(static_cast<int8_t>(layout)) {}
IValue::IValue(MemoryFormat format)
    : kind_(Kind::MemoryFormat), number_(static_cast<int8_t>(format)) {}
IValue::IValue(const Generator& generator) : kind_(Kind::Generator), payload_(share(generator)) {}

IValue::IValue(const IValue&) = default;
IValue::IValue(IValue&&) noexcept = default;
IValue& IValue::operator=(const IValue&) = default;
IValue& IValue::operator=(IValue&&) noexcept = default;
IValue::~IValue() = default;

IValue IValue::from_flags(const bool* flags, size_t count) {
  return IntArrayRef(std::vector<int64_t>(flags, flags + count));
}

void IValue::expect(Kind kind) const {
  check<TypeError>(kind_ == kind, "expected {}, but got {}", kind, kind_);
}

template <class T>
const T& IValue::payload(Kind kind) const {
  expect(kind);
  return *static_cast<const T*>(payload_.get());
}

const TensorBase& IValue::to_tensor() const {
  if (!is_none()) expect(Kind::Tensor);
  return tensor_;
}

Scalar IValue::to_scalar() const {
  check<TypeError>(is_number(), "expected a number, but got {}", kind_);
  return number_;
}

bool IValue::to_bool() const {
  expect(Kind::Bool);
  return number_.toBool();
}

int64_t IValue::to_int() const {
  expect(Kind::Int);
  return number_.toLong();
}

double IValue::to_double() const { return to_scalar().toDouble(); }
std::string_view IValue::to_string() const { return payload<std::string>(Kind::String); }
IntArrayRef IValue::to_int_list() const { return payload<DimVector>(Kind::IntList); }
Device IValue::to_device() const { return payload<Device>(Kind::Device); }
const Generator& IValue::to_generator() const { return payload<Generator>(Kind::Generator); }

ArrayRef<double> IValue::to_double_list() const {
  return payload<std::vector<double>>(Kind::DoubleList);
}

ArrayRef<TensorBase> IValue::to_tensor_list() const {
  return payload<std::vector<TensorBase>>(Kind::TensorList);
}

ScalarType IValue::to_dtype() const {
  expect(Kind::Dtype);
  return static_cast<ScalarType>(number_.toLong());
}

Layout IValue::to_layout() const {
  expect(Kind::Layout);
  return static_cast<Layout>(number_.toLong());
}

MemoryFormat IValue::to_memory_format() const {
  expect(Kind::MemoryFormat);
  return static_cast<MemoryFormat>(number_.toLong());
}

ArrayRef<TensorBase> IValue::tensors() const {
  if (is_tensor()) return tensor_;
  return kind_ == Kind::TensorList ? to_tensor_list() : ArrayRef<TensorBase>();
}

const char* describe(IValue::Kind kind) {
  constexpr const char* kNames[] = {"None",
                                    "a tensor",
                                    "a bool",
                                    "an int",
                                    "a float",
                                    "a complex number",
                                    "a string",
                                    "a list of ints",
                                    "a list of floats",
                                    "a list of tensors",
                                    "a dtype",
                                    "a device",
                                    "a layout",
                                    "a memory format",
                                    "a generator"};
  return kNames[static_cast<size_t>(kind)];
}

std::string describe(const IValue& value) {
  using enum IValue::Kind;
  if (value.is_number()) return describe(value.to_scalar());
  switch (value.kind()) {
    case Tensor:
      return describe(value.to_tensor().dtype()) + describe(value.to_tensor().sizes());
    case String:
      return quoted(value.to_string());
    case IntList:
      return describe(value.to_int_list());
    case DoubleList:
      return describe_items(value.to_double_list());
    case TensorList:
      return describe_items(value.to_tensor_list());
    case Dtype:
      return describe(value.to_dtype());
    case Device:
      return describe(value.to_device());
    case MemoryFormat:
      return describe(value.to_memory_format());
    default:
      return describe(value.kind());
  }
}

}  // namespace rush
