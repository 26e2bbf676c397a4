#pragma once

// `save` and `load`, as in libtorch.

#include <utility>
#include <vector>

#include <rushlight/nn/module.h>
#include <rushlight/serialize/archive.h>

namespace rush {
namespace detail {
/// Also refuses tensors that the module has no place for.
void load_whole_module(nn::Module& module, serialize::InputArchive& archive);
}  // namespace detail

/// Saves a tensor, a vector of them, a module, an optimizer, a generator, or anything with a
/// `save(OutputArchive&)` member or a `<<`. `destination` is what `OutputArchive::save_to` takes.
template <class Value, class... Destination>
void save(const Value& value, Destination&&... destination) {
  serialize::OutputArchive archive;
  if constexpr (requires { archive << value; }) {
    archive << value;
  } else if constexpr (requires { value.save(archive); }) {
    value.save(archive);
  } else {
    value->save(archive);
  }
  archive.save_to(std::forward<Destination>(destination)...);
}

/// Loads into `value`. `source` is what `InputArchive::load_from` takes. A module is left as it was
/// unless the file has just its tensors, in their sizes; the error lists those that differ.
template <class Value, class... Source>
void load(Value&& value, Source&&... source) {
  serialize::InputArchive archive;
  archive.load_from(std::forward<Source>(source)...);
  if constexpr (requires { detail::load_whole_module(value, archive); }) {
    detail::load_whole_module(value, archive);
  } else if constexpr (requires { detail::load_whole_module(*value, archive); }) {
    detail::load_whole_module(*value, archive);
  } else if constexpr (requires { archive >> value; }) {
    archive >> value;
  } else if constexpr (requires { value.load(archive); }) {
    value.load(archive);
  } else {
    value->load(archive);
  }
}

/// The bytes that Python's `torch.save(value, file)` writes, and the reverse.
std::vector<char> pickle_save(const Variant& value);
Variant pickle_load(const std::vector<char>& bytes);

}  // namespace rush
