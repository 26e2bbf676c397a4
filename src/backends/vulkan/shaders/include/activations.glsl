#if defined(INT64)

Number activated(int activation, Number x, Number alpha, Number beta) { return x; }

#else

#include "exponentials.glsl"
// It needs those.
#include "error_function.glsl"

// The numbers are those of `Activation`, in ops/epilogue.h.
Number activated(int activation, Number x, Number alpha, Number beta) {
  switch (activation) {
    case 1: return x < 0 ? 0 : x;
    case 2: return (x < alpha ? alpha : x) > beta ? beta : x < alpha ? alpha : x;
    case 3: return x > 0 ? x : x * alpha;
    case 4: return x * normal_probability(x);
    case 5:
      return x * sigmoid_of(Number(1.5957691216057308LF) * (x + Number(0.044715LF) * x * x * x));
    case 6: return x * sigmoid_of(x);
    case 7: return sigmoid_of(x);
    case 8: return tanh_of(x);
    case 9: return x * (x < -3 ? 0 : x > 3 ? 6 : x + 3) / 6;
    default: return x;
  }
}

#endif
