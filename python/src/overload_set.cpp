#include "overload_set.h"

#include <algorithm>

#include "core/check.h"
#include "dispatch/registrations.h"
#include "matched_arguments.h"
#include "operator_call.h"
#include "values.h"

namespace rush::python {
namespace {

// Elsewhere, PyTorch's functions and methods refuse a number in place of a tensor.
bool is_arithmetic(std::string_view name) {
  constexpr std::string_view kNames[] = {"add", "sub",         "subtract",     "mul",  "multiply",
                                         "div", "true_divide", "floor_divide", "copy", "divide"};
  name.remove_prefix(name.find("::") + 2);
  if (name.ends_with('_')) name.remove_suffix(1);
  return std::find(std::begin(kNames), std::end(kNames), name) != std::end(kNames);
}

// PyTorch's functions and methods give tuples for lists, and name their results.
nb::object as_function_result(const Operator& op, nb::object result) {
  const std::vector<Argument>& returns = op.schema().returns;
  if (returns.size() == 1 && returns[0].type.is_list) return nb::tuple(result);
  if (returns.size() < 2 || returns[0].name.empty()) return result;
  const nb::object type = nb::getattr(nb::module_::import_("rushlight.return_types"),
                                      to_str(op.short_name()), nb::none());
  if (type.is_none() || nb::tuple(type.attr("_fields")).size() != returns.size()) return result;
  return type(*result);
}

std::string describe_types(const CallArguments& arguments) {
  std::string text;
  for (size_t i = 0; i < arguments.count(); ++i) {
    if (i > 0) text += ", ";
    if (i >= arguments.positional_count) {
      text += format_message("{}=", text_of(arguments.name(i - arguments.positional_count)));
    }
    text += is_our_tensor(arguments.values[i]) ? "Tensor" : type_name_of(arguments.values[i]);
  }
  return text;
}

[[noreturn]] void fail_to_match(const std::vector<const Operator*>& overloads,
                                const CallArguments& arguments, Convention convention,
                                Leniency leniency) {
  std::string reasons;
  for (const Operator* op : overloads) {
    MatchedArguments matched(op->schema(), convention);
    if (matched.place(arguments)) matched.have_types(leniency);
    if (overloads.size() == 1) fail<TypeError>("{}: {}", op->short_name(), matched.problem());
    reasons += format_message("\n  {}\n    {}", op->declaration, matched.problem());
  }
  fail<TypeError>("{}: no overload takes ({}):{}", overloads[0]->short_name(),
                  describe_types(arguments), reasons);
}

}  // namespace

std::vector<const Operator*> overloads_of(std::string_view name) {
  std::vector<const Operator*> found;
  if (is_internal(name)) return found;
  const auto add_if_overload = [&](const Operator* op) {
    if (op->full_name().substr(0, op->full_name().find('.')) == name) found.push_back(op);
  };
  const ArrayRef<const Operator*> sorted = all_operators();
  const auto* each = std::lower_bound(
      sorted.begin(), sorted.end(), name,
      [](const Operator* op, std::string_view bound) { return op->full_name() < bound; });
  for (; each != sorted.end() && (*each)->full_name().starts_with(name); ++each) {
    add_if_overload(*each);
  }
  for (const Operator* op : registered_operators()) add_if_overload(op);
  return found;
}

OverloadSet::OverloadSet(std::string_view name, Convention convention)
    : name_(name),
      convention_(convention),
      takes_numbers_as_tensors_(convention <= Convention::Packet || is_arithmetic(name)) {}

std::vector<const Operator*> OverloadSet::find_overloads() const {
  if (convention_ == Convention::Overload && !is_internal(name_)) return {&get_operator(name_)};
  std::vector<const Operator*> overloads = overloads_of(name_);
  check<NotImplementedError>(!overloads.empty(), "there is no operator {}", name_);
  return overloads;
}

nb::object OverloadSet::call(const CallArguments& arguments) {
  if (built_in_.empty()) {
    std::vector<const Operator*> overloads = find_overloads();
    if (is_custom(*overloads[0])) return call_best(overloads, arguments);
    built_in_ = std::move(overloads);
  }
  if (convention_ != Convention::Reflected) return call_best(built_in_, arguments);
  check<TypeError>(arguments.positional_count == 2 && arguments.named_count() == 0,
                   "expected two operands");
  PyObject* const swapped[] = {arguments.values[1], arguments.values[0]};
  return call_best(built_in_, {swapped, 2, nullptr});
}

// An overload that takes the arguments as they are wins over one that needs conversions. In
// `2 * x`, the number must become a tensor before `x` may become a number.
nb::object OverloadSet::call_best(const std::vector<const Operator*>& overloads,
                                  const CallArguments& arguments) const {
  const Leniency most = takes_numbers_as_tensors_ ? Leniency::Both : Leniency::Convert;
  for (const Leniency leniency : {Leniency::Exact, Leniency::NumbersAsTensors, most}) {
    if (leniency > most) continue;
    for (const Operator* op : overloads) {
      MatchedArguments matched(op->schema(), convention_);
      if (!matched.place(arguments) || !matched.have_types(leniency)) continue;
      nb::object result = call_with_objects(*op, matched.objects());
      if (convention_ < Convention::Function) return result;
      if (matched.requires_grad()) set_requires_grad(our_tensor(result), true);
      return as_function_result(*op, std::move(result));
    }
  }
  if (is_operator()) return nb::borrow(Py_NotImplemented);
  fail_to_match(overloads, arguments, convention_, most);
}

}  // namespace rush::python
