#pragma once

#include <cstddef>
#include <cstdint>

#include <rushlight/scalar_type.h>

namespace rush::cpu {

/// Elements at a constant distance, which `stride` gives in elements.
struct TypedRow {
  std::byte* data;
  ScalarType dtype;
  int64_t stride;
};

/// Converts between any two dtypes. Complex, float8 and wide unsigned ones go by way of an
/// ordinary dtype, so that no loop exists per pair.
void cast_in_steps(TypedRow source, TypedRow target, int64_t count);

}  // namespace rush::cpu
