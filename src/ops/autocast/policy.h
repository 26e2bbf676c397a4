#pragma once

// Which dtype an operator runs in where autocast is on.

#include <rushlight/array_ref.h>
#include <rushlight/scalar_type.h>

namespace rush {

struct Operator;

enum class AutocastPolicy : uint8_t {
  /// The arguments stay as they are.
  None,
  /// Products and convolutions run in the region's half type.
  LowerPrecision,
  /// What needs range or accuracy runs in float32.
  Float32,
  /// Operators that join tensors run in the widest of their dtypes.
  Widest,
};

AutocastPolicy cpu_autocast_policy(const Operator& op);

/// Whether the operator has no policy, but is made in PyTorch of others that have, as `einsum` is.
bool autocast_sees_parts_of(const Operator& op);
/// Such a one takes its arguments in the widest of their dtypes, and casts only for its products.
bool is_recurrent_layer(const Operator& op);

/// Whether autocast converts a tensor of this dtype. It leaves float64 alone.
inline bool is_autocast_dtype(ScalarType dtype) {
  return isFloatingType(dtype) && dtype != kDouble;
}

/// What the arguments are converted to, under a policy other than `None`. `lower` is the region's
/// half type, and `given` has the dtypes of the call's tensors.
ScalarType autocast_dtype(AutocastPolicy policy, ScalarType lower, ArrayRef<ScalarType> given);

}  // namespace rush
