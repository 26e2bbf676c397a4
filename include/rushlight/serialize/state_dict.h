#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <rushlight/nn/module.h>

namespace rush {

struct IncompatibleKeys {
  /// The module has these, but they were not given.
  std::vector<std::string> missing_keys;
  /// These were given, but the module has no place for them.
  std::vector<std::string> unexpected_keys;
};

/// Copies tensors into the parameters and buffers of the same names, converting dtypes. Wrong sizes
/// are refused, and with `strict` missing and unexpected keys too. The error lists all of them, and
/// the module is then as it was.
IncompatibleKeys load_state_dict(nn::Module& module, const NamedTensors& tensors,
                                 bool strict = true);
/// For a holder or a pointer.
template <class Handle>
  requires requires(const Handle& handle) { static_cast<nn::Module&>(*handle); }
IncompatibleKeys load_state_dict(const Handle& module, const NamedTensors& tensors,
                                 bool strict = true) {
  return load_state_dict(*module, tensors, strict);
}

/// Those whose names start with `prefix`, such as "ema.", named by the rest.
NamedTensors strip_prefix(const NamedTensors& tensors, std::string_view prefix);

}  // namespace rush
