#pragma once

// What a kernel allows beyond the contract of all kernels. A plan uses it to save copies and
// memory.

#include <string_view>

#include "dispatch/tracer.h"

namespace rush {

struct KernelFreedoms {
  /// Whether the kernel does this launch at full speed, though some of its tensors, the outputs
  /// too, are not laid out as the rule saw or made them: their rows may have gaps, as in a slice of
  /// a concatenation. The gaps belong to other tensors. The launch has no data.
  bool (*takes_strides)(const Launch&) = nullptr;
  /// The name of an argument that the first output may be, element for element.
  std::string_view may_overwrite;
  /// If set, that holds only for the launches that it accepts.
  bool (*overwrites_if)(const Launch&) = nullptr;
};

inline bool any_strides(const Launch&) { return true; }

/// The argument of this name, which the operator must have.
const IValue& argument_of(const Launch& launch, std::string_view name);

/// For a back end, while it registers its kernels.
void declare_freedoms(const AnyKernelSlot& slot, DeviceType device, const KernelFreedoms& freedoms);

/// None, unless the loaded back end declared some. A pointwise operator takes any strides.
KernelFreedoms freedoms_of(const Operator& op, DeviceType device);

}  // namespace rush
