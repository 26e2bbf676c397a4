#pragma once

#include <rushlight/nn/module.h>

namespace rush::nn {
namespace detail {

/// The part of `Cloneable` that need not know the class.
class CloneableModule : public Module {
 public:
  using Module::Module;

  /// Makes and registers the parameters, buffers and submodules.
  virtual void reset() = 0;
  std::shared_ptr<Module> clone(const std::optional<Device>& device = std::nullopt) const override;

 protected:
  /// For containers, which `reset` cannot rebuild: a copy with a clone under each registered name.
  std::shared_ptr<Module> clone_contents(const std::optional<Device>& device) const;

 private:
  virtual CloneableModule* shallow_copy() const = 0;
  /// False if `other` is of another class.
  virtual bool assign_from(const Module& other) = 0;
};

}  // namespace detail

/// The base of a module that has `clone`. `Derived` registers all that it has in `reset()`, and
/// calls that from its constructor.
template <class Derived, class Base = detail::CloneableModule>
class Cloneable : public Base {
 public:
  using Base::Base;
  Cloneable() = default;

 protected:
  explicit Cloneable(const Base& base) : Base(base) {}

 private:
  detail::CloneableModule* shallow_copy() const override {
    return new Derived(static_cast<const Derived&>(*this));
  }
  bool assign_from(const Module& other) override {
    const auto* source = dynamic_cast<const Derived*>(&other);
    if (source != nullptr) static_cast<Derived&>(*this) = *source;
    return source != nullptr;
  }
};

}  // namespace rush::nn
