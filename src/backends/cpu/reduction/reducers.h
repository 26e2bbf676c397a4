#pragma once

#include "backends/cpu/reduction/driver.h"

namespace rush::cpu {

// Each is for elements of `dtype`. The floating ones pass NaN on.

/// The sum over the divisor, which integer types may not set. Integers wrap.
const Reducer& sum_reducer(ScalarType dtype);
const Reducer& product_reducer(ScalarType dtype);
/// The square root of the sum of squares.
const Reducer& euclidean_norm_reducer(ScalarType dtype);

enum class Extreme { Smallest, Largest };
const Reducer& extreme_reducer(Extreme which, ScalarType dtype);
/// Two results: the first index of the extreme, and its value.
const Reducer& indexed_extreme_reducer(Extreme which, ScalarType dtype);

/// Two results: the sum of squared deviations over the divisor, or its root, and the mean.
const Reducer& variance_reducer(bool take_root);

/// The exclusive or of the elements' bits, as float64 or int64.
const Reducer& parity_reducer(ScalarType dtype);

}  // namespace rush::cpu
