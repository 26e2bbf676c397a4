#include "io/saved_value.h"

namespace rush::io {
namespace {

void collect(const SavedValue& value, const std::string& name, bool with_numbers,
             std::vector<StoredTensor>& tensors) {
  const IValue& plain = value.plain;
  if (plain.is_tensor()) tensors.push_back({name, plain.to_tensor()});
  if (plain.is_number() && with_numbers) {
    tensors.push_back({name, number_as_tensor(plain.to_scalar())});
  }
  for (const SavedValue& item : value.items) {
    collect(item, name.empty() ? item.key : name + "." + item.key, with_numbers, tensors);
  }
}

}  // namespace

std::vector<StoredTensor> tensors_in(const SavedValue& value, bool with_numbers) {
  std::vector<StoredTensor> tensors;
  collect(value, "", with_numbers, tensors);
  return tensors;
}

void detach_from_file(SavedValue& value, const Bytes& file) {
  std::vector<StoredTensor> tensors = tensors_in(value, false);
  detach_from_file(tensors, file);
  auto next = tensors.begin();
  for_each_value(value, [&](SavedValue& each) {
    if (each.plain.is_tensor()) each.plain = std::move((next++)->tensor);
  });
}

}  // namespace rush::io
