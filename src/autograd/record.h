#pragma once

namespace rush::autograd {

/// Gives the dispatcher autograd's handler, and the operators their derivatives. It does so once,
/// before the first tensor requires gradients, so that programs which never train pay nothing.
void install_layer();

}  // namespace rush::autograd
