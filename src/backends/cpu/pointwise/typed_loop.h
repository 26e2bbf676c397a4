#pragma once

// How a call of a pointwise function is done, whoever walks over its elements.

#include "backends/cpu/pointwise/driver.h"

namespace rush::cpu {

struct TypedLoop {
  /// Null if the function has none for the dtype.
  PointwiseLoop loop;
  /// What it computes in.
  ScalarType dtype;
};

TypedLoop loop_for(const PointwiseFunction& function, ScalarType dtype);

inline ScalarType result_of(const PointwiseFunction& function, TypedLoop typed) {
  return function.traits.is_predicate ? kBool : typed.dtype;
}

/// An input's elements are converted to `promoted`, which may round them, and then to `computed`.
struct InputDtypes {
  ScalarType promoted;
  ScalarType computed;
};

InputDtypes input_dtypes(PointwiseTraits traits, const PointwiseCall& call, TypedLoop typed,
                         size_t input);

/// How many elements are worth a thread.
inline int64_t grain_of(PointwiseTraits traits) { return traits.is_costly ? 4096 : 16384; }

}  // namespace rush::cpu
