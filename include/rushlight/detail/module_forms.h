#pragma once

// The forms that the library's own modules take.

#include <rushlight/arg.h>
#include <rushlight/nn/cloneable.h>

namespace rush::nn::detail {

/// A module with no tensors and no options.
class Stateless : public CloneableModule {
 public:
  void reset() override {}
};

/// A module with options, made from them or from the arguments of their constructor.
template <class Options>
class Configured : public Stateless {
 public:
  template <class... Args>
    requires std::is_constructible_v<Options, Args...>
  explicit Configured(Args&&... arguments) : options(std::forward<Args>(arguments)...) {
    if constexpr (requires { check_options(options); }) check_options(options);
  }

  Options options;
};

}  // namespace rush::nn::detail

// Holders and `NameImplOf` are templates, so that a program compiles only the modules that it uses.

/// Declares `NameImpl`, which has all that it needs from its base, and its holder `Name`.
#define RUSH_MODULE_FROM(Name, ...)                                          \
  template <class Unused>                                                    \
  class Name##ImplOf : public Cloneable<Name##ImplOf<Unused>, __VA_ARGS__> { \
   public:                                                                   \
    using Name##Impl = Name##ImplOf;                                         \
    using Cloneable<Name##ImplOf, __VA_ARGS__>::Cloneable;                   \
  };                                                                         \
  using Name##Impl = Name##ImplOf<void>;                                     \
  using Name = ModuleHolder<Name##Impl>

/// The same, with a `Tensor forward(...)` and a printed form of its own.
#define RUSH_MODULE_WITH_FORWARD(Name, Base, ...)           \
  class Name##Impl : public Cloneable<Name##Impl, Base> {   \
   public:                                                  \
    using Cloneable::Cloneable;                             \
    Tensor forward(__VA_ARGS__);                            \
    void pretty_print(std::ostream& stream) const override; \
  };                                                        \
  using Name = ModuleHolder<Name##Impl>

/// A module from one tensor to another, with the options `NameOptions`.
#define RUSH_UNARY_MODULE(Name) \
  RUSH_MODULE_WITH_FORWARD(Name, detail::Configured<Name##Options>, const Tensor& input)

/// The same, with no options.
#define RUSH_PLAIN_MODULE(Name) \
  RUSH_MODULE_WITH_FORWARD(Name, detail::Stateless, const Tensor& input)
