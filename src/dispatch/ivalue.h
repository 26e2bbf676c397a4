#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <rushlight/generator.h>
#include <rushlight/tensor_base.h>

namespace rush {

/// Any argument or result of an operator, boxed. Asking for the wrong type throws a `TypeError`.
class IValue {
 public:
  enum class Kind : uint8_t {
    None,
    Tensor,
    Bool,
    Int,
    Double,
    Complex,
    String,
    IntList,
    DoubleList,
    TensorList,
    Dtype,
    Device,
    Layout,
    MemoryFormat,
    Generator,
  };

  IValue();
  /// An undefined tensor is None.
  IValue(TensorBase tensor);
  IValue(const Scalar& number);
  template <class T>
    requires std::is_arithmetic_v<T>
  IValue(T number) : IValue(Scalar(number)) {}
  IValue(std::string_view text);
  IValue(const char* text) : IValue(std::string_view(text)) {}
  IValue(IntArrayRef list);
  /// A list of bools is a list of ints.
  template <size_t N>
  IValue(const std::array<bool, N>& flags) : IValue(from_flags(flags.data(), N)) {}
  IValue(ArrayRef<double> list);
  /// Undefined tensors stand for the None items of a `Tensor?[]`.
  IValue(ArrayRef<TensorBase> list);
  IValue(ScalarType dtype);
  IValue(Device device);
  IValue(Layout layout);
  IValue(MemoryFormat format);
  IValue(const Generator& generator);
  template <class T>
  IValue(const std::optional<T>& value) : IValue(value ? IValue(*value) : IValue()) {}

  // Out of line, as generated code would otherwise inline them thousands of times.
  IValue(const IValue&);
  IValue(IValue&&) noexcept;
  IValue& operator=(const IValue&);
  IValue& operator=(IValue&&) noexcept;
  ~IValue();

  Kind kind() const { return kind_; }
  bool is_none() const { return kind_ == Kind::None; }
  bool is_tensor() const { return kind_ == Kind::Tensor; }
  bool is_number() const { return kind_ >= Kind::Bool && kind_ <= Kind::Complex; }

  /// None gives an undefined tensor.
  const TensorBase& to_tensor() const;
  Scalar to_scalar() const;
  bool to_bool() const;
  int64_t to_int() const;
  double to_double() const;
  std::string_view to_string() const;
  IntArrayRef to_int_list() const;
  ArrayRef<double> to_double_list() const;
  ArrayRef<TensorBase> to_tensor_list() const;
  ScalarType to_dtype() const;
  Device to_device() const;
  Layout to_layout() const;
  MemoryFormat to_memory_format() const;
  const Generator& to_generator() const;

  /// The tensors that it holds: none, one, or a list's, which may be undefined.
  ArrayRef<TensorBase> tensors() const;

 private:
  static IValue from_flags(const bool* flags, size_t count);
  void expect(Kind kind) const;
  template <class T>
  const T& payload(Kind kind) const;

  Kind kind_;
  Scalar number_;
  TensorBase tensor_;
  /// Strings, lists and the like. They are never changed, so copies share them.
  std::shared_ptr<const void> payload_;
};

/// The arguments of a call in the schema's order, or its results.
using Stack = std::vector<IValue>;

const char* describe(IValue::Kind kind);
/// As Python would print it; a tensor is its dtype and sizes.
std::string describe(const IValue& value);

}  // namespace rush
