#pragma once

// What the kernels of connectionist temporal classification share. A target of n labels has 2n + 1
// states: the odd ones are its labels, and the even ones the blanks around them.

#include <cmath>
#include <cstdint>
#include <limits>

#include "core/host_device.h"

namespace rush::ctc {

template <class T>
inline constexpr T kImpossible = -std::numeric_limits<T>::infinity();

template <class T>
RUSH_HOST_DEVICE T log_sum_exp(T a, T b, T c) {
  const T larger = a < b ? b : a;
  const T largest = larger < c ? c : larger;
  const T shift = largest == kImpossible<T> ? 0 : largest;
  return std::log(std::exp(a - shift) + std::exp(b - shift) + std::exp(c - shift)) + shift;
}

/// One sequence of a batch.
template <class T>
struct Utterance {
  const T* log_probs;
  int64_t step_stride;
  int64_t steps;
  const int64_t* labels;
  int64_t label_count;
  int64_t blank;

  constexpr int64_t states() const { return 2 * label_count + 1; }
  constexpr int64_t class_of(int64_t state) const {
    return state % 2 == 1 ? labels[state / 2] : blank;
  }
  /// Whether a path may reach `state` without the blank before it.
  constexpr bool may_skip_to(int64_t state) const {
    return state % 2 == 1 && state > 1 && state < states() &&
           labels[state / 2] != labels[state / 2 - 1];
  }
};

}  // namespace rush::ctc
