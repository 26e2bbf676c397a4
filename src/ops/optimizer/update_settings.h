#pragma once

namespace rush {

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

}  // namespace rush
