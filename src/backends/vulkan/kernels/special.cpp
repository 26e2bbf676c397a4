// The special functions that have a shader of their own. They join no fused step.

#include "backends/vulkan/kernels/pointwise.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/requirements.h"
#include "backends/vulkan/runtime/gpu.h"
#include "ops/special/special_kernels.h"

namespace rush::vulkan_backend {
namespace {

#include "backends/vulkan/shaders/shared/special_functions.h"

// A plan may give any pointwise step textures, but the shader takes only buffers.
bool is_buffer(const View& view) { return view.layout() == StorageLayout::Buffer; }

View argument(const TensorBase& tensor, ScalarType dtype) {
  if (tensor.is_cpu() || !is_buffer(tensor)) return stored(operand(tensor, dtype));
  return converted(tensor, dtype);
}

void compute(int function, const View& first, const View& second, double constant,
             const View& out) {
  const Arithmetic arithmetic = arithmetic_of(widest_real_dtype());
  const View values = is_buffer(out) ? out : View::temporary(out.sizes, out.dtype);
  Dispatch("special", arithmetic)
      .reads(first)
      .reads(second)
      .writes(values)
      .chooses({function})
      .with(NumberBits(constant, arithmetic))
      .run();
  copy(out, values);
}

template <int kFunction, int kOrder>
void of_order(const TensorBase& x, const TensorBase& out) {
  if (pointwise_listener == nullptr) compute(kFunction, argument(x, out.dtype()), {}, kOrder, out);
}

template <int kFunction>
void of_two(const TensorBase& a, const TensorBase& b, const TensorBase& out) {
  if (pointwise_listener != nullptr) return;
  compute(kFunction, argument(a, out.dtype()), argument(b, out.dtype()), 0, out);
}

void polygamma(int64_t order, const TensorBase& x, const TensorBase& out) {
  if (order == 0) return pointwise<kDigamma>(x, out);
  if (pointwise_listener != nullptr) return;
  compute(kPolygamma, argument(x, out.dtype()), {}, static_cast<double>(order), out);
}

template <int kKind, bool kIsShifted = false>
void polynomial(const TensorBase& x, const TensorBase& n, const TensorBase& out) {
  if (pointwise_listener != nullptr) return;
  View place = argument(x, out.dtype());
  if (kIsShifted) place = stored(2 * Term(place).to(widest_real_dtype()) - 1);
  const View degree = argument(n, out.dtype());
  const int64_t highest = std::min(static_cast<int64_t>(formulas::kHighestDegree),
                                   Gpu::current().adapter().limits.loop_rounds);
  const Term recurs = kKind <= kChebyshevW ? abs(place) > 1 : equal(place, place);
  require_range(stored(where(both(recurs, abs(degree) < 0x1p63), degree, 0).to(kLong)), INT64_MIN,
                highest,
                {FaultKind::Error, "the degree may be at most {1}, but got {0}", {highest}});
  compute(kKind, place, degree, static_cast<double>(highest), out);
}

}  // namespace

void register_special_kernels() {
  kernels::i0.set(kVulkan, of_order<kBesselI, 0>);
  kernels::special_i1.set(kVulkan, of_order<kBesselI, 1>);
  kernels::special_i0e.set(kVulkan, of_order<kScaledBesselI, 0>);
  kernels::special_i1e.set(kVulkan, of_order<kScaledBesselI, 1>);
  kernels::special_bessel_j0.set(kVulkan, of_order<kBesselJ, 0>);
  kernels::special_bessel_j1.set(kVulkan, of_order<kBesselJ, 1>);
  kernels::special_bessel_y0.set(kVulkan, of_order<kBesselY, 0>);
  kernels::special_bessel_y1.set(kVulkan, of_order<kBesselY, 1>);
  kernels::special_modified_bessel_k0.set(kVulkan, of_order<kBesselK, 0>);
  kernels::special_modified_bessel_k1.set(kVulkan, of_order<kBesselK, 1>);
  kernels::special_scaled_modified_bessel_k0.set(kVulkan, of_order<kScaledBesselK, 0>);
  kernels::special_scaled_modified_bessel_k1.set(kVulkan, of_order<kScaledBesselK, 1>);
  kernels::special_airy_ai.set(kVulkan, of_order<kAiryAi, 0>);
  kernels::polygamma.set(kVulkan, polygamma);
  kernels::special_zeta.set(kVulkan, of_two<kZeta>);
  kernels::igamma.set(kVulkan, of_two<kLowerGammaRatio>);
  kernels::igammac.set(kVulkan, of_two<kUpperGammaRatio>);
  kernels::special_chebyshev_polynomial_t.set(kVulkan, polynomial<kChebyshevT>);
  kernels::special_chebyshev_polynomial_u.set(kVulkan, polynomial<kChebyshevU>);
  kernels::special_chebyshev_polynomial_v.set(kVulkan, polynomial<kChebyshevV>);
  kernels::special_chebyshev_polynomial_w.set(kVulkan, polynomial<kChebyshevW>);
  kernels::special_shifted_chebyshev_polynomial_t.set(kVulkan, polynomial<kChebyshevT, true>);
  kernels::special_shifted_chebyshev_polynomial_u.set(kVulkan, polynomial<kChebyshevU, true>);
  kernels::special_shifted_chebyshev_polynomial_v.set(kVulkan, polynomial<kChebyshevV, true>);
  kernels::special_shifted_chebyshev_polynomial_w.set(kVulkan, polynomial<kChebyshevW, true>);
  kernels::special_hermite_polynomial_h.set(kVulkan, polynomial<kHermiteH>);
  kernels::special_hermite_polynomial_he.set(kVulkan, polynomial<kHermiteHe>);
  kernels::special_laguerre_polynomial_l.set(kVulkan, polynomial<kLaguerre>);
  kernels::special_legendre_polynomial_p.set(kVulkan, polynomial<kLegendre>);
}

}  // namespace rush::vulkan_backend
