#include "io/pt2/arguments.h"

#include <algorithm>

#include "core/check.h"
#include "core/text.h"

namespace rush::io::pt2 {
namespace {

using Base = ArgumentType::Base;

/// Whether a value or literal may be passed as one `base`. A number may stand for a tensor.
bool fits(const Graph& graph, const Operand& operand, Base base) {
  if (operand.is_literal()) {
    const bool is_float = operand.literal.kind() == IValue::Kind::Double;
    return operand.literal.is_number() && (base == Base::Float || (base == Base::Int && !is_float));
  }
  const ValueInfo& info = graph.values[operand.value];
  if (base == Base::Tensor) return true;
  if (!info.number) return false;
  return base == Base::Scalar || base == Base::Float ||
         ((base == Base::Int || base == Base::Bool) && info.dtype != kDouble);
}

void check_type(const Graph& graph, const Argument& argument, Operand& operand) {
  if (operand.is_literal()) return argument.coerce(operand.literal);
  const ArgumentType& type = argument.type;
  const auto item_fits = [&](const Operand& item) {
    if (item.is_none()) return type.has_optional_items;
    const bool is_number = item.is_value() && graph.values[item.value].number;
    return fits(graph, item, type.base) && !(type.base == Base::Tensor && is_number);
  };
  const bool suits =
      operand.is_value()
          ? (!type.is_list || type.usual_length > 0) && fits(graph, operand, type.base)
          : type.is_list && std::all_of(operand.items.begin(), operand.items.end(), item_fits);
  check<FileError>(suits, "the archive is inconsistent: argument '{}' must be of type {}",
                   argument.name, type);
}

}  // namespace

void Arguments::add(std::string_view name, Operand operand) {
  const size_t index =
      name.empty() ? position_++ : schema_.find_argument(name).value_or(given_.size());
  if (index >= given_.size()) {
    fail<NotImplementedError>(
        "the argument {} is not known. The model may come from a newer PyTorch than this version "
        "supports, or the operator was defined with another schema",
        name.empty() ? std::to_string(index) : quoted(name));
  }
  check<FileError>(!given_[index], "the archive is inconsistent: argument '{}' is given twice",
                   schema_.arguments[index].name);
  given_[index] = std::move(operand);
}

std::vector<Operand> Arguments::complete(const Graph& graph) && {
  std::vector<Operand> operands;
  for (size_t i = 0; i < given_.size(); ++i) {
    const Argument& argument = schema_.arguments[i];
    check<FileError>(given_[i] || argument.default_value,
                     "the archive is inconsistent: argument '{}' is missing", argument.name);
    operands.push_back(given_[i] ? std::move(*given_[i])
                                 : Operand::of_literal(*argument.default_value));
    check_type(graph, argument, operands.back());
  }
  return operands;
}

void check_results(const Graph& graph, const Schema& schema, std::vector<ValueId>& results) {
  const std::vector<Argument>& returns = schema.returns;
  if (returns.empty()) std::erase(results, kNoValue);
  const bool has_list = std::any_of(returns.begin(), returns.end(),
                                    [](const Argument& result) { return result.type.is_list; });
  check<FileError>(has_list || results.size() == returns.size(),
                   "the archive is inconsistent: the operator has {} results, but {} are recorded",
                   returns.size(), results.size());
  // Where one of several lists ends is not known.
  if (has_list && returns.size() > 1) return;
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i] == kNoValue) continue;
    const bool is_tensor = returns[has_list ? 0 : i].type.base == Base::Tensor;
    check<FileError>(is_tensor != graph.values[results[i]].number.has_value(),
                     "the archive is inconsistent: result {} should be a {}", i,
                     is_tensor ? "tensor" : "number");
  }
}

Node implied_call(const Graph& graph, std::string_view full_name, std::vector<Operand> operands) {
  const Operator& op = get_operator(full_name);
  Arguments arguments(op.schema());
  for (Operand& operand : operands) arguments.add({}, std::move(operand));
  return {.op = &op, .inputs = std::move(arguments).complete(graph)};
}

}  // namespace rush::io::pt2
