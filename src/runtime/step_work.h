#pragma once

#include "dispatch/operator.h"

namespace rush {

/// What a call must do at the least.
struct Work {
  /// Two for each multiply-add of a product, a convolution or attention, as its definition has
  /// them. Other arithmetic is not counted.
  double flops = 0;
  /// Each element that it reads or writes, once.
  double bytes = 0;
};

/// `arguments` has one value for each of the schema's.
Work work_of(const Operator& op, const Stack& arguments, ArrayRef<TensorBase> outputs);

}  // namespace rush
