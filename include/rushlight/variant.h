#pragma once

#include <memory>
#include <string>
#include <vector>

#include <rushlight/tensor.h>

namespace rush {
namespace detail {
struct VariantData;
}

/// None, a tensor, a number, a string, a dtype, a device, or a list of tensors or numbers. It has
/// the accessors of libtorch's `IValue`. Asking for what it does not hold throws a `TypeError`.
class Variant {
 public:
  Variant() = default;
  Variant(std::nullopt_t) {}
  Variant(Tensor tensor);
  Variant(const Scalar& number);
  template <class T>
    requires std::is_arithmetic_v<T>
  Variant(T number) : Variant(Scalar(number)) {}
  Variant(std::string text);
  Variant(const char* text) : Variant(std::string(text)) {}
  Variant(ScalarType dtype);
  Variant(Device device);
  Variant(std::vector<int64_t> list);
  Variant(IntArrayRef list) : Variant(list.vec()) {}
  Variant(std::vector<double> list);
  Variant(std::vector<Tensor> list);
  template <class T>
  Variant(const std::optional<T>& value) : Variant(value ? Variant(*value) : Variant()) {}

  bool isNone() const { return data_ == nullptr; }
  bool isTensor() const;
  bool isScalar() const;
  bool isBool() const { return isScalar() && toScalar().isBoolean(); }
  bool isInt() const { return isScalar() && toScalar().isIntegral(false); }
  bool isDouble() const { return isScalar() && toScalar().isFloatingPoint(); }
  bool isString() const;
  bool isScalarType() const;
  bool isDevice() const;
  bool isIntList() const;
  bool isDoubleList() const;
  bool isTensorList() const;

  const Tensor& toTensor() const;
  Scalar toScalar() const;
  bool toBool() const;
  int64_t toInt() const;
  double toDouble() const;
  const std::string& toStringRef() const;
  ScalarType toScalarType() const;
  Device toDevice() const;
  std::vector<int64_t> toIntVector() const;
  std::vector<double> toDoubleVector() const;
  std::vector<Tensor> toTensorVector() const;

  /// One of the above, chosen by type.
  template <class T>
  T to() const {
    if constexpr (std::is_arithmetic_v<T>) {
      return toScalar().to<T>();
    } else {
      return as(std::type_identity<T>());
    }
  }
  template <class T>
  std::optional<T> toOptional() const {
    return isNone() ? std::nullopt : std::optional<T>(to<T>());
  }

 private:
  Tensor as(std::type_identity<Tensor>) const { return toTensor(); }
  Scalar as(std::type_identity<Scalar>) const { return toScalar(); }
  std::string as(std::type_identity<std::string>) const { return toStringRef(); }
  ScalarType as(std::type_identity<ScalarType>) const { return toScalarType(); }
  Device as(std::type_identity<Device>) const { return toDevice(); }
  std::vector<int64_t> as(std::type_identity<std::vector<int64_t>>) const { return toIntVector(); }
  std::vector<double> as(std::type_identity<std::vector<double>>) const { return toDoubleVector(); }
  std::vector<Tensor> as(std::type_identity<std::vector<Tensor>>) const { return toTensorVector(); }

  std::shared_ptr<const detail::VariantData> data_;
};

}  // namespace rush
