#include "matched_arguments.h"

#include <algorithm>

#include "core/check.h"

namespace rush::python {
namespace {

// The names that PyTorch's functions take beside those of the schema.
constexpr std::pair<std::string_view, std::string_view> kSynonyms[] = {
    {"input", "self"}, {"axis", "dim"}, {"keepdims", "keepdim"}};

bool is_output(const Argument& argument) { return argument.keyword_only && argument.is_written; }

}  // namespace

MatchedArguments::MatchedArguments(const Schema& schema, Convention convention)
    : schema_(schema), convention_(convention) {
  if (schema.arguments.size() <= few_.size()) return;
  many_.resize(schema.arguments.size());
  objects_ = many_.data();
}

bool MatchedArguments::refuse(Problem problem, size_t index) {
  problem_ = problem;
  culprit_ = index;
  return false;
}

bool MatchedArguments::put(size_t index, PyObject* object) {
  if (objects_[index] != nullptr) return refuse(Problem::Twice, index);
  objects_[index] = object;
  return true;
}

bool MatchedArguments::place(const CallArguments& arguments) {
  if (!place_positional(arguments)) return false;
  for (size_t i = 0; i < arguments.named_count(); ++i) {
    if (!place_named(text_of(arguments.name(i)), arguments.named(i).ptr())) return false;
  }
  for (size_t i = 0; i < schema_.arguments.size(); ++i) {
    if (objects_[i] == nullptr && !schema_.arguments[i].default_value) {
      return refuse(Problem::Missing, i);
    }
  }
  return true;
}

bool MatchedArguments::place_positional(const CallArguments& arguments) {
  const std::vector<Argument>& all = schema_.arguments;
  size_t places = 0;
  while (places < all.size() && !all[places].keyword_only) ++places;
  const size_t count = arguments.positional_count;
  const size_t receivers = convention_ == Convention::Method && count > 0 && places > 0 ? 1 : 0;
  const size_t self = receivers > 0 ? schema_.find_argument("self").value_or(0) : places;
  if (receivers > 0) objects_[self] = arguments.values[0];

  const size_t first = self == 0 ? 1 : 0;
  if (convention_ >= Convention::Function && places == receivers + 1 && count > receivers) {
    const ArgumentType& type = all[first].type;
    const bool takes_sizes = type.is_list && type.base == ArgumentType::Base::Int;
    if (takes_sizes && accepts(arguments.values[receivers], {type.base}, Leniency::Convert)) {
      gathered_sizes_ = tuple_of(arguments.values + receivers, count - receivers);
      return put(first, gathered_sizes_.ptr());
    }
  }
  if (count > places) return refuse(Problem::TooMany, places);
  for (size_t given = receivers, index = 0; given < count; ++given, ++index) {
    if (index == self) ++index;
    objects_[index] = arguments.values[given];
  }
  return true;
}

bool MatchedArguments::place_named(std::string_view name, PyObject* object) {
  unknown_name_ = name;
  const bool is_function = convention_ >= Convention::Function;
  if (is_function && name == "out") return object == Py_None || place_outputs(object);
  if (const std::optional<size_t> index = schema_.find_argument(name)) return put(*index, object);
  if (!is_function) return refuse(Problem::Unknown);
  for (const auto& [synonym, meaning] : kSynonyms) {
    const std::optional<size_t> index =
        name == synonym ? schema_.find_argument(meaning) : std::nullopt;
    if (index) return put(*index, object);
  }
  const bool is_factory = schema_.find_argument("pin_memory").has_value();
  if (!is_factory || name != "requires_grad") return refuse(Problem::Unknown);
  check<TypeError>(PyBool_Check(object), "requires_grad must be a bool, but got this {}",
                   type_name_of(object));
  requires_grad_ = object == Py_True;
  return true;
}

// `out=` is a tensor, or a tuple with one for each output.
bool MatchedArguments::place_outputs(PyObject* outputs) {
  const std::vector<Argument>& all = schema_.arguments;
  const Py_ssize_t count = std::count_if(all.begin(), all.end(), is_output);
  if (count == 0) return refuse(Problem::Unknown);
  const bool is_tuple = count > 1 && PyTuple_Check(outputs) && PyTuple_GET_SIZE(outputs) == count;
  Py_ssize_t next = 0;
  for (size_t i = 0; i < all.size(); ++i) {
    if (!is_output(all[i])) continue;
    if (!put(i, is_tuple ? PyTuple_GET_ITEM(outputs, next++) : outputs)) return false;
    // Any further outputs are then reported as missing.
    if (!is_tuple) break;
  }
  return true;
}

bool MatchedArguments::have_types(Leniency leniency) {
  for (size_t i = 0; i < schema_.arguments.size(); ++i) {
    const Argument& argument = schema_.arguments[i];
    const Leniency allowed = argument.is_written ? Leniency::Exact : leniency;
    if (objects_[i] != nullptr && !accepts(objects_[i], argument.type, allowed)) {
      return refuse(Problem::WrongType, i);
    }
  }
  return true;
}

std::string MatchedArguments::problem() const {
  if (problem_ == Problem::TooMany) {
    return format_message("expected at most {} positional arguments", culprit_);
  }
  if (problem_ == Problem::Unknown)
    return format_message("there is no argument '{}'", unknown_name_);
  const Argument& argument = schema_.arguments[culprit_];
  if (problem_ == Problem::WrongType) return wrong_type_message(objects_[culprit_], argument);
  return format_message("argument '{}' is {}", argument.name,
                        problem_ == Problem::Twice ? "given twice" : "missing");
}

}  // namespace rush::python
