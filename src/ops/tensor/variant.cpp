#include <rushlight/variant.h>

#include <variant>

#include "core/check.h"

namespace rush {

struct detail::VariantData {
  std::variant<Tensor, Scalar, std::string, ScalarType, Device, std::vector<int64_t>,
               std::vector<double>, std::vector<Tensor>>
      value;
};

namespace {

using Data = detail::VariantData;
using Pointer = std::shared_ptr<const Data>;

// In the order of the alternatives.
constexpr const char* kNames[] = {"a tensor",         "a number",         "a string",
                                  "a dtype",          "a device",         "a list of integers",
                                  "a list of floats", "a list of tensors"};

template <class T>
Pointer hold(T value) {
  return std::make_shared<const Data>(Data{decltype(Data::value)(std::in_place_type<T>, value)});
}

template <class T>
bool holds(const Pointer& data) {
  return data != nullptr && std::holds_alternative<T>(data->value);
}

template <class T>
const T& held(const Pointer& data, const char* asked) {
  check<TypeError>(holds<T>(data), "expected {}, but the value is {}", asked,
                   data != nullptr ? kNames[data->value.index()] : "None");
  return std::get<T>(data->value);
}

// A file cannot say what an empty list was a list of.
template <class T>
std::vector<T> held_list(const Pointer& data, const char* asked) {
  using Integers = std::vector<int64_t>;
  if (holds<Integers>(data) && std::get<Integers>(data->value).empty()) return {};
  return held<std::vector<T>>(data, asked);
}

}  // namespace

Variant::Variant(Tensor tensor) : data_(hold(std::move(tensor))) {}
Variant::Variant(const Scalar& number) : data_(hold(number)) {}
Variant::Variant(std::string text) : data_(hold(std::move(text))) {}
Variant::Variant(ScalarType dtype) : data_(hold(dtype)) {}
Variant::Variant(Device device) : data_(hold(device)) {}
Variant::Variant(std::vector<int64_t> list) : data_(hold(std::move(list))) {}
Variant::Variant(std::vector<double> list) : data_(hold(std::move(list))) {}
Variant::Variant(std::vector<Tensor> list) : data_(hold(std::move(list))) {}

bool Variant::isTensor() const { return holds<Tensor>(data_); }
bool Variant::isScalar() const { return holds<Scalar>(data_); }
bool Variant::isString() const { return holds<std::string>(data_); }
bool Variant::isScalarType() const { return holds<ScalarType>(data_); }
bool Variant::isDevice() const { return holds<Device>(data_); }
bool Variant::isIntList() const { return holds<std::vector<int64_t>>(data_); }
bool Variant::isDoubleList() const { return holds<std::vector<double>>(data_); }
bool Variant::isTensorList() const { return holds<std::vector<Tensor>>(data_); }

const Tensor& Variant::toTensor() const { return held<Tensor>(data_, "a tensor"); }
Scalar Variant::toScalar() const { return held<Scalar>(data_, "a number"); }
double Variant::toDouble() const { return toScalar().toDouble(); }
const std::string& Variant::toStringRef() const { return held<std::string>(data_, "a string"); }
ScalarType Variant::toScalarType() const { return held<ScalarType>(data_, "a dtype"); }
Device Variant::toDevice() const { return held<Device>(data_, "a device"); }

bool Variant::toBool() const {
  check<TypeError>(toScalar().isBoolean(), "expected a bool, but the value is {}", toScalar());
  return toScalar().toBool();
}

int64_t Variant::toInt() const {
  check<TypeError>(toScalar().isIntegral(true), "expected an integer, but the value is {}",
                   toScalar());
  return toScalar().toLong();
}

std::vector<int64_t> Variant::toIntVector() const {
  return held<std::vector<int64_t>>(data_, "a list of integers");
}

std::vector<double> Variant::toDoubleVector() const {
  return held_list<double>(data_, "a list of floats");
}

std::vector<Tensor> Variant::toTensorVector() const {
  return held_list<Tensor>(data_, "a list of tensors");
}

}  // namespace rush
