// What only Vulkan's kernels must get right. tests/gpu has those that CUDA shares.

#include <cmath>

#include <rushlight/rushlight.h>

#include "backends/vulkan/primitives/term.h"
#include "gpu/matches_cpu.h"
#include "gpu/missing_kernels.h"
#include "support/errors.h"

namespace rush::testing {
namespace {

using vulkan_backend::Term;

// The beginnings of their names. docs/vulkan.md lists them for users.
constexpr std::string_view kOnlyOnCpu[] = {
    "aten::linalg_eig", "aten::_linalg_eigvals", "rush::_int8_",       "rush::_narrow_",
    "rush::_pack_int8", "rush::_pack_narrow",    "rush::_pack_stacked"};

TEST(VulkanKernels, OnlyTheListedOperatorsLackOne) {
  std::set<std::string> missing = operators_without_a_kernel();
  for (const std::string_view start : kOnlyOnCpu) {
    EXPECT_GT(std::erase_if(missing, [&](auto& name) { return name.starts_with(start); }), 0)
        << start;
  }
  for (const std::string& name : missing) ADD_FAILURE() << name << " has no Vulkan kernel";
}

TEST(VulkanFallback, IsRefusedUntilItIsAllowed) {
  const Tensor matrix = random_tensor({3, 3});
  const Tensor there = matrix.to(kVulkan);
  EXPECT_TRUE(fails_with<NotImplementedError>({"no kernel", "allow_cpu_fallback"},
                                              [&] { linalg_eigvals(there); }));
  EXPECT_TRUE(fails_with<NotImplementedError>({"no kernel"}, [&] { there.to(kUInt16); }));
  const Tensor z = there.to(kComplexFloat);
  EXPECT_TRUE(
      fails_with<NotImplementedError>({"no kernel", "complex64"}, [&] { z.logcumsumexp(0); }));
  vulkan::allow_cpu_fallback(true);
  EXPECT_TRUE(z.logcumsumexp(0).is_vulkan());
  EXPECT_TRUE(matches_cpu("linalg_eigvals", {strided(matrix)}));
  EXPECT_TRUE(
      matches_cpu("scatter_.reduce", {strided(matrix.to(kComplexFloat)), 0, zeros({2, 3}, kLong),
                                      matrix.to(kComplexFloat), "multiply"}));
}

uint64_t dispatches_of(const Tensor& target, const Term& term) {
  vulkan::synchronize();
  const uint64_t before = vulkan::counters().dispatches;
  assign(target, term);
  vulkan::synchronize();
  return vulkan::counters().dispatches - before;
}

TEST(VulkanTerms, TakeAsFewDispatchesAsHoldTheirSteps) {
  const Tensor x = random_tensor({3, 5});
  const Tensor result = empty({3, 5}, kVulkan);
  Term term = x.to(kVulkan);
  Tensor expected = x;
  for (int steps = 1; steps <= 17; ++steps) {
    term = term + steps;
    expected = expected + steps;
    if (steps % 8 > 1) continue;
    EXPECT_EQ(dispatches_of(result, term), (steps + 7) / 8);
    EXPECT_TRUE(is_close(result, expected, kExactly));
  }
}

TEST(VulkanTerms, MayReadManyTensorsAndMixArithmetics) {
  const Tensor result = empty({4, 6}, kVulkan);
  const Tensor big = full({4, 1}, (int64_t{1} << 40) + 1);
  Term term = (Term(big.to(kVulkan)) - (int64_t{1} << 40)).to(kFloat);
  Tensor expected = ones({4, 1});
  for (int i = 0; i < 7; ++i) {
    const Tensor row = random_tensor({6});
    term = term * row.to(kVulkan);
    expected = expected * row;
  }
  EXPECT_EQ(dispatches_of(result, term), 3);
  EXPECT_TRUE(is_close(result, expected));
}

// In units of the last place, against float64 on the CPU.
double worst_error(const char* name, const std::vector<Tensor>& arguments) {
  Stack precise;
  Stack moved;
  for (const Tensor& argument : arguments) {
    precise.emplace_back(argument.to(kDouble));
    moved.emplace_back(argument.to(kVulkan));
  }
  const Tensor expected = result_of(name, precise);
  const double unit = arguments[0].dtype() == kDouble ? 0x1p-52 : 0x1p-23;
  return (result_of(name, moved).cpu() / expected - 1).abs().max().item<double>() / unit;
}

TEST(VulkanFunctions, KeepTheirDigitsOverTheWholeRange) {
  for (const ScalarType dtype : {kFloat, kDouble}) {
    if (dtype == kDouble && !vulkan::get_device_properties().has_float64) continue;
    const double range = dtype == kFloat ? 85 : 700;
    const Tensor exponents = random_tensor({500}, dtype, -range, range);
    const Tensor sizes = exponents.exp();
    for (const char* name : {"log", "log1p", "sin", "cos", "atan", "asinh", "tanh"}) {
      EXPECT_LT(worst_error(name, {sizes}), 4) << name << " of " << dtype;
    }
    EXPECT_LT(worst_error("exp", {exponents}), 4) << dtype;
    EXPECT_LT(worst_error("erfc", {random_tensor({500}, dtype, -3, 9)}), 16) << dtype;
    const Tensor bases = random_tensor({500}, dtype, 1.1, 30);
    EXPECT_LT(worst_error("pow.Tensor_Tensor", {bases, exponents / bases.log()}), 16) << dtype;
  }
}

// Lavapipe ends an invocation's loops after 65,535 rounds, and says nothing.
TEST(VulkanLoops, LongOnesAreSharedOut) {
  constexpr int64_t kLength = 300'001;
  const Tensor line = random_tensor({1, kLength}, kLong, -2, 3).to(kFloat);
  EXPECT_TRUE(matches_cpu("sum.dim_IntList", {line, ints({1})}, kExactly));
  EXPECT_TRUE(matches_cpu("cumsum", {line, 1}, kExactly));
  EXPECT_TRUE(matches_cpu("mm", {line, line.t()}, kExactly));
  EXPECT_TRUE(matches_cpu("_log_softmax", {line, 1, false}));
  EXPECT_TRUE(
      matches_cpu("scatter_add", {zeros({1, 2}), 1, zeros({1, 70'000}, kLong), line}, kExactly));
}

TEST(VulkanLoops, OneThatIsTooLongIsRefused) {
  if (!is_simulated()) GTEST_SKIP() << "Only lavapipe has such a limit.";
  const Tensor image = zeros({1, 1, 1}, kVulkan).expand({1, 1, 70'000});
  EXPECT_TRUE(fails_with<NotImplementedError>({"loops"}, [&] { max_pool2d(image, {1, 70'000}); }));
}

// Sizes that are, and are not, whole tiles and quads.
TEST(VulkanTiles, CoverProductsOfAnySizeAndLayout) {
  const auto whole = [](IntArrayRef sizes) {
    return random_tensor(sizes, kLong, -2, 3).to(kFloat);
  };
  for (const auto [rows, depth, columns] :
       {std::array{64, 96, 80}, {67, 93, 77}, {1, 1024, 260}, {300, 400, 3}}) {
    const Tensor left = whole({rows, depth});
    const Tensor right = whole({depth, columns});
    EXPECT_TRUE(matches_cpu("addmm", {whole({columns}), left, right}, kExactly));
    EXPECT_TRUE(matches_cpu("mm", {column_major(left), column_major(right)}, kExactly));
  }
  for (const int64_t channels : {16, 19}) {
    const Tensor image = whole({2, channels, 13, 11});
    EXPECT_TRUE(matches_cpu(
        "conv2d", {image, whole({channels + 8, channels, 3, 3}), {}, ints({1}), ints({1})},
        kExactly));
  }
}

}  // namespace
}  // namespace rush::testing
