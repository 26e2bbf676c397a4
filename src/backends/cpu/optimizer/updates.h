#pragma once

// The optimizers' arithmetic, on consecutive elements.

#include <array>
#include <cstdint>

#include <rushlight/scalar_type.h>

#include "ops/optimizer/update_settings.h"

namespace rush::cpu {

/// Null `data` stands for an absent state.
struct UpdateRow {
  void* data = nullptr;
  ScalarType dtype = kFloat;
};

/// The parameter, its gradient, and the states in the operator's order. Either all are float64, or
/// each is float32, float16 or bfloat16.
using UpdateRows = std::array<UpdateRow, 5>;

/// Updates the elements from `first` up to `end`.
void update_elements(const UpdateSettings& settings, const UpdateRows& rows, int64_t first,
                     int64_t end);

}  // namespace rush::cpu
