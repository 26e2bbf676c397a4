// Complex numbers, with no leave to use the CPU. tests/gpu has more, which CUDA shares.

#include <rushlight/rushlight.h>

#include "gpu/matches_cpu.h"
#include "ops/spectral/normalization.h"

namespace rush::testing {
namespace {

Tensor complex_numbers(IntArrayRef sizes) {
  return complex(random_tensor(sizes, kFloat, -1, 1), random_tensor(sizes, kFloat, -1, 1));
}

TEST(VulkanComplex, AResultInPlaceReadsBothOldParts) {
  const Tensor z = complex_numbers({3, 5});
  EXPECT_TRUE(matches_cpu("mul_.Tensor", {z, complex_numbers({5})}));
  EXPECT_TRUE(matches_cpu("div_.Tensor", {strided(z), complex_numbers({3, 1})}));
  EXPECT_TRUE(matches_cpu("exp_", {z}));
}

TEST(VulkanComplex, ADivisorMayBeHugeTinyOrZero) {
  const Tensor parts = tensor({3e30F, -4e30F, 1e-30F, 2e-30F, 0.0F, 0.0F, 0.0F, 2.0F, -2.0F, 0.0F});
  EXPECT_TRUE(matches_cpu("div.Tensor", {complex_numbers({5}), view_as_complex(parts.view({5, 2}))},
                          Tolerance{1e-5, 0}));
}

TEST(VulkanComplex, IndicesMoveAndAddBothParts) {
  const Tensor z = complex_numbers({4, 3});
  const Tensor index = tensor({3, 0, 3});
  EXPECT_TRUE(matches_cpu("index_select", {z, 0, index}));
  EXPECT_TRUE(matches_cpu("index_add", {z, 0, index, complex_numbers({3, 3})}));
  EXPECT_TRUE(matches_cpu("tril", {z}));
}

// The lengths take one pass, several, a prime's, and Bluestein's method.
TEST(VulkanFft, EveryKindOfLengthMatchesTheCpu) {
  constexpr int64_t kScaling = kByRootOfPoints;
  constexpr Tolerance kOfASum{1e-5, 1e-5};
  for (const int64_t points : {1, 2, 7, 400, 1024, 3 * 127, 131, 2 * 1009}) {
    SCOPED_TRACE(points);
    const Tensor z = complex_numbers({2, points});
    EXPECT_TRUE(matches_cpu("_fft_c2c", {z, ints({1}), kScaling, true}, kOfASum));
    EXPECT_TRUE(matches_cpu("_fft_c2c", {z, ints({1}), kScaling, false}, kOfASum));
    EXPECT_TRUE(matches_cpu("_fft_r2c", {real(z), ints({1}), kScaling, true}, kOfASum));
    EXPECT_TRUE(matches_cpu("_fft_c2r", {z, ints({1}), kScaling, points}, kOfASum));
  }
}

TEST(VulkanFft, TheFirstAndMiddleFrequenciesOfARealSignalAreExactlyReal) {
  for (const int64_t points : {6, 40, 2 * 131}) {
    const Tensor spectrum = fft_rfft(random_tensor({9, points}).to(kVulkan));
    const Tensor ends = imag(spectrum).slice(1, 0, points, points / 2).cpu();
    EXPECT_FALSE((ends.signbit() | (ends != 0)).any().item<bool>()) << points;
  }
}

}  // namespace
}  // namespace rush::testing
