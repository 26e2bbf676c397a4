// The special functions, against the CPU's. A device without float64 sums their series in float32.

#include <cmath>

#include <rushlight/rushlight.h>

#include "gpu/matches_cpu.h"
#include "support/errors.h"

namespace rush::testing {
namespace {

std::vector<ScalarType> real_dtypes() {
  if (vulkan::get_device_properties().has_float64) return {kFloat, kDouble};
  return {kFloat};
}

Tolerance tolerance_for(ScalarType dtype) {
  if (dtype == kDouble) return {1e-11, 1e-11};
  return vulkan::get_device_properties().has_float64 ? Tolerance{2e-7, 1e-9}
                                                     : Tolerance{1e-5, 1e-5};
}

// Every method's range and both sides of its ends, with the numbers that are not ordinary.
Tensor across_the_line(ScalarType dtype) {
  return cat({random_tensor({400}, dtype, -25, 25), random_tensor({100}, dtype, -30, 4.4).exp(),
              tensor_with({0, -0.0, 2, 9, 19, -4, -7, INFINITY, -INFINITY, NAN}, dtype)});
}

TEST(VulkanSpecial, BesselAndAiryFunctionsMatch) {
  for (const ScalarType dtype : real_dtypes()) {
    for (const char* name : {"i0", "special_i1e", "special_bessel_j0", "special_bessel_j1",
                             "special_bessel_y0", "special_bessel_y1", "special_modified_bessel_k0",
                             "special_scaled_modified_bessel_k1", "special_airy_ai"}) {
      EXPECT_TRUE(matches_cpu(name, {across_the_line(dtype)}, tolerance_for(dtype))) << name;
    }
  }
}

TEST(VulkanSpecial, GammaRatiosMatchAroundTheirPeaks) {
  for (const ScalarType dtype : real_dtypes()) {
    const Tensor a = random_tensor({600}, dtype, -3, 12).exp();
    const Tensor x = a + a.sqrt() * random_tensor({600}, dtype, -4, 4);
    EXPECT_TRUE(matches_cpu("igamma", {a, x}, tolerance_for(dtype)));
    EXPECT_TRUE(matches_cpu("igammac", {a, x}, tolerance_for(dtype)));
  }
}

TEST(VulkanSpecial, ZetaAndPolygammaMatch) {
  for (const ScalarType dtype : real_dtypes()) {
    const Tensor q = random_tensor({200}, dtype, 0.1, 30);
    const Tolerance tolerance = tolerance_for(dtype);
    EXPECT_TRUE(matches_cpu("special_zeta", {random_tensor({200}, dtype, 0.5, 20), q}, tolerance));
    for (const int order : {1, 2, 5}) EXPECT_TRUE(matches_cpu("polygamma", {order, q}, tolerance));
    EXPECT_TRUE(matches_cpu("polygamma", {1, -q}, tolerance));
  }
}

TEST(VulkanSpecial, PolynomialsMatch) {
  for (const ScalarType dtype : real_dtypes()) {
    const Tensor x = random_tensor({20, 1}, dtype, -0.9, 0.9);
    const Tensor degrees = tensor_with({-1, 0, 1, 2.5, 9, 33, NAN}, dtype);
    for (const char* name : {"special_chebyshev_polynomial_t", "special_chebyshev_polynomial_v",
                             "special_laguerre_polynomial_l", "special_legendre_polynomial_p"}) {
      EXPECT_TRUE(matches_cpu(name, {x, degrees}, tolerance_for(dtype))) << name;
    }
  }
}

TEST(VulkanSpecial, ADegreeThatWouldTakeTooLongIsRefused) {
  EXPECT_TRUE(fails_like_cpu("special_legendre_polynomial_p",
                             {tensor_with({0.5}), tensor_with({1e9})}, "degree may be at most"));
}

}  // namespace
}  // namespace rush::testing
