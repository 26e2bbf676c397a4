#include "graph/operand_key.h"

#include <algorithm>

#include "core/check.h"
#include "core/make_tensor.h"

namespace rush {

bool append_key(const Operand& operand, std::string& key) {
  key += ' ';
  if (operand.is_value()) {
    key += '%' + std::to_string(operand.value);
    return true;
  }
  if (!operand.is_literal()) {
    key += '#' + std::to_string(operand.items.size());
    return std::all_of(operand.items.begin(), operand.items.end(),
                       [&](const Operand& item) { return append_key(item, key); });
  }
  IValue value = operand.literal;
  if (value.is_tensor() && is_wrapped_number(value.to_tensor())) {
    value = read_scalar(value.to_tensor());
  }
  // The kind tells 1 from 1.0. Strings are given whole, as `describe` shortens them.
  key += std::to_string(static_cast<int>(value.kind())) + ':';
  key += value.kind() == IValue::Kind::String ? std::string(value.to_string()) : describe(value);
  return value.tensors().empty() && value.kind() != IValue::Kind::Generator;
}

}  // namespace rush
