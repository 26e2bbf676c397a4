#pragma once

// `torch::special::erfcx` is `rush::special_erfcx`, and so on.

#include <c10/core/Types.h>
#include <rushlight/functions.h>

namespace torch::special {

#define RUSH_COMPAT_SPECIAL(name)              \
  template <class... Arguments>                \
  Tensor name(const Arguments&... arguments) { \
    return rush::special_##name(arguments...); \
  }

RUSH_COMPAT_SPECIAL(airy_ai)
RUSH_COMPAT_SPECIAL(bessel_j0)
RUSH_COMPAT_SPECIAL(bessel_j1)
RUSH_COMPAT_SPECIAL(bessel_y0)
RUSH_COMPAT_SPECIAL(bessel_y1)
RUSH_COMPAT_SPECIAL(chebyshev_polynomial_t)
RUSH_COMPAT_SPECIAL(chebyshev_polynomial_u)
RUSH_COMPAT_SPECIAL(chebyshev_polynomial_v)
RUSH_COMPAT_SPECIAL(chebyshev_polynomial_w)
RUSH_COMPAT_SPECIAL(digamma)
RUSH_COMPAT_SPECIAL(entr)
RUSH_COMPAT_SPECIAL(erf)
RUSH_COMPAT_SPECIAL(erfc)
RUSH_COMPAT_SPECIAL(erfcx)
RUSH_COMPAT_SPECIAL(erfinv)
RUSH_COMPAT_SPECIAL(exp2)
RUSH_COMPAT_SPECIAL(expit)
RUSH_COMPAT_SPECIAL(expm1)
RUSH_COMPAT_SPECIAL(gammainc)
RUSH_COMPAT_SPECIAL(gammaincc)
RUSH_COMPAT_SPECIAL(gammaln)
RUSH_COMPAT_SPECIAL(hermite_polynomial_h)
RUSH_COMPAT_SPECIAL(hermite_polynomial_he)
RUSH_COMPAT_SPECIAL(i0)
RUSH_COMPAT_SPECIAL(i0e)
RUSH_COMPAT_SPECIAL(i1)
RUSH_COMPAT_SPECIAL(i1e)
RUSH_COMPAT_SPECIAL(laguerre_polynomial_l)
RUSH_COMPAT_SPECIAL(legendre_polynomial_p)
RUSH_COMPAT_SPECIAL(log1p)
RUSH_COMPAT_SPECIAL(log_ndtr)
RUSH_COMPAT_SPECIAL(log_softmax)
RUSH_COMPAT_SPECIAL(logit)
RUSH_COMPAT_SPECIAL(modified_bessel_i0)
RUSH_COMPAT_SPECIAL(modified_bessel_i1)
RUSH_COMPAT_SPECIAL(modified_bessel_k0)
RUSH_COMPAT_SPECIAL(modified_bessel_k1)
RUSH_COMPAT_SPECIAL(multigammaln)
RUSH_COMPAT_SPECIAL(ndtr)
RUSH_COMPAT_SPECIAL(ndtri)
RUSH_COMPAT_SPECIAL(polygamma)
RUSH_COMPAT_SPECIAL(psi)
RUSH_COMPAT_SPECIAL(round)
RUSH_COMPAT_SPECIAL(scaled_modified_bessel_k0)
RUSH_COMPAT_SPECIAL(scaled_modified_bessel_k1)
RUSH_COMPAT_SPECIAL(shifted_chebyshev_polynomial_t)
RUSH_COMPAT_SPECIAL(shifted_chebyshev_polynomial_u)
RUSH_COMPAT_SPECIAL(shifted_chebyshev_polynomial_v)
RUSH_COMPAT_SPECIAL(shifted_chebyshev_polynomial_w)
RUSH_COMPAT_SPECIAL(sinc)
RUSH_COMPAT_SPECIAL(softmax)
RUSH_COMPAT_SPECIAL(spherical_bessel_j0)
RUSH_COMPAT_SPECIAL(xlog1py)
RUSH_COMPAT_SPECIAL(xlogy)
RUSH_COMPAT_SPECIAL(zeta)

#undef RUSH_COMPAT_SPECIAL

inline Tensor logsumexp(const Tensor& self, IntArrayRef dims, bool keepdim) {
  return rush::special_logsumexp(self, dims, keepdim);
}

}  // namespace torch::special
