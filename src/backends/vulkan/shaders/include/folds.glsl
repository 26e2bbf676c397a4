#include "../shared/folds.h"
#if !defined(INT64)
#include "exponentials.glsl"
#endif

struct Total {
  Number value;
  // Of the element that won. It is negative while there is none.
  int position;
};

Total empty_total(int fold) {
#if !defined(INT64)
  if (fold == kLogSum) return Total(-kInfinity, -1);
#endif
  return Total(Number(fold == kProduct), -1);
}

Total folded(int fold, bool prefers_later, Total a, Total b) {
  if (fold == kSum) return Total(a.value + b.value, 0);
  if (fold == kProduct) return Total(a.value * b.value, 0);
#if defined(INT64)
  if (fold == kParity) return Total(a.value ^ b.value, 0);
#else
  if (fold == kLogSum) return Total(log_add_exp(a.value, b.value), 0);
#endif
  const bool is_tie = a.value == b.value || is_nan(a.value) && is_nan(b.value);
  const bool is_better =
      is_nan(b.value) || (fold == kLargest ? b.value > a.value : b.value < a.value);
  const bool wins = is_tie ? b.position > a.position == prefers_later : is_better;
  return b.position >= 0 && (wins || a.position < 0) ? b : a;
}
