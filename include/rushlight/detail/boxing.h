#pragma once

// Carries a user's typed arguments and results to and from the dispatcher. Nothing in
// `rush::detail` is part of the API.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <rushlight/generator.h>
#include <rushlight/tensor_base.h>

namespace rush::detail {

/// The arguments or the results of one call.
class BoxedValues {
 public:
  struct Items;

  BoxedValues();
  ~BoxedValues();

  bool is_none(size_t index) const;
  void push_none();
  /// The library defines these two for each type that `unbox` and `box` come down to.
  template <class T>
  T get(size_t index) const;
  template <class T>
  void push(const T& value);

  Items& items() const { return *items_; }

 private:
  std::unique_ptr<Items> items_;
};

template <class T>
concept IsTensor = std::is_base_of_v<TensorBase, T>;
template <class T>
concept IsText = std::is_convertible_v<const T&, std::string_view>;
template <class T>
concept IsOptional = requires(const T& value) { value.has_value(); };
template <class T>
concept IsList = !IsText<T> && requires(const T& list) { list.data() + list.size(); };

template <class T>
inline constexpr bool kIsTuple = false;
template <class... Items>
inline constexpr bool kIsTuple<std::tuple<Items...>> = true;

template <class T>
inline constexpr const char* kPlainType = nullptr;
template <>
inline constexpr const char* kPlainType<bool> = "bool";
template <>
inline constexpr const char* kPlainType<int64_t> = "int";
template <>
inline constexpr const char* kPlainType<double> = "float";
template <>
inline constexpr const char* kPlainType<Scalar> = "Scalar";
template <>
inline constexpr const char* kPlainType<ScalarType> = "ScalarType";
template <>
inline constexpr const char* kPlainType<Device> = "Device";
template <>
inline constexpr const char* kPlainType<Layout> = "Layout";
template <>
inline constexpr const char* kPlainType<MemoryFormat> = "MemoryFormat";
template <>
inline constexpr const char* kPlainType<Generator> = "Generator";

/// How a schema spells `T`.
template <class T>
std::string schema_type() {
  if constexpr (IsTensor<T>) {
    return "Tensor";
  } else if constexpr (IsText<T>) {
    return "str";
  } else if constexpr (IsOptional<T>) {
    return schema_type<typename T::value_type>() + "?";
  } else if constexpr (IsList<T>) {
    return schema_type<typename T::value_type>() + "[]";
  } else {
    static_assert(kPlainType<T> != nullptr,
                  "no schema has this type. Write int64_t for int, and double for float.");
    return kPlainType<T>;
  }
}

/// A value that converts to `T`, and owns whatever `T` may refer to and `values` does not hold.
template <class T>
auto unbox(const BoxedValues& values, size_t index) {
  if constexpr (IsTensor<T>) {
    return T(values.get<TensorBase>(index));
  } else if constexpr (IsText<T>) {
    return T(values.get<std::string_view>(index));
  } else if constexpr (IsOptional<T>) {
    using Item = typename T::value_type;
    using Held = std::optional<decltype(unbox<Item>(values, index))>;
    return values.is_none(index) ? Held() : Held(unbox<Item>(values, index));
  } else if constexpr (IsList<T>) {
    using Item = typename T::value_type;
    const auto list =
        values.get<ArrayRef<std::conditional_t<IsTensor<Item>, TensorBase, Item>>>(index);
    if constexpr (!IsTensor<Item> && std::is_same_v<T, ArrayRef<Item>>) {
      return list;
    } else {
      return std::vector<Item>(list.begin(), list.end());
    }
  } else {
    return values.get<T>(index);
  }
}

/// A tuple adds each of its items.
template <class T>
void box(BoxedValues& values, const T& value) {
  if constexpr (IsTensor<T>) {
    values.push<TensorBase>(value);
  } else if constexpr (IsText<T>) {
    values.push<std::string_view>(value);
  } else if constexpr (std::is_same_v<T, std::nullopt_t>) {
    values.push_none();
  } else if constexpr (IsOptional<T>) {
    value.has_value() ? box(values, *value) : values.push_none();
  } else if constexpr (kIsTuple<T>) {
    std::apply([&](const auto&... items) { (box(values, items), ...); }, value);
  } else if constexpr (IsList<T>) {
    using Item = std::conditional_t<std::is_integral_v<typename T::value_type>, int64_t, double>;
    using Stored = std::conditional_t<IsTensor<typename T::value_type>, TensorBase, Item>;
    values.push<ArrayRef<Stored>>(std::vector<Stored>(value.begin(), value.end()));
  } else if constexpr (std::is_constructible_v<Scalar, T>) {
    values.push<Scalar>(value);
  } else if constexpr (std::is_same_v<T, DeviceType>) {
    values.push<Device>(value);
  } else {
    values.push<T>(value);
  }
}

/// Several arguments or results.
template <class... Types>
struct TypeList {
  static std::vector<std::string> names() { return {schema_type<std::remove_cvref_t<Types>>()...}; }

  static auto unbox_all(const BoxedValues& values) {
    return [&]<size_t... kIndices>(std::index_sequence<kIndices...>) {
      return std::make_tuple(unbox<std::remove_cvref_t<Types>>(values, kIndices)...);
    }(std::index_sequence_for<Types...>());
  }
};

template <class Result>
struct ResultList : TypeList<Result> {};
template <>
struct ResultList<void> : TypeList<> {};
template <class... Results>
struct ResultList<std::tuple<Results...>> : TypeList<Results...> {};

/// A user's function, and the schema types of what it takes and returns.
struct BoxedFunction {
  std::vector<std::string> argument_types;
  std::vector<std::string> result_types;
  std::function<void(const BoxedValues& arguments, BoxedValues& results)> call;
};

template <class Result, class... Arguments>
BoxedFunction box_function(std::function<Result(Arguments...)> function) {
  auto call = [function = std::move(function)](const BoxedValues& arguments, BoxedValues& results) {
    auto held = TypeList<Arguments...>::unbox_all(arguments);
    if constexpr (std::is_void_v<Result>) {
      std::apply(function, held);
    } else {
      box(results, std::apply(function, held));
    }
  };
  return {TypeList<Arguments...>::names(), ResultList<std::remove_cvref_t<Result>>::names(),
          std::move(call)};
}

/// Replaces the arguments in `values` by the results.
void call_boxed(std::string_view name, const std::vector<std::string>& result_types,
                BoxedValues& values);

}  // namespace rush::detail
