#pragma once

// The in-place and `out=` forms of every operator, so that no kernel has to think of them.

#include <initializer_list>

#include "core/tensor_spec.h"

namespace rush {

struct WriteMode {
  /// An in-place form may not resize its tensor.
  bool in_place;
  /// See `Operator::Traits`. Such an operator also casts its result where `canCast` allows.
  bool pointwise;
};

/// Where a kernel writes a result that belongs in the user's `target`: there, if that is what the
/// kernel expects, and otherwise in a temporary that `finish` copies over.
class Destination {
 public:
  Destination(const TensorBase& target, const TensorSpec& spec, Device device, WriteMode mode,
              std::initializer_list<ArrayRef<TensorBase>> inputs);

  const TensorBase& tensor() const { return temporary_.defined() ? temporary_ : target_; }
  void finish() const;

 private:
  const TensorBase& target_;
  TensorBase temporary_;
};

/// The same for a composite, whose `result` is already computed.
void write_result(const TensorBase& target, const TensorBase& result, WriteMode mode);

/// Checks that a kernel on `device` can write to `target`, and counts the write.
void begin_write(const TensorBase& target, Device device);

}  // namespace rush
