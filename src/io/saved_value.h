// What a torch.save file holds, as a tree of plain data.
#pragma once

#include <string>
#include <vector>

#include "dispatch/ivalue.h"
#include "io/stored_tensor.h"

namespace rush::io {

struct SavedValue {
  enum class Kind : uint8_t {
    /// None, a tensor, a number, a string, a dtype or a device.
    Plain,
    List,
    Tuple,
    Dict,
    /// A Python object that only its own code could rebuild. `plain` is the name of that code.
    Foreign,
  };

  Kind kind = Kind::Plain;
  IValue plain{};
  bool requires_grad = false;
  /// Its key in the dict that holds it, or its index in the list.
  std::string key{};
  std::vector<SavedValue> items{};

  bool is_container() const { return kind != Kind::Plain && kind != Kind::Foreign; }

  /// Appends an item under its index.
  void append(SavedValue item) { add(std::to_string(items.size()), std::move(item)); }
  void add(std::string item_key, SavedValue item) {
    items.emplace_back(std::move(item)).key = std::move(item_key);
  }
};

/// The tensors in order, named by their keys joined with dots. With `with_numbers`, a real number
/// counts as a 0-d tensor.
std::vector<StoredTensor> tensors_in(const SavedValue& value, bool with_numbers);

/// Replaces tensors that view `file` by ones with memory of their own.
void detach_from_file(SavedValue& value, const Bytes& file);

/// Calls `visit` on `value` and on all that it holds, containers before their items.
template <class Value, class Visit>
void for_each_value(Value& value, const Visit& visit) {
  visit(value);
  for (auto& item : value.items) for_each_value(item, visit);
}

}  // namespace rush::io
