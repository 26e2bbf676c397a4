// Tensors that no binding holds. They are reached by address, or without addresses in pieces.

#include <rushlight/rushlight.h>

#include "backends/vulkan/runtime/gpu.h"
#include "gpu/matches_cpu.h"

namespace rush::testing {
namespace {

constexpr int64_t kWidth = 1024;

class VulkanLargeTensor : public ::testing::Test {
 protected:
  void SetUp() override {
    const uint64_t bytes = vulkan_backend::Gpu::current().adapter().limits.binding_bytes;
    if (bytes > 1 << 28) GTEST_SKIP() << "This device binds more than the test should take.";
    rows_ = static_cast<int64_t>(bytes / (kWidth * sizeof(float))) + 2;
    whole_ = empty({rows_, kWidth}, kVulkan);
  }

  // A few rows that are far apart, so that little work spans all of its memory.
  Tensor spread_out(const Tensor& values) const {
    const int64_t step = (rows_ - 1) / (values.size(0) - 1) * kWidth;
    return whole_.as_strided(values.sizes(), {step, 1}).copy_(values);
  }

  static Tensor whole_numbers(IntArrayRef sizes) {
    return random_tensor(sizes, kLong, -9, 9).to(kFloat);
  }

  int64_t rows_ = 0;
  Tensor whole_;
};

TEST_F(VulkanLargeTensor, TakesPointwiseStepsAndSoftmax) {
  const Tensor values = whole_numbers({5, 9});
  const Tensor large = spread_out(values);
  EXPECT_TRUE(is_close(large * 2, values * 2, kExactly));
  EXPECT_TRUE(is_close(large.softmax(1), values.softmax(1)));
  EXPECT_TRUE(is_close(large.select(1, 0).neg_(), -values.select(1, 0), kExactly));
}

TEST_F(VulkanLargeTensor, IsReduced) {
  const Tensor values = whole_numbers({9, 6});
  const Tensor large = spread_out(values);
  EXPECT_TRUE(is_close(large.mean(), values.mean()));
  EXPECT_TRUE(is_close(large.sum(1), values.sum(1), kExactly));
  EXPECT_TRUE(is_close(large.var(0), values.var(0)));
  EXPECT_TRUE(is_close(large.argmax(0), values.argmax(0)));
}

TEST_F(VulkanLargeTensor, IsEitherFactorOfAProduct) {
  const Tensor values = whole_numbers({9, 9});
  const Tensor other = whole_numbers({9, 9});
  const Tensor bias = whole_numbers({9});
  const auto products = [&](const Tensor& a) {
    const Tensor b = other.to(a.device());
    const Tensor c = bias.to(a.device());
    return stack({addmm(c, a, b), addmm(c, a.t(), b), addmm(c, b, a), linear(b, a, c)});
  };
  EXPECT_TRUE(is_close(products(spread_out(values)), products(values), kExactly));
}

TEST_F(VulkanLargeTensor, IsReadAndWrittenAtIndices) {
  const Tensor values = whole_numbers({3, kWidth});
  const Tensor indices = tensor(std::vector<int64_t>{rows_ - 1, 0, rows_ / 2}).to(kVulkan);
  whole_.index_put_({indices}, values.to(kVulkan));
  whole_.index_add_(0, indices, values.to(kVulkan));
  EXPECT_TRUE(is_close(embedding(whole_, indices), 2 * values, kExactly));
}

}  // namespace
}  // namespace rush::testing
