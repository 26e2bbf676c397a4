#pragma once

#include <cstddef>
#include <iosfwd>
#include <memory>
#include <type_traits>
#include <utility>

namespace rush::serialize {
class InputArchive;
class OutputArchive;
}  // namespace rush::serialize

namespace rush::nn {

class Module;

namespace detail {

/// All holders own a `Module`, so that declaring one instantiates no `shared_ptr` of its own.
class UntypedHolder {
 public:
  bool is_empty() const noexcept { return module_ == nullptr; }
  explicit operator bool() const noexcept { return !is_empty(); }

  /// Throws if the holder is empty.
  const std::shared_ptr<Module>& untyped_ptr() const {
    if (is_empty()) throw_empty();
    return module_;
  }

 protected:
  UntypedHolder() = default;
  explicit UntypedHolder(std::shared_ptr<Module> module) : module_(std::move(module)) {}

 private:
  [[noreturn]] static void throw_empty();

  std::shared_ptr<Module> module_;
};

std::ostream& operator<<(std::ostream& stream, const UntypedHolder& holder);
serialize::OutputArchive& operator<<(serialize::OutputArchive& archive,
                                     const UntypedHolder& holder);
serialize::InputArchive& operator>>(serialize::InputArchive& archive, const UntypedHolder& holder);

/// Takes over a module that `new` made.
std::shared_ptr<Module> adopt(Module* module);

/// `module` must be a `T`.
template <class T, class Base>
T& downcast(Base& module) {
  if constexpr (requires { static_cast<T&>(module); }) {
    return static_cast<T&>(module);
  } else {
    return dynamic_cast<T&>(module);
  }
}

template <class T>
concept Holder = requires { typename std::remove_cvref_t<T>::ContainedType; };

template <class T, class Contained>
concept HolderOf = std::is_same_v<typename std::remove_cvref_t<T>::ContainedType, Contained>;

}  // namespace detail

/// A shared handle to a module: `Linear` holds a `LinearImpl`. It passes its constructor's
/// arguments on to the module's, and calling it calls `forward`.
template <class Contained>
class ModuleHolder : public detail::UntypedHolder {
 public:
  using ContainedType = Contained;
  using Impl = Contained;

  ModuleHolder() : UntypedHolder(make_default()) {}
  /// Holds nothing, until a module is assigned.
  ModuleHolder(std::nullptr_t) {}
  template <class T>
    requires std::is_convertible_v<T*, Contained*>
  ModuleHolder(std::shared_ptr<T> module) : UntypedHolder(std::move(module)) {}
  template <class First, class... Rest>
    requires(sizeof...(Rest) > 0 || !detail::HolderOf<First, Contained>)
  explicit ModuleHolder(First&& first, Rest&&... rest)
      : UntypedHolder(
            detail::adopt(new Contained(std::forward<First>(first), std::forward<Rest>(rest)...))) {
  }

  // These throw if the holder is empty.

  Contained* get() const { return &detail::downcast<Contained>(*untyped_ptr()); }
  Contained* operator->() const { return get(); }
  Contained& operator*() const { return *get(); }
  std::shared_ptr<Contained> ptr() const { return {untyped_ptr(), get()}; }

  template <class... Args>
  decltype(auto) operator()(Args&&... arguments) const {
    return get()->forward(std::forward<Args>(arguments)...);
  }
  template <class Key>
  auto operator[](Key&& key) const {
    return (*get())[std::forward<Key>(key)];
  }

 private:
  static std::shared_ptr<Module> make_default() {
    static_assert(std::is_default_constructible_v<Contained>,
                  "This module needs arguments. To construct it later, start with `= nullptr`.");
    return detail::adopt(new Contained());
  }
};

}  // namespace rush::nn

/// Declares `Name` as the holder of the module `ImplType`.
#define RUSH_MODULE_IMPL(Name, ImplType)                    \
  class Name : public ::rush::nn::ModuleHolder<ImplType> {  \
   public:                                                  \
    using ::rush::nn::ModuleHolder<ImplType>::ModuleHolder; \
  }

/// Declares `Name` as the holder of the module `NameImpl`.
#define RUSH_MODULE(Name) RUSH_MODULE_IMPL(Name, Name##Impl)
