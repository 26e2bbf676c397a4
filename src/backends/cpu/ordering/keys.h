#pragma once

#include "ops/reduction/order_keys.h"

namespace rush::cpu {

/// Calls `body` with the element type of `comparable_dtype(dtype)`.
template <class Body>
decltype(auto) visit_comparable(ScalarType dtype, Body&& body) {
  if (!isFloatingType(dtype)) return body.template operator()<int64_t>();
  return dtype == kDouble ? body.template operator()<double>() : body.template operator()<float>();
}

}  // namespace rush::cpu
