#include "io/pt2/scope.h"

#include <algorithm>

#include "core/text.h"
#include "io/pt2/codes.h"

namespace rush::io::pt2 {
namespace {

/// An argument that is no list, or an item of a list, with the wrappers taken off.
struct Item {
  enum class Kind { Literal, Tensor, Number, Opaque };

  Kind kind = Kind::Literal;
  std::string_view name{};
  IValue literal{};
};

/// The runtime puts the user's device in place of whichever the model was exported on.
Device read_device(const Json& device) {
  const std::string_view type = device["type"].string();
  return type == "cuda" ? kCUDA : type == "meta" ? kMeta : kCPU;
}

Item read_item(std::string_view type, const Json& json) {
  if (type == "as_optional_tensor" || type.starts_with("as_sym_")) {
    const Json member = json.only_member();
    if (member.key() == "as_name") return {Item::Kind::Number, member.string()};
    return read_item(member.key(), member);
  }
  if (type == "as_tensor") return {Item::Kind::Tensor, json["name"].string()};
  if (type == "as_custom_obj") return {Item::Kind::Opaque, json["name"].string()};
  if (type == "as_none") return {};
  if (type == "as_int") return {.literal = json.integer()};
  if (type == "as_float") return {.literal = json.number()};
  if (type == "as_complex") {
    return {.literal = Scalar(Complex<double>(json["real"].number(), json["imag"].number()))};
  }
  if (type == "as_bool") return {.literal = json.boolean()};
  if (type == "as_string") return {.literal = json.string()};
  if (type == "as_scalar_type") return {.literal = read_dtype(json)};
  if (type == "as_layout") return {.literal = read_layout(json)};
  if (type == "as_memory_format") return {.literal = read_memory_format(json)};
  if (type == "as_device") return {.literal = read_device(json)};
  fail<NotImplementedError>("arguments of the kind {} are not supported", quoted(type));
}

/// A list's type is the plural of its items': "as_sym_ints".
std::vector<Item> read_items(const Json& member) {
  const std::string_view type = member.key();
  if (!member.is_array()) return {read_item(type, member)};
  std::vector<Item> items;
  for (const Json& element : member.elements()) {
    items.push_back(read_item(type.substr(0, type.size() - 1), element));
  }
  return items;
}

IValue list_of_literals(const std::vector<Operand>& items) {
  const auto all = [&](const auto& test) {
    return std::all_of(items.begin(), items.end(), [&](auto& item) { return test(item.literal); });
  };
  if (all([](const IValue& item) {
        return item.is_number() && item.kind() != IValue::Kind::Double;
      })) {
    DimVector values;
    for (const Operand& item : items) values.push_back(item.literal.to_scalar().toLong());
    return IntArrayRef(values);
  }
  if (all([](const IValue& item) { return item.is_number(); })) {
    std::vector<double> values;
    for (const Operand& item : items) values.push_back(item.literal.to_scalar().toDouble());
    return ArrayRef<double>(values);
  }
  check<NotImplementedError>(all([](const IValue& item) { return item.is_none(); }),
                             "lists of anything but numbers and tensors are not supported");
  return ArrayRef<TensorBase>(std::vector<TensorBase>(items.size()));
}

}  // namespace

const Operand& Scope::named(std::string_view name) const {
  const auto found = operands_.find(name);
  if (found == operands_.end()) {
    fail<FileError>("the archive is inconsistent: {} is used before it is defined", quoted(name));
  }
  return found->second;
}

std::vector<Operand> Scope::operands(const Json& argument) const {
  std::vector<Operand> items;
  for (Item& item : read_items(argument.only_member())) {
    items.push_back(item.kind == Item::Kind::Literal ? Operand::of_literal(std::move(item.literal))
                                                     : named(item.name));
  }
  return items;
}

Operand Scope::operand(const Json& argument) const {
  std::vector<Operand> items = operands(argument);
  if (!argument.only_member().is_array()) return std::move(items[0]);
  const bool has_values =
      std::any_of(items.begin(), items.end(), [](const Operand& item) { return item.is_value(); });
  return has_values ? Operand::of_list(std::move(items))
                    : Operand::of_literal(list_of_literals(items));
}

std::vector<ValueId> Scope::define_all(const std::vector<Json>& arguments) {
  std::vector<ValueId> values;
  for (const Json& argument : arguments) {
    for (const ValueId value : define(argument)) values.push_back(value);
  }
  return values;
}

std::vector<ValueId> Scope::define(const Json& argument) {
  std::vector<ValueId> values;
  for (const Item& item : read_items(argument.only_member())) {
    ValueId value = kNoValue;
    if (item.kind == Item::Kind::Tensor) value = graph_.add_value(records_.tensor(item.name));
    if (item.kind == Item::Kind::Number) value = graph_.add_value(records_.number(item.name));
    if (item.kind != Item::Kind::Literal) {
      add_name(item.name, value == kNoValue ? Operand() : Operand::of_value(value));
    }
    values.push_back(value);
  }
  return values;
}

void Scope::bind(const std::vector<Json>& arguments, const std::vector<Operand>& operands) {
  std::vector<Item> items;
  for (const Json& argument : arguments) {
    for (Item& item : read_items(argument.only_member())) items.push_back(std::move(item));
  }
  const auto is_literal = [](const Item& item) { return item.kind == Item::Kind::Literal; };
  // A region that gives nothing back is recorded with one None, or with no output.
  if (std::all_of(items.begin(), items.end(), is_literal)) return;
  check<FileError>(items.size() == operands.size(),
                   "the archive is inconsistent: {} values are passed where {} are expected",
                   operands.size(), items.size());
  for (size_t i = 0; i < items.size(); ++i) {
    check<FileError>(operands[i].kind != Operand::Kind::List,
                     "the archive is inconsistent: a list is passed where one value is expected");
    if (!is_literal(items[i])) add_name(items[i].name, operands[i]);
  }
}

void Scope::add_name(std::string_view name, Operand operand) {
  if (!operands_.emplace(name, std::move(operand)).second) {
    fail<FileError>("the archive is inconsistent: {} is defined twice", quoted(name));
  }
}

}  // namespace rush::io::pt2
