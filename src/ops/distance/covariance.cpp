#include <algorithm>

#include <rushlight/ops/_assert_async.h>
#include <rushlight/ops/complex.h>
#include <rushlight/ops/cov.h>
#include <rushlight/ops/imag.h>
#include <rushlight/ops/real.h>
#include <rushlight/ops/scalar_tensor.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "ops/linalg/matrix_views.h"

namespace rush::composite {
namespace {

void check_weights(const char* name, const Tensor& weights, int64_t observations) {
  check(weights.dim() <= 1 && weights.numel() == observations,
        "{} must be a vector with a weight for each of {} observations, but has sizes {}", name,
        observations, weights.sizes());
  rush::_assert_async((weights >= 0).all(), format_message("{} must not be negative", name));
}

// Undefined if neither is given.
Tensor combined_weights(const Tensor& frequencies, const Tensor& reliabilities,
                        int64_t observations) {
  if (frequencies.defined()) {
    check(isIntegralType(frequencies.dtype(), /*include_bool=*/false),
          "fweights must be integers, but are {}", frequencies.dtype());
    check_weights("fweights", frequencies, observations);
  }
  if (!reliabilities.defined()) return frequencies;
  check(reliabilities.is_floating_point(), "aweights must be floating-point, but are {}",
        reliabilities.dtype());
  check_weights("aweights", reliabilities, observations);
  return frequencies.defined() ? frequencies * reliabilities : reliabilities;
}

Tensor unweighted_covariance(const Tensor& variables, int64_t correction) {
  const auto count = static_cast<double>(variables.size(1));
  const double freedom = count - static_cast<double>(correction);
  if (freedom <= 0) {
    warn(format_message("the covariance of {} observations with a correction of {} is not finite",
                        count, correction));
  }
  const Tensor deviations = variables - variables.sum(1, /*keepdim=*/true) / count;
  return deviations.mm(conjugate_transpose(deviations)) / std::max(freedom, 0.0);
}

Tensor within_one(const Tensor& x) {
  if (!x.is_complex()) return x.clamp(-1, 1);
  return rush::complex(within_one(rush::real(x)), within_one(rush::imag(x)));
}

}  // namespace

Tensor cov(const Tensor& self, int64_t correction, const Tensor& fweights, const Tensor& aweights) {
  check(self.dim() <= 2, "the input must have a row for each variable, but has sizes {}",
        self.sizes());
  check(self.dtype() != kBool, "the input must not be bool. Convert it with to()");
  const Tensor variables = self.dim() == 2 ? self : self.reshape({1, self.numel()});
  const int64_t observations = variables.size(1);
  const Tensor weights = combined_weights(fweights, aweights, observations);
  if (!weights.defined()) return unweighted_covariance(variables, correction).squeeze();

  const Tensor total = weights.sum();
  rush::_assert_async(total != 0, "the weights must not sum to zero");
  Tensor deviations = variables - (variables * weights).sum(1, /*keepdim=*/true) / total;
  Tensor freedom = total - (aweights.defined() ? correction * (weights * aweights).sum() / total
                                               : rush::scalar_tensor(correction, total.options()));
  // With one observation these are exactly zero, whatever rounding made of them.
  if (observations == 1) deviations = deviations.new_zeros(deviations.sizes());
  if (observations == 1 && correction == 1 && !fweights.defined()) freedom = freedom * 0;
  return (deviations.mm(conjugate_transpose(deviations * weights)) / freedom.clamp_min(0))
      .squeeze();
}

Tensor corrcoef(const Tensor& self) {
  const Tensor covariance = rush::cov(self);
  // For one variable this is 1, or NaN if it does not vary.
  if (covariance.dim() == 0) return covariance.div(covariance);
  const Tensor spreads = rush::real(covariance.diagonal()).sqrt();
  return within_one(covariance / spreads.unsqueeze(1) / spreads);
}

}  // namespace rush::composite
