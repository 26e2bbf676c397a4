// Saving and loading a module's parameters and buffers.

#include <unordered_map>

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/serialize/save.h>
#include <rushlight/serialize/state_dict.h>

#include "serialize/module_load.h"

namespace rush {

using detail::ArchiveAccess;
using serialize::ModuleLoad;

namespace nn {

// A child's keys join the parent's, so that the file is a flat state dict.
void Module::save(serialize::OutputArchive& archive) const {
  for (const auto* tensors : {&parameters_, &buffers_}) {
    for (const auto& item : *tensors) {
      if (item->defined()) archive.write(item.key(), item->detach());
    }
  }
  for (const auto& child : children_) {
    if (!child.value()->is_serializable()) continue;
    serialize::OutputArchive nested;
    child.value()->save(nested);
    for (auto& entry : ArchiveAccess::entries(nested).in_order) {
      entry.key = child.key() + '.' + entry.key;
      ArchiveAccess::entries(archive).put(std::move(entry));
    }
  }
}

void Module::load(serialize::InputArchive& archive) {
  rush::detail::ArchiveView& view = ArchiveAccess::view(archive);
  ModuleLoad::run(view, {}, [&](ModuleLoad& load) {
    for (const auto* tensors : {&parameters_, &buffers_}) {
      for (const auto& item : *tensors) {
        if (item->defined()) load.take(view, item.key(), item.value());
      }
    }
    for (const auto& child : children_) {
      if (!child.value()->is_serializable()) continue;
      serialize::InputArchive nested;
      ArchiveAccess::view(nested) = view.nested(child.key());
      child.value()->load(nested);
    }
  });
}

}  // namespace nn

void detail::load_whole_module(nn::Module& module, serialize::InputArchive& archive) {
  ArchiveView& view = ArchiveAccess::view(archive);
  const serialize::Location location = serialize::locate(module.state_dict(), view.tensors());
  for (std::string_view rest = location.prefix; location.is_customary && !rest.empty();) {
    const size_t dot = rest.find('.');
    view = view.nested(std::string(rest.substr(0, dot)));
    rest.remove_prefix(dot + 1);
  }
  ModuleLoad::run(view, {.refuses_unexpected = true, .advice = location.advice()},
                  [&](ModuleLoad& /*load*/) { module.load(archive); });
}

IncompatibleKeys load_state_dict(nn::Module& module, const NamedTensors& tensors, bool strict) {
  const NamedTensors own = module.state_dict();
  const serialize::Location location = serialize::locate(own, tensors);
  const NamedTensors saved = strip_prefix(tensors, location.is_customary ? location.prefix : "");
  std::unordered_map<std::string, Tensor> by_name;
  for (const auto& [name, tensor] : saved) by_name[name] = tensor;

  serialize::KeyComparison keys;
  std::vector<std::pair<Tensor, Tensor>> copies;
  for (const auto& [name, tensor] : own) {
    if (keys.add(name, tensor, by_name[name])) copies.emplace_back(tensor, by_name[name]);
  }
  IncompatibleKeys result{keys.missing(), keys.unexpected(saved)};
  const bool differs = !result.missing_keys.empty() || !result.unexpected_keys.empty();
  if (keys.has_misfits() || (strict && differs)) {
    throw ValueError("load_state_dict: " + keys.describe_all(saved) + location.advice());
  }
  const NoGradGuard no_grad;
  for (const auto& [target, source] : copies) target.copy_(source);
  return result;
}

NamedTensors strip_prefix(const NamedTensors& tensors, std::string_view prefix) {
  NamedTensors stripped;
  for (const auto& [name, tensor] : tensors) {
    if (name.starts_with(prefix)) stripped.emplace_back(name.substr(prefix.size()), tensor);
  }
  return stripped;
}

}  // namespace rush
