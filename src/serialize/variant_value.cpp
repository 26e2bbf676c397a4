#include "serialize/variant_value.h"

#include <algorithm>

#include "core/make_tensor.h"

namespace rush::serialize {
namespace {

using io::SavedValue;
using Kind = IValue::Kind;

template <class Item>
SavedValue list_of(const std::vector<Item>& items) {
  SavedValue list{.kind = SavedValue::Kind::List};
  for (const Item& item : items) list.append(to_saved(item));
  return list;
}

template <class Item, class Convert>
Variant converted(const SavedValue& list, const Convert& convert) {
  std::vector<Item> items;
  for (const SavedValue& item : list.items) items.push_back(convert(item));
  return items;
}

/// None if the items are of mixed kinds.
Variant list_variant(const SavedValue& list) {
  const auto all_are = [&](std::initializer_list<Kind> kinds) {
    return std::all_of(list.items.begin(), list.items.end(), [&](const SavedValue& item) {
      return item.kind == SavedValue::Kind::Plain &&
             std::count(kinds.begin(), kinds.end(), item.plain.kind()) != 0;
    });
  };
  if (all_are({Kind::Int, Kind::Bool})) {
    return converted<int64_t>(list, [](auto& item) { return item.plain.to_scalar().toLong(); });
  }
  if (all_are({Kind::Int, Kind::Double})) {
    return converted<double>(list, [](auto& item) { return item.plain.to_scalar().toDouble(); });
  }
  if (all_are({Kind::Tensor, Kind::None})) return converted<Tensor>(list, to_tensor);
  return {};
}

Variant plain_variant(const SavedValue& value) {
  const IValue& plain = value.plain;
  if (plain.is_tensor()) return to_tensor(value);
  if (plain.is_number()) return plain.to_scalar();
  if (plain.kind() == Kind::String) return std::string(plain.to_string());
  if (plain.kind() == Kind::Dtype) return plain.to_dtype();
  return plain.kind() == Kind::Device ? Variant(plain.to_device()) : Variant();
}

}  // namespace

SavedValue to_saved(const Variant& variant) {
  if (variant.isTensor()) {
    const Tensor& tensor = variant.toTensor();
    return {.plain = IValue(tensor), .requires_grad = tensor.requires_grad()};
  }
  if (variant.isScalar()) return {.plain = variant.toScalar()};
  if (variant.isString()) return {.plain = std::string_view(variant.toStringRef())};
  if (variant.isScalarType()) return {.plain = variant.toScalarType()};
  if (variant.isDevice()) return {.plain = variant.toDevice()};
  if (variant.isIntList()) return list_of(variant.toIntVector());
  if (variant.isDoubleList()) return list_of(variant.toDoubleVector());
  if (variant.isTensorList()) return list_of(variant.toTensorVector());
  return {};
}

bool read_variant(const SavedValue& value, Variant& variant) {
  Variant read = value.kind == SavedValue::Kind::List ? list_variant(value) : Variant();
  if (value.kind != SavedValue::Kind::Plain && read.isNone()) return false;
  variant = value.is_container() ? std::move(read) : plain_variant(value);
  return true;
}

Tensor to_tensor(const SavedValue& value) {
  const TensorBase& saved = value.plain.to_tensor();
  if (!saved.defined()) return {};
  Tensor tensor(make_view(saved, ViewSpec::of(saved)));
  if (value.requires_grad) tensor.requires_grad_();
  return tensor;
}

}  // namespace rush::serialize
