#include "dispatch/registrations.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <mutex>

#include "core/check.h"
#include "core/text.h"

namespace rush {
namespace {

using Base = ArgumentType::Base;

bool is_identifier(std::string_view text) {
  const auto is_allowed = [](uint8_t letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  return !text.empty() && std::isdigit(static_cast<uint8_t>(text[0])) == 0 &&
         std::all_of(text.begin(), text.end(), is_allowed);
}

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

void check_type(const Argument& argument) {
  const ArgumentType& type = argument.type;
  const bool holds_numbers = type.base == Base::Int || type.base == Base::Float;
  check<NotImplementedError>(
      !type.is_list || type.base == Base::Tensor || (holds_numbers && !type.has_optional_items),
      "a custom operator's lists hold tensors, ints or floats, so it cannot have a {}", type);
}

void check_schema(const Schema& schema) {
  const std::string_view name = std::string_view(schema.name).substr(schema.name.find("::") + 2);
  check<ValueError>(is_identifier(name) && schema.overload != "default",
                    "{} cannot name an operator. Write it as name or name.overload.",
                    quoted(schema.name + (schema.overload.empty() ? "" : ".") + schema.overload));
  for (size_t i = 0; i < schema.arguments.size(); ++i) {
    const Argument& argument = schema.arguments[i];
    check<ValueError>(!argument.name.empty() && schema.find_argument(argument.name) == i,
                      "argument {} of {} needs a name of its own", i, schema.name);
    check_type(argument);
  }
  for (const Argument& result : schema.returns) check_type(result);
}

// Loaded graphs point to operators, so each lives for good. A schema that is defined again gets the
// same one, and those graphs then run its new kernels.
const Operator& operator_for(const std::string& declaration, const Schema& schema) {
  static std::mutex mutex;
  static auto* const operators = new std::map<std::string, const Operator*>;
  const std::lock_guard lock(mutex);
  auto& [text, op] = *operators->try_emplace(declaration).first;
  if (op != nullptr) return *op;
  const bool is_view = std::any_of(schema.returns.begin(), schema.returns.end(), [](auto& result) {
    return result.alias_set != 0 && !result.is_written;
  });
  // Nothing says that a user's function is pure, so no graph folds, merges or drops its calls.
  op = new Operator{.declaration = text.c_str(),
                    .traits = {.random = true, .reads_elements = !is_view},
                    .run = run_custom_operator};
  return *op;
}

}  // namespace

bool is_internal(std::string_view qualified_name) {
  return qualified_name.starts_with("rush::") || qualified_name.starts_with("sym::");
}

Registrations::Registrations(std::string_view name_space) : name_space_(name_space) {
  check<ValueError>(is_identifier(name_space), "the namespace {} is not an identifier",
                    quoted(name_space));
  check<ValueError>(!is_internal(name_space_ + "::"),
                    "the namespace {} is reserved. Choose another.", quoted(name_space));
}

Registrations::~Registrations() {
  for (const auto& [op, kernel] : kernels_) remove_user_kernel(*op, *kernel);
  for (const Operator* op : definitions_) unregister_operator(*op);
}

std::string Registrations::qualified(std::string_view name) const {
  name = trimmed(name);
  const size_t separator = name.find("::");
  if (separator == std::string_view::npos) return name_space_ + "::" + std::string(name);
  check<ValueError>(name.substr(0, separator) == name_space_,
                    "{} is not in this library's namespace, {}", quoted(name), name_space_);
  return std::string(name);
}

const Operator& Registrations::define(std::string_view text) {
  const size_t name_end = std::min(text.find('('), text.size());
  std::string declaration = qualified(text.substr(0, name_end));
  declaration += trimmed(text.substr(name_end));
  std::replace(declaration.begin(), declaration.end(), '\n', ' ');
  const Schema schema = Schema::parse(declaration);
  check_schema(schema);
  const Operator& op = operator_for(declaration, schema);
  register_operator(op);
  definitions_.push_back(&op);
  return op;
}

const Operator& Registrations::find(std::string_view name) const {
  if (name.ends_with(".default")) name = name.substr(0, name.rfind('.'));
  const Operator* op = find_operator(qualified(name));
  if (op == nullptr) {
    fail("there is no operator {}. Define it first, or name its overload, as in add.Tensor.",
         rush::quoted(qualified(name)));
  }
  return *op;
}

void Registrations::add_kernel(const Operator& op, UserKernel kernel) {
  kernels_.emplace_back(&op, std::make_shared<const UserKernel>(std::move(kernel)));
  add_user_kernel(op, kernels_.back().second);
}

}  // namespace rush
