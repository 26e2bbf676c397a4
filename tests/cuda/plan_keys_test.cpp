// The keys of the plans of cuBLASLt and cuDNN, and their cache.

#include <set>

#include <rushlight/error.h>

#include "backends/cuda/convolution/convolution_key.h"
#include "backends/cuda/products/product_key.h"
#include "gpu/restored_switches.h"

namespace rush::testing {
namespace {

using namespace cuda_backend;

void* address(uintptr_t number) { return reinterpret_cast<void*>(number); }

TEST(PlanKey, OfAProductChangesWithAllThatPicksAnAlgorithm) {
  const Product usual{
      kHalf, {2, 8, 8, 8}, {address(256), 8, 1, 64}, {address(512), 8, 1, 64}, address(768), 8};
  std::set<ProductKey> keys;
  const auto is_new = [&](auto change, MathModes modes = {}, int device = 0) {
    Product product = usual;
    change(product);
    return keys.insert(key_of(product, modes, device)).second;
  };
  const auto same = [](Product&) {};
  const auto in_float32 = [](Product& x) { x.dtype = kFloat; };
  const auto in_bfloat16 = [](Product& x) { x.dtype = kBFloat16; };
  EXPECT_TRUE(is_new(same) && is_new(in_float32) && is_new(in_bfloat16));
  EXPECT_TRUE(is_new(same, {}, 1));
  for (const auto sums : {CuBLASReductionOption::AllowReducedPrecisionWithSplitK,
                          CuBLASReductionOption::DisallowReducedPrecisionDisallowSplitK}) {
    EXPECT_TRUE(is_new(same, {.float16_sums = sums}));
    EXPECT_TRUE(is_new(in_bfloat16, {.bfloat16_sums = sums}));
    EXPECT_FALSE(is_new(same, {.bfloat16_sums = sums}));
  }
  EXPECT_TRUE(is_new(in_float32, {.float32_products = Float32MatmulPrecision::HIGH}));
  EXPECT_TRUE(is_new([](Product& x) { x.shape.depth = 4; }));
  EXPECT_TRUE(is_new([](Product& x) { x.left = {address(256), 1, 8, 64}; }));
  EXPECT_TRUE(is_new([](Product& x) { x.left.data = address(258); }));
  EXPECT_TRUE(is_new([](Product& x) { x.right.data = address(520); }));
  EXPECT_TRUE(is_new([](Product& x) { x.right.batch_stride = 0; }));
  EXPECT_TRUE(is_new([](Product& x) { x.out = address(772); }));
  EXPECT_TRUE(is_new([](Product& x) { x.out_stride = 16; }));
  EXPECT_TRUE(is_new([](Product& x) { x.bias = address(1024); }));
  EXPECT_TRUE(is_new([](Product& x) { x.activator.kind = Activation::Relu; }));
  EXPECT_TRUE(is_new([](Product& x) {
    x.beta = 1;
    x.addend = {address(1026), 8, 1, 64};
  }));
  EXPECT_FALSE(is_new([](Product& x) { x.left.data = address(4096 + 16); }));
}

TEST(PlanKey, CountsTheBatchStrideInTheAlignmentAndRefusesLongPitches) {
  EXPECT_EQ(storage_of({address(256), 3, 1, 9}, kFloat, 2, 3, 3)->alignment, 4);
  EXPECT_EQ(storage_of({address(256), 3, 1, 9}, kFloat, 1, 3, 3)->alignment, 16);
  EXPECT_FALSE(storage_of({address(256), int64_t{1} << 31, 1}, kFloat, 1, 3, 3));
}

const cuda_backend::Convolution kUsualConvolution{
    Role::Y,      kFloat,      {2, 4, 8, 8, 1, {{}, {6, 4, 3}, {6, 4, 3}}}, false, address(256),
    address(512), address(768)};

TEST(PlanKey, OfAConvolutionChangesWithAllThatPicksAnEngine) {
  using Problem = cuda_backend::Convolution;
  std::set<ConvolutionKey> keys;
  const auto is_new = [&](auto change, MathModes modes = {}, int device = 0) {
    Problem problem = kUsualConvolution;
    change(problem);
    return keys.insert(key_of(problem, modes, device)).second;
  };
  const auto same = [](Problem&) {};
  const auto in_float16 = [](Problem& x) { x.dtype = kHalf; };
  EXPECT_TRUE(is_new(same) && is_new(in_float16));
  EXPECT_TRUE(is_new(same, {}, 1));
  EXPECT_TRUE(is_new(same, {.tf32_convolutions = true}));
  EXPECT_TRUE(is_new(same, {.benchmarks_convolutions = true}));
  EXPECT_TRUE(is_new(same, {.deterministic_convolutions = true}));
  EXPECT_TRUE(
      is_new(in_float16, {.float16_sums = CuBLASReductionOption::AllowReducedPrecisionWithSplitK}));
  EXPECT_TRUE(is_new([](Problem& x) { x.channels_last = true; }));
  EXPECT_TRUE(is_new([](Problem& x) { x.result = Role::X; }));
  EXPECT_TRUE(is_new([](Problem& x) { x.x = address(260); }));
  EXPECT_TRUE(is_new([](Problem& x) { x.w = address(520); }));
  EXPECT_TRUE(is_new([](Problem& x) { x.y = address(784); }));
  EXPECT_TRUE(is_new([](Problem& x) { x.shape.groups = 2; }));
  EXPECT_TRUE(is_new([](Problem& x) { x.shape.axes[2] = {6, 4, 3, 1, 1, 2}; }));
  EXPECT_FALSE(is_new([](Problem& x) { x.x = address(4096 + 32); }));
}

TEST(PlanKey, KeepsEachCallOfCudnnWithin32Bits) {
  cuda_backend::Convolution problem = kUsualConvolution;
  EXPECT_EQ(images_per_call(problem), 4);
  problem.shape.batch = 1000;
  problem.shape.axes[1] = problem.shape.axes[2] = {1026, 1024, 3};
  problem.shape.outputs = 16;
  EXPECT_EQ(images_per_call(problem), 127);
  problem.result = Role::W;
  EXPECT_EQ(images_per_call(problem), 1000);
}

TEST(PlanCache, DropsThePlanThatWasUsedLongestAgoUnlessItIsCaptured) {
  PlanCache<int, int> cache(3);
  int made = 0;
  const auto use = [&](int key, bool is_captured = false) {
    return cache.get(key, is_captured, [&] { return ++made; });
  };
  use(0, /*is_captured=*/true);
  use(0);
  use(1);
  use(2);
  EXPECT_EQ(use(1), 2);
  use(3);
  EXPECT_TRUE(cache.contains(0) && cache.contains(1) && cache.contains(3));
  EXPECT_FALSE(cache.contains(2));
}

}  // namespace
}  // namespace rush::testing
