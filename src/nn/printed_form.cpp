#include "nn/printed_form.h"

#include <ostream>

#include "core/check.h"

namespace rush {
namespace {

std::string printed(int64_t value) { return std::to_string(value); }
std::string printed(double value) { return format_message("{:g}", value); }
std::string printed(std::optional<int64_t> value) { return value ? printed(*value) : "None"; }

template <class T>
std::string bracketed(ArrayRef<T> values) {
  std::string text = "[";
  for (const T& value : values) text += (text.size() > 1 ? ", " : "") + printed(value);
  return text + ']';
}

template <class T>
std::ostream& print_values(std::ostream& stream, ArrayRef<T> values) {
  return stream << (values.size() == 1 ? printed(values[0]) : bracketed(values));
}

}  // namespace

namespace detail {

void throw_wrong_count(size_t expected, size_t given) {
  fail<ValueError>("expected a list of {} values, or a single number for all, but got {} values",
                   expected, given);
}

std::ostream& print_expanded(std::ostream& stream, ArrayRef<int64_t> values) {
  return print_values(stream, values);
}

std::ostream& print_expanded(std::ostream& stream, ArrayRef<double> values) {
  return print_values(stream, values);
}

std::ostream& print_expanded(std::ostream& stream, ArrayRef<std::optional<int64_t>> values) {
  return print_values(stream, values);
}

}  // namespace detail

namespace nn {

PrintedForm::PrintedForm(const char* module, size_t rank)
    : text_(format_message(rank == 0 ? "torch::nn::{0}(" : "torch::nn::{0}{1}d(", module, rank)) {}

PrintedForm::~PrintedForm() = default;

PrintedForm& PrintedForm::text(const char* name, std::string_view value) {
  if (text_.back() != '(') text_ += ", ";
  if (name != nullptr) text_.append(name) += '=';
  text_ += value;
  return *this;
}

PrintedForm& PrintedForm::with(const char* name, bool value) {
  return text(name, value ? "true" : "false");
}

PrintedForm& PrintedForm::with(const char* name, int64_t value) {
  return text(name, printed(value));
}

PrintedForm& PrintedForm::with(const char* name, double value) {
  return text(name, printed(value));
}

PrintedForm& PrintedForm::with(const char* name, IntArrayRef values) {
  return text(name, bracketed(values));
}

std::ostream& operator<<(std::ostream& stream, const PrintedForm& form) {
  return stream << form.text_ << ')';
}

std::string printed_list(ArrayRef<double> values) { return bracketed(values); }

std::string printed_list(ArrayRef<std::optional<int64_t>> values) {
  return values.size() == 1 ? printed(values[0]) : bracketed(values);
}

}  // namespace nn
}  // namespace rush
