#pragma once

#include "kernels/digamma.h"
#include "kernels/erfinv.h"
#include "kernels/i0.h"
#include "kernels/igamma.h"
#include "kernels/igammac.h"
#include "kernels/lgamma.h"
#include "kernels/polygamma.h"
#include "kernels/special_airy_ai.h"
#include "kernels/special_bessel_j0.h"
#include "kernels/special_bessel_j1.h"
#include "kernels/special_bessel_y0.h"
#include "kernels/special_bessel_y1.h"
#include "kernels/special_chebyshev_polynomial_t.h"
#include "kernels/special_chebyshev_polynomial_u.h"
#include "kernels/special_chebyshev_polynomial_v.h"
#include "kernels/special_chebyshev_polynomial_w.h"
#include "kernels/special_entr.h"
#include "kernels/special_erfcx.h"
#include "kernels/special_hermite_polynomial_h.h"
#include "kernels/special_hermite_polynomial_he.h"
#include "kernels/special_i0e.h"
#include "kernels/special_i1.h"
#include "kernels/special_i1e.h"
#include "kernels/special_laguerre_polynomial_l.h"
#include "kernels/special_legendre_polynomial_p.h"
#include "kernels/special_log_ndtr.h"
#include "kernels/special_modified_bessel_k0.h"
#include "kernels/special_modified_bessel_k1.h"
#include "kernels/special_ndtri.h"
#include "kernels/special_scaled_modified_bessel_k0.h"
#include "kernels/special_scaled_modified_bessel_k1.h"
#include "kernels/special_shifted_chebyshev_polynomial_t.h"
#include "kernels/special_shifted_chebyshev_polynomial_u.h"
#include "kernels/special_shifted_chebyshev_polynomial_v.h"
#include "kernels/special_shifted_chebyshev_polynomial_w.h"
#include "kernels/special_spherical_bessel_j0.h"
#include "kernels/special_xlog1py.h"
#include "kernels/special_zeta.h"
#include "ops/special/special_formulas.h"

namespace rush::formulas {

/// Gives `device` a kernel for each special function. `Kernel<Formula>::run` takes the formula's
/// tensors, then its numbers, and the output.
template <template <class> class Kernel>
void set_special_kernels(DeviceType device) {
  kernels::lgamma.set(device, Kernel<LogGamma>::run);
  kernels::digamma.set(device, Kernel<Digamma>::run);
  kernels::igamma.set(device, Kernel<LowerGammaRatio>::run);
  kernels::igammac.set(device, Kernel<UpperGammaRatio>::run);
  kernels::erfinv.set(device, Kernel<InverseErf>::run);
  kernels::i0.set(device, Kernel<BesselI<0>>::run);
  kernels::special_zeta.set(device, Kernel<Zeta>::run);
  kernels::special_erfcx.set(device, Kernel<ScaledErfc>::run);
  kernels::special_log_ndtr.set(device, Kernel<LogNormalProbability>::run);
  kernels::special_ndtri.set(device, Kernel<NormalQuantile>::run);
  kernels::special_entr.set(device, Kernel<Entropy>::run);
  kernels::special_xlog1py.set(device, Kernel<TimesLog1p>::run);
  kernels::special_i0e.set(device, Kernel<ScaledBesselI<0>>::run);
  kernels::special_i1.set(device, Kernel<BesselI<1>>::run);
  kernels::special_i1e.set(device, Kernel<ScaledBesselI<1>>::run);
  kernels::special_bessel_j0.set(device, Kernel<BesselJ<0>>::run);
  kernels::special_bessel_j1.set(device, Kernel<BesselJ<1>>::run);
  kernels::special_bessel_y0.set(device, Kernel<BesselY<0>>::run);
  kernels::special_bessel_y1.set(device, Kernel<BesselY<1>>::run);
  kernels::special_modified_bessel_k0.set(device, Kernel<BesselK<0>>::run);
  kernels::special_modified_bessel_k1.set(device, Kernel<BesselK<1>>::run);
  kernels::special_scaled_modified_bessel_k0.set(device, Kernel<ScaledBesselK<0>>::run);
  kernels::special_scaled_modified_bessel_k1.set(device, Kernel<ScaledBesselK<1>>::run);
  kernels::special_spherical_bessel_j0.set(device, Kernel<SphericalBesselJ0>::run);
  kernels::special_airy_ai.set(device, Kernel<AiryAi>::run);
  kernels::special_chebyshev_polynomial_t.set(device, Kernel<PlainChebyshev<Chebyshev::T>>::run);
  kernels::special_chebyshev_polynomial_u.set(device, Kernel<PlainChebyshev<Chebyshev::U>>::run);
  kernels::special_chebyshev_polynomial_v.set(device, Kernel<PlainChebyshev<Chebyshev::V>>::run);
  kernels::special_chebyshev_polynomial_w.set(device, Kernel<PlainChebyshev<Chebyshev::W>>::run);
  kernels::special_shifted_chebyshev_polynomial_t.set(device,
                                                      Kernel<ShiftedChebyshev<Chebyshev::T>>::run);
  kernels::special_shifted_chebyshev_polynomial_u.set(device,
                                                      Kernel<ShiftedChebyshev<Chebyshev::U>>::run);
  kernels::special_shifted_chebyshev_polynomial_v.set(device,
                                                      Kernel<ShiftedChebyshev<Chebyshev::V>>::run);
  kernels::special_shifted_chebyshev_polynomial_w.set(device,
                                                      Kernel<ShiftedChebyshev<Chebyshev::W>>::run);
  kernels::special_hermite_polynomial_h.set(device, Kernel<Hermite<2>>::run);
  kernels::special_hermite_polynomial_he.set(device, Kernel<Hermite<1>>::run);
  kernels::special_laguerre_polynomial_l.set(device, Kernel<Laguerre>::run);
  kernels::special_legendre_polynomial_p.set(device, Kernel<Legendre>::run);
  kernels::polygamma.set(device, [](int64_t n, const TensorBase& self, const TensorBase& out) {
    Kernel<Polygamma>::run(self, Scalar(n), out);
  });
}

}  // namespace rush::formulas
