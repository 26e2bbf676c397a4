#include "optim/fields.h"

#include <algorithm>
#include <cmath>
#include <typeinfo>

#include <rushlight/ops/empty_like.h>

#include "core/check.h"
#include "core/text.h"

namespace rush::detail {
namespace {

using Fields = std::vector<OptimizerField>;
using Betas = std::tuple<double, double>;

// libtorch's files have neither key. All their options count as set.
constexpr const char* kKindKey = "optimizer";
std::string unset_key(const OptimizerField& field) { return std::string(field.name) + "_is_unset"; }

bool is_set(const OptimizerField& field) {
  if (*field.given != Given::IfWritten) return *field.given == Given::Yes;
  const double value = *std::get<double*>(field.value);
  return value != 0 || !std::signbit(value);
}

// Calls `action` on the values of two fields of one type.
template <class Action>
auto visit_both(const OptimizerField& a, const OptimizerField& b, const Action& action) {
  return std::visit([&]<class T>(T* value) { return action(*value, *std::get<T*>(b.value)); },
                    a.value);
}

template <class T>
bool same(const T& a, const T& b) {
  return a == b;
}
bool same(const Tensor& a, const Tensor& b) {
  return a.defined() && b.defined() ? a.equal(b) : a.defined() == b.defined();
}
bool same(const std::deque<Tensor>& a, const std::deque<Tensor>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](const Tensor& x, const Tensor& y) { return same(x, y); });
}

bool same_values(const Fields& a, const Fields& b) {
  return std::equal(a.begin(), a.end(), b.begin(), [](const auto& x, const auto& y) {
    return visit_both(x, y, [](const auto& left, const auto& right) { return same(left, right); });
  });
}

template <class T>
Variant boxed(const T& value) {
  return value;
}
Variant boxed(const Betas& betas) { return std::vector{std::get<0>(betas), std::get<1>(betas)}; }
Variant boxed(const std::deque<Tensor>& list) { return std::vector(list.begin(), list.end()); }

void unbox(const Variant& saved, double& value) { value = saved.toScalar().toDouble(); }
void unbox(const Variant& saved, bool& value) { value = saved.toBool(); }
void unbox(const Variant& saved, int64_t& value) { value = saved.toInt(); }
void unbox(const Variant& saved, std::string& value) { value = saved.toStringRef(); }
void unbox(const Variant& saved, Tensor& value) {
  value = saved.isNone() ? Tensor() : saved.toTensor();
}
void unbox(const Variant& saved, Betas& betas) {
  const std::vector<double> pair = saved.toDoubleVector();
  check<FileError>(pair.size() == 2, "expected 2 numbers, but there are {}", pair.size());
  betas = {pair[0], pair[1]};
}
void unbox(const Variant& saved, std::deque<Tensor>& list) {
  const std::vector<Tensor> tensors = saved.toTensorVector();
  list.assign(tensors.begin(), tensors.end());
}
template <class T>
void unbox(const Variant& saved, std::optional<T>& value) {
  value.reset();
  if (!saved.isNone()) unbox(saved, value.emplace());
}

void write_field(serialize::OutputArchive& archive, const OptimizerField& field) {
  Tensor* const* tensor = std::get_if<Tensor*>(&field.value);
  if (tensor != nullptr && !(*tensor)->defined()) return;
  archive.write(field.name, std::visit([](auto* value) { return boxed(*value); }, field.value));
}

void read_field(serialize::InputArchive& archive, const OptimizerField& field) {
  const bool may_be_absent = std::holds_alternative<Tensor*>(field.value) ||
                             std::holds_alternative<std::optional<int64_t>*>(field.value) ||
                             std::holds_alternative<std::optional<std::string>*>(field.value);
  Variant saved;
  if (!archive.try_read(field.name, saved) && !may_be_absent) {
    fail<FileError>("the checkpoint has no \"{}\". Was it saved by another kind of optimizer?",
                    field.name);
  }
  try {
    std::visit([&](auto* value) { unbox(saved, *value); }, field.value);
  } catch (Error& error) {
    error.add_context(field.name);
    throw;
  }
}

}  // namespace

