#pragma once

/// Declares an option of a struct: a chainable setter `name(value)`, getters `name()`, and the
/// private member `name_`. A default may follow, as in `RUSH_ARG(bool, bias) = true;`.
#define RUSH_ARG(Type, name) RUSH_ARG_RETURNING(decltype(*this), Type, name)

/// The same, in a base whose template parameter `Self` is the struct that derives from it.
#define RUSH_INHERITED_ARG(Type, name) RUSH_ARG_RETURNING(Self&, Type, name)

#define RUSH_ARG_RETURNING(Result, Type, name)                \
 public:                                                      \
  auto name(Type new_value) -> Result {                       \
    this->name##_ = static_cast<Type&&>(new_value);           \
    return static_cast<Result>(*this);                        \
  }                                                           \
  const Type& name() const noexcept { return this->name##_; } \
  Type& name() noexcept { return this->name##_; }             \
                                                              \
 private:                                                     \
  Type name##_
