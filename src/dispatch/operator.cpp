#include "dispatch/operator.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/check.h"

namespace rush {
namespace {

Stack call_first_of(LayerBits candidates, const Operator& op, Stack& arguments) {
  LayerBits of_tensors = 0;
  for (const IValue& argument : arguments) {
    for (const TensorBase& tensor : argument.tensors()) {
      if (tensor.defined()) of_tensors |= detail::layers_of(tensor.impl());
    }
  }
  const LayerBits active = active_layers(of_tensors) & candidates;
  if (active == 0) return op.run(op, arguments.data());
  return layer_handler(static_cast<Layer>(std::countr_zero(active)))(op, arguments);
}

void complete_arguments(const Schema& schema, Stack& arguments) {
  check<TypeError>(arguments.size() <= schema.arguments.size(),
                   "expected at most {} arguments, but got {}", schema.arguments.size(),
                   arguments.size());
  for (size_t i = 0; i < schema.arguments.size(); ++i) {
    const Argument& argument = schema.arguments[i];
    if (i < arguments.size()) {
      argument.coerce(arguments[i]);
    } else {
      check<TypeError>(argument.default_value.has_value(), "argument '{}' is missing",
                       argument.name);
      arguments.push_back(*argument.default_value);
    }
  }
}

}  // namespace

std::string_view Operator::full_name() const {
  // Passes ask often, and the rest of a declaration is long.
  const char* end = std::strchr(declaration, '(');
  return end != nullptr ? std::string_view(declaration, end) : declaration;
}

std::string_view Operator::short_name() const {
  const std::string_view name = full_name().substr(full_name().find("::") + 2);
  return name.substr(0, name.find('.'));
}

const Schema& Operator::schema() const {
  const Schema* known = parsed_schema.load(std::memory_order_acquire);
  if (known != nullptr) return *known;
  auto parsed = std::make_unique<const Schema>(Schema::parse(declaration));
  return parsed_schema.compare_exchange_strong(known, parsed.get()) ? *parsed.release() : *known;
}

Stack Operator::call(Stack arguments) const {
  try {
    complete_arguments(schema(), arguments);
  } catch (Error& error) {
    error.set_operator(short_name());
    throw;
  }
  return call_first_of(UINT8_MAX, *this, arguments);
}

Stack Operator::call_below(Layer layer, Stack& arguments) const {
  return call_first_of(~(2 * bit_of(layer) - 1), *this, arguments);
}

}  // namespace rush
