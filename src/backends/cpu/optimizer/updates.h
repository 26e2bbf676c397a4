#pragma once

// The optimizers' arithmetic, on consecutive elements.

#include <array>
#include <cstdint>

#include <rushlight/scalar_type.h>

namespace rush::cpu {

enum class UpdateKind { Sgd, Adagrad, RmsProp, Adam };

/// The numbers of one step. Each kind reads those that it needs.
struct UpdateSettings {
  UpdateKind kind;
  double lr;
  /// The multiple of the parameter that is added to the gradient.
  double weight_decay = 0;
  /// What the parameter is multiplied by first.
  double shrink = 1;
  double momentum = 0;
  double dampening = 0;
  bool nesterov = false;
  /// The decay of the running averages of the gradient and of its square.
  double mean_decay = 0;
  double square_decay = 0;
  /// What the root of the average square is multiplied by, before `eps` is added.
  double root_scale = 1;
  double eps = 0;
};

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
