#pragma once

#include <rushlight/scalar_type.h>

#include "backends/cpu/target.h"

/// A pointer to the best copy of `HWY_NAMESPACE::function<float>`, or for a `dtype` of float64 to
/// the baseline's `function<double>`: one copy of that keeps the library small.
#define RUSH_FOR_FLOAT_OR_DOUBLE(function, dtype)                      \
  ((dtype) == ::rush::kDouble ? &HWY_STATIC_DISPATCH(function<double>) \
                              : RUSH_FOR_THIS_CPU(function<float>))