// A plain reference cannot tell a read from a write of the same value. Zero is the exception, and
// the default that matters most: it is lent as -0.0, which equals 0 but which nobody assigns. Any
// other option counts as set once lent, so that an assignment always wins.
void lend_option(double& value, Given& given) {
  if (given != Given::No) return;
  given = value == 0 ? Given::IfWritten : Given::Yes;
  if (value == 0) value = -0.0;
}

void check_not_negative(const char* name, double value) {
  check<ValueError>(value >= 0, "{} must be 0 or more, but is {}", name, value);
}

Fields BuiltInOptions::fields_to_read() const {
  return const_cast<BuiltInOptions*>(this)->fields();
}

void BuiltInOptions::complete_from(const OptimizerOptions& defaults) {
  if (!complete_) {
    // A user's optimizer may have defaults of its own type, and groups of ours.
    const auto* source = dynamic_cast<const BuiltInOptions*>(&defaults);
    if (source != nullptr && std::string_view(kind()) != source->kind()) {
      fail<TypeError>("a parameter group of {} needs {}Options, but has {}Options", source->kind(),
                      source->kind(), kind());
    }
    const Fields own = fields();
    const Fields inherited = source != nullptr ? source->fields_to_read() : own;
    for (size_t i = 0; i < own.size(); ++i) {
      if (!is_set(own[i])) {
        if (*own[i].given == Given::IfWritten) *std::get<double*>(own[i].value) = 0;
        visit_both(own[i], inherited[i], [](auto& to, const auto& from) { to = from; });
      }
      *own[i].given = Given::Yes;
    }
    complete_ = true;
  }
  check_not_negative("lr", get_lr());
  validate();
}

bool BuiltInOptions::operator==(const BuiltInOptions& other) const {
  return typeid(*this) == typeid(other) && same_values(fields_to_read(), other.fields_to_read());
}

void BuiltInOptions::serialize(serialize::OutputArchive& archive) const {
  archive.write(kKindKey, Variant(kind()));
  for (const OptimizerField& field : fields_to_read()) {
    write_field(archive, field);
    if (!is_set(field)) archive.write(unset_key(field), Variant(true));
  }
}

void BuiltInOptions::serialize(serialize::InputArchive& archive) {
  if (Variant saved; archive.try_read(kKindKey, saved)) {
    check<FileError>(saved.toStringRef() == kind(), "the checkpoint is of {}, not of {}",
                     rush::quoted(saved.toStringRef()), kind());
  }
  complete_ = false;
  for (const OptimizerField& field : fields()) {
    read_field(archive, field);
    Variant unset;
    *field.given = archive.try_read(unset_key(field), unset) ? Given::No : Given::Yes;
  }
}

Fields BuiltInState::fields_to_read() const { return const_cast<BuiltInState*>(this)->fields(); }

bool BuiltInState::operator==(const BuiltInState& other) const {
  return typeid(*this) == typeid(other) && same_values(fields_to_read(), other.fields_to_read());
}

void BuiltInState::serialize(serialize::OutputArchive& archive) const {
  for (const OptimizerField& field : fields_to_read()) write_field(archive, field);
}

void BuiltInState::serialize(serialize::InputArchive& archive) {
  for (const OptimizerField& field : fields()) {
    read_field(archive, field);
    if (int64_t* const* count = std::get_if<int64_t*>(&field.value)) {
      check<FileError>(**count >= 0 && **count < INT64_MAX / 2,
                       "the saved {} is {}, which is no count", field.name, **count);
    }
  }
}

void BuiltInState::fit_to(TensorList parameters) {
  const Tensor& parameter = parameters.front();
  for (const OptimizerField& field : fields()) {
    Tensor* const* member = std::get_if<Tensor*>(&field.value);
    if (member == nullptr || !(*member)->defined()) continue;
    Tensor& state = **member;
    check<FileError>(state.sizes() == parameter.sizes(),
                     "the saved {} has sizes {}, but the parameter has {}. List the parameters in "
                     "the order in which they were saved.",
                     field.name, state.sizes(), parameter.sizes());
    state = empty_like(parameter).copy_(state);
  }
}

}  // namespace rush::detail
