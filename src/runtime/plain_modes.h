#pragma once

#include <rushlight/autograd/grad_mode.h>

#include "dispatch/layers.h"

namespace rush {

/// While it lives, operators run as they would for a caller who set no mode: a model's results do
/// not depend on autocast, and have no history.
class PlainModes {
  NoGradGuard no_grad_;
  LayerGuard no_autocast_{Layer::Autocast, false};
  LayerGuard no_recorder_{Layer::Recorder, false};
};

/// The same, for making tensors that later calls write to, which may be outside inference mode.
class LastingTensors {
  InferenceMode no_inference_{false};
  PlainModes modes_;
};

}  // namespace rush
