// What a product or a convolution does with its sums.

#include "activations.glsl"

CHOICE(0) int kActivation = 0;

struct Epilogue {
  Bits scale;
  Bits residual_scale;
  Bits alpha;
  Bits beta;
};

Quad finished(Epilogue epilogue, Quad sums, Quad biases, Quad residuals) {
  sums = sums * number(epilogue.scale) + biases + residuals * number(epilogue.residual_scale);
  [[unroll]] for (int lane = 0; lane < 4; ++lane) {
    sums[lane] = activated(kActivation, sums[lane], number(epilogue.alpha), number(epilogue.beta));
  }
  return sums;
}
