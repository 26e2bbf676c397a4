#include <rushlight/ops/empty.h>

#include "gpu/copies_match.h"
#include "support/errors.h"

namespace rush::testing {
namespace {

TEST(GpuTransfers, AnyLayoutGoesToADevice) { expect_copies_match(kGpu, kCPU); }

TEST(GpuTransfers, AnyLayoutComesBack) { expect_copies_match(kCPU, kGpu); }

TEST(GpuTransfers, EveryKindOfElementSurvivesTheTrip) {
  for (const ScalarType dtype : {kBool, kBFloat16, kUInt64, kFloat8_e5m2, kComplexDouble}) {
    const Tensor values = random_tensor({4}, kFloat, 0, 9).to(dtype);
    EXPECT_TRUE(values.to(kGpu).cpu().view(kByte).equal(values.view(kByte)));
    EXPECT_EQ(values[1].to(kGpu).item<double>(), values[1].item<double>());
  }
  EXPECT_EQ(empty({0, 3}).to(kGpu).cpu().sizes(), IntArrayRef({0, 3}));
  EXPECT_TRUE(fails_with({"meta"}, [] { empty({2}, kGpu).copy_(empty({2}, kMeta)); }));
}

TEST(GpuTransfers, GrowingATensorKeepsItsElements) {
  const Tensor values = random_tensor({7});
  EXPECT_TRUE(is_close(values.to(kGpu).resize_({500}).narrow(0, 0, 7), values, kExactly));
}

}  // namespace
}  // namespace rush::testing
