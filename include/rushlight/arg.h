#pragma once

/// Declares an option of a struct: a chainable setter `name(value)`, getters `name()`, and the
/// private member `name_`. A default may follow, as in `RUSH_ARG(bool, bias) = true;`.
#define RUSH_ARG(Type, name)                                  \
 public:                                                      \
  auto name(Type new_value) -> decltype(*this) {              \
    this->name##_ = static_cast<Type&&>(new_value);           \
    return *this;                                             \
  }                                                           \
  const Type& name() const noexcept { return this->name##_; } \
  Type& name() noexcept { return this->name##_; }             \
                                                              \
 private:                                                     \
  Type name##_
