#include <numbers>

#include <rushlight/detail/function_ref.h>
#include <rushlight/ops/arange.h>
#include <rushlight/ops/ones.h>
#include <rushlight/ops/special_i0e.h>

#include "core/check.h"
#include "core/visit_dtype.h"

namespace rush::composite {
namespace {

// Samples `shape` from 0 to 1. A periodic window stops one step short of 1.
Tensor window(int64_t length, bool periodic, TensorOptions options,
              detail::FunctionRef<Tensor(const Tensor&)> shape) {
  check(length >= 0, "the window's length must not be negative, but got {}", length);
  check(isFloatingType(options.dtype()), "expected a floating dtype, but got {}", options.dtype());
  if (length <= 1) return ones({length}, options);
  const Tensor steps = arange(length, options.dtype(compute_dtype(options.dtype())));
  return shape(steps.div(periodic ? length : length - 1)).to(options.dtype());
}

Tensor cosine_of_turns(const Tensor& turns) { return turns.mul(2 * std::numbers::pi).cos(); }

}  // namespace

Tensor bartlett_window(int64_t length, bool periodic, TensorOptions options) {
  return window(length, periodic, options,
                [](const Tensor& t) { return t.minimum(t.neg().add(1)).mul(2); });
}

Tensor blackman_window(int64_t length, bool periodic, TensorOptions options) {
  return window(length, periodic, options, [](const Tensor& t) {
    return cosine_of_turns(t.mul(2)).mul(0.08).sub(cosine_of_turns(t), 0.5).add(0.42);
  });
}

Tensor hamming_window(int64_t length, bool periodic, double alpha, double beta,
                      TensorOptions options) {
  return window(length, periodic, options,
                [&](const Tensor& t) { return cosine_of_turns(t).mul(-beta).add(alpha); });
}

// I0(beta sqrt(1 - (2 t - 1)^2)) / I0(beta), from the scaled function, which cannot overflow.
Tensor kaiser_window(int64_t length, bool periodic, double beta, TensorOptions options) {
  return window(length, periodic, options, [&](const Tensor& t) {
    const Tensor peak = t.new_full({}, std::abs(beta));
    const Tensor x = t.mul(t.neg().add(1)).sqrt().mul(peak.mul(2));
    return special_i0e(x).div(special_i0e(peak)).mul(x.sub(peak).exp());
  });
}

Tensor hamming_window(int64_t length, bool periodic, double alpha, TensorOptions options) {
  return hamming_window(length, periodic, alpha, 0.46, options);
}
Tensor hamming_window(int64_t length, bool periodic, TensorOptions options) {
  return hamming_window(length, periodic, 0.54, options);
}
Tensor hann_window(int64_t length, bool periodic, TensorOptions options) {
  return hamming_window(length, periodic, 0.5, 0.5, options);
}
Tensor kaiser_window(int64_t length, bool periodic, TensorOptions options) {
  return kaiser_window(length, periodic, 12, options);
}

Tensor bartlett_window(int64_t length, TensorOptions options) {
  return bartlett_window(length, /*periodic=*/true, options);
}
Tensor blackman_window(int64_t length, TensorOptions options) {
  return blackman_window(length, /*periodic=*/true, options);
}
Tensor hamming_window(int64_t length, TensorOptions options) {
  return hamming_window(length, /*periodic=*/true, options);
}
Tensor hann_window(int64_t length, TensorOptions options) {
  return hann_window(length, /*periodic=*/true, options);
}
Tensor kaiser_window(int64_t length, TensorOptions options) {
  return kaiser_window(length, /*periodic=*/true, options);
}

}  // namespace rush::composite
