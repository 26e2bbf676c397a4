#pragma once

// What the options and states of the built-in optimizers are made of. Each lists its fields, and
// inheritance, comparison and checkpoints work from that list.

#include <type_traits>
#include <utility>
#include <vector>

#include <rushlight/arg.h>
#include <rushlight/optim/optimizer.h>

namespace rush::detail {

/// Whether the user set an option. `IfWritten` goes with a value of -0.0: see `lend_option`.
enum class Given : char { No, IfWritten, Yes };

/// Records that a reference to an option's value was handed out.
void lend_option(double& value, Given& given);
template <class T>
void lend_option(T& /*value*/, Given& given) {
  if (given == Given::No) given = Given::Yes;
}

template <class T>
struct Option {
  T value;
  Given given = Given::No;
};

struct OptimizerField;

class BuiltInOptions : public optim::OptimizerOptions {
 public:
  void serialize(serialize::InputArchive& archive) override;
  void serialize(serialize::OutputArchive& archive) const override;
  double get_lr() const override { return lr_.value; }
  void set_lr(double lr) override { lr_ = {lr, Given::Yes}; }
  /// Compares the values, set or not.
  bool operator==(const BuiltInOptions& other) const;

 protected:
  Option<double> lr_{1e-3};

 private:
  /// The name of the optimizer.
  virtual const char* kind() const = 0;
  virtual std::vector<OptimizerField> fields() = 0;
  virtual void validate() const = 0;
  std::vector<OptimizerField> fields_to_read() const;
  void complete_from(const OptimizerOptions& defaults) override;

  bool complete_ = false;
};

class BuiltInState : public optim::OptimizerParamState {
 public:
  void serialize(serialize::InputArchive& archive) override;
  void serialize(serialize::OutputArchive& archive) const override;
  bool operator==(const BuiltInState& other) const;

  /// Checks a loaded state against its parameter, and moves it to that dtype, device and layout.
  /// `parameters` are that one and the rest of its group.
  virtual void fit_to(TensorList parameters);

 protected:
  virtual std::vector<OptimizerField> fields() = 0;

 private:
  std::vector<OptimizerField> fields_to_read() const;
};

}  // namespace rush::detail

/// The setter and getters of `RUSH_ARG`, for an `Option` called `name_`.
#define RUSH_OPTION_ACCESSORS(T, name)                         \
 public:                                                       \
  auto name(T value) -> decltype(*this) {                      \
    name##_ = {std::move(value), ::rush::detail::Given::Yes};  \
    return *this;                                              \
  }                                                            \
  const T& name() const noexcept { return name##_.value; }     \
  T& name() noexcept {                                         \
    ::rush::detail::lend_option(name##_.value, name##_.given); \
    return name##_.value;                                      \
  }                                                            \
  static_assert(true)

/// `RUSH_ARG` that records whether the option was set. The default follows in braces.
#define RUSH_OPTION(T, name)      \
  RUSH_OPTION_ACCESSORS(T, name); \
                                  \
 private:                         \
  ::rush::detail::Option<T> name##_
