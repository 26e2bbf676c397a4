#pragma once

#include <any>
#include <typeinfo>

#include <rushlight/nn/module.h>

namespace rush::nn {

/// An argument or result of a `forward` method, of any copyable type.
class AnyValue {
 public:
  template <class T>
    requires(!std::is_same_v<std::decay_t<T>, AnyValue>)
  explicit AnyValue(T&& value)
      : value_(std::in_place_type<std::decay_t<T>>, std::forward<T>(value)) {}

  const std::type_info& type_info() const noexcept { return value_.type(); }
  /// Null unless it holds exactly a `T`.
  template <class T>
  T* try_get() {
    return std::any_cast<T>(&value_);
  }
  template <class T>
  T& get() {
    T* value = try_get<T>();
    if (value == nullptr) throw_not_a(typeid(T));
    return *value;
  }

 private:
  [[noreturn]] void throw_not_a(const std::type_info& asked) const;

  std::any value_;
};

namespace detail {

template <class T>
concept ModuleClass = std::is_base_of_v<Module, std::remove_cvref_t<T>>;

[[noreturn]] void throw_not_a(const Module& module, const std::type_info& asked);
[[noreturn]] void throw_argument_count(const Module& module, size_t given, size_t most);

template <class T>
T& checked_cast(Module& module) {
  T* result = module.as<T>();
  if (result == nullptr) throw_not_a(module, typeid(T));
  return *result;
}

template <class... Types>
struct TypeList {};

// For `decltype` alone.
template <class Result, class Class, class... Parameters>
TypeList<Parameters...> parameters_of(Result (Class::*)(Parameters...));
template <class Result, class Class, class... Parameters>
TypeList<Parameters...> parameters_of(Result (Class::*)(Parameters...) const);

template <class T>
concept HasOneForward = requires { parameters_of(&T::forward); };
template <class T>
concept MapsTensors = requires(T& module, const Tensor& input) {
  { module.forward(input) } -> std::same_as<Tensor>;
};

// Unpacks one argument for each parameter. Where they run out, `forward`'s defaults take over.
template <class T, class... Taken>
AnyValue call_forward(T& module, AnyValue*, size_t count, TypeList<>, Taken&&... taken) {
  if (count != sizeof...(Taken)) throw_argument_count(module, count, sizeof...(Taken));
  return AnyValue(module.forward(std::forward<Taken>(taken)...));
}
template <class T, class Next, class... Rest, class... Taken>
AnyValue call_forward(T& module, AnyValue* arguments, size_t count, TypeList<Next, Rest...>,
                      Taken&&... taken) {
  if (count > sizeof...(Taken)) {
    return call_forward(module, arguments, count, TypeList<Rest...>(),
                        std::forward<Taken>(taken)...,
                        static_cast<Next&&>(arguments[sizeof...(Taken)].get<std::decay_t<Next>>()));
  }
  if constexpr (requires { module.forward(std::forward<Taken>(taken)...); }) {
    return AnyValue(module.forward(std::forward<Taken>(taken)...));
  } else {
    throw_argument_count(module, count, sizeof...(Taken) + 1 + sizeof...(Rest));
  }
}

/// How to call a class's `forward`. Most need only the first, which boxes nothing.
struct ForwardCalls {
  Tensor (*on_tensor)(Module&, const Tensor&) = nullptr;
  AnyValue (*on_values)(Module&, AnyValue*, size_t) = nullptr;
};

template <class T>
ForwardCalls forward_calls() {
  static_assert(
      HasOneForward<T> || MapsTensors<T>,
      "The module needs one `forward` that is no template, or one from Tensor to Tensor.");
  ForwardCalls calls;
  if constexpr (MapsTensors<T>) {
    calls.on_tensor = [](Module& module, const Tensor& input) {
      return downcast<T>(module).forward(input);
    };
  }
  if constexpr (HasOneForward<T>) {
    using Parameters = decltype(parameters_of(&T::forward));
    if constexpr (!MapsTensors<T> || !(std::is_same_v<Parameters, TypeList<const Tensor&>> ||
                                       std::is_same_v<Parameters, TypeList<Tensor>>)) {
      calls.on_values = [](Module& module, AnyValue* arguments, size_t count) {
        return call_forward(downcast<T>(module), arguments, count, Parameters());
      };
    }
  }
  return calls;
}

}  // namespace detail

/// Holds a module of any class, and still calls its `forward`. Arguments must have exactly the
/// types that `forward` declares. A copy shares the module.
class AnyModule {
 public:
  AnyModule() = default;
  template <class T>
  explicit AnyModule(std::shared_ptr<T> module)
      : module_(std::move(module)), calls_(detail::forward_calls<T>()) {}
  template <class T>
  explicit AnyModule(const ModuleHolder<T>& holder)
      : module_(holder.untyped_ptr()), calls_(detail::forward_calls<T>()) {}
  template <detail::ModuleClass T>
  explicit AnyModule(T&& module)
      : AnyModule(std::make_shared<std::remove_cvref_t<T>>(std::forward<T>(module))) {}

  template <class T>
  AnyModule& operator=(std::shared_ptr<T> module) {
    return *this = AnyModule(std::move(module));
  }

  bool is_empty() const noexcept { return module_ == nullptr; }
  AnyModule clone(std::optional<Device> device = std::nullopt) const;

  // These throw if it is empty, or if a type is not the one that it holds, takes or gives.

  template <class Result = Tensor, class... Args>
  Result forward(Args&&... arguments) const {
    return std::move(any_forward(std::forward<Args>(arguments)...).template get<Result>());
  }
  template <class... Args>
  AnyValue any_forward(Args&&... arguments) const {
    std::array<AnyValue, sizeof...(Args)> values{AnyValue(std::forward<Args>(arguments))...};
    return call(values.data(), values.size());
  }

  std::shared_ptr<Module> ptr() const;
  template <class T>
  std::shared_ptr<T> ptr() const {
    return {module_, &get<T>()};
  }
  /// A reference if `T` is the module's class, and a new holder if it is its holder's.
  template <class T>
  decltype(auto) get() const {
    if constexpr (detail::Holder<T>) {
      return T(ptr<typename T::ContainedType>());
    } else {
      return detail::checked_cast<T>(*ptr());
    }
  }
  const std::type_info& type_info() const;

 private:
  friend class SequentialImpl;

  AnyValue call(AnyValue* arguments, size_t count) const;
  void hold_clone(std::shared_ptr<Module> clone);

  std::shared_ptr<Module> module_;
  detail::ForwardCalls calls_;
};

/// A name and a module, for `Sequential({{"first", Linear(3, 4)}, ...})`.
class NamedAnyModule {
 public:
  template <class T>
    requires std::is_constructible_v<AnyModule, T>
  NamedAnyModule(std::string name, T&& module)
      : name_(std::move(name)), module_(std::forward<T>(module)) {}

  const std::string& name() const noexcept { return name_; }
  AnyModule& module() noexcept { return module_; }
  const AnyModule& module() const noexcept { return module_; }

 private:
  std::string name_;
  AnyModule module_;
};

}  // namespace rush::nn
