#pragma once

#include <string_view>

#include <rushlight/tensor.h>

#include "core/thread_pool.h"

namespace rush {

/// Combines `values` into the indexed places of `target`, by "assign", "sum", "prod", "amax" or
/// "amin".
using IndexedWrite =
    FunctionRef<void(const Tensor& target, const Tensor& values, std::string_view combine)>;

/// Reduces `source` into `self` by "sum", "prod", "mean", "amax" or "amin". Without `include_self`,
/// the old value of a place that gets any values takes no part.
void reduce_into(const Tensor& self, const Tensor& source, std::string_view reduce,
                 bool include_self, IndexedWrite write);

/// The value that "sum", "prod", "amax" or "amin" ignores.
Scalar identity_of(std::string_view combine, ScalarType dtype);

}  // namespace rush
