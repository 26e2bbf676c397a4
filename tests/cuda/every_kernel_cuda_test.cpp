#include <cmath>
#include <set>
#include <string>

#include "gpu/matches_cpu.h"
#include "gpu/missing_kernels.h"

namespace rush::testing {
namespace {

// Graph passes use these only where the device has them.
const std::set<std::string> kOnlyOnCpu = {"rush::_narrow_embedding", "rush::_pack_narrow_weight",
                                          "rush::_pack_stacked_weights"};

TEST(CudaKernels, EveryOperatorThatNeedsAKernelHasOne) {
  std::set<std::string> missing = operators_without_a_kernel();
  for (const std::string& name : kOnlyOnCpu) {
    EXPECT_EQ(missing.erase(name), 1) << name << " has a CUDA kernel: take it off the list";
  }
  for (const std::string& name : missing) ADD_FAILURE() << name << " has no CUDA kernel";
}

// The comparison itself, on which all other tests rest.

bool is_cuda(const Stack& arguments) { return arguments[0].to_tensor().is_cuda(); }

TEST(MatchesCpu, KeepsLayoutsAndSharedMemory) {
  const Tensor matrix = random_tensor({3, 5});
  EXPECT_EQ(on_gpu(strided(matrix)).strides(), IntArrayRef({11, 2}));
  EXPECT_EQ(on_gpu(column_major(matrix)).strides(), IntArrayRef({1, 3}));
  EXPECT_EQ(on_gpu(misaligned(matrix)).storage_offset(), 1);
  EXPECT_TRUE(is_close(on_gpu(strided(matrix)), matrix, kExactly));
  const auto shares_memory = [](const Stack& arguments) {
    EXPECT_TRUE(arguments[0].to_tensor().is_alias_of(arguments[1].to_tensor()));
    return arguments;
  };
  EXPECT_TRUE(matches_cpu(shares_memory, {matrix, matrix.t()}));
}

TEST(MatchesCpu, FindsWrongResultsStrayWritesAndErrors) {
  const Tensor values = tensor_with({1, 2, 3});
  const auto gives_on_cuda = [&](const Tensor& result) {
    return matches_cpu([&](const Stack& given) { return is_cuda(given) ? Stack{result} : given; },
                       {values});
  };
  EXPECT_TRUE(gives_on_cuda(on_gpu(tensor_with({1, 2, 3.000001}))));
  EXPECT_FALSE(gives_on_cuda(tensor_with({1, 2, 3.0001})));
  EXPECT_FALSE(gives_on_cuda(tensor_with({1, 2, NAN})));
  EXPECT_FALSE(gives_on_cuda(values.to(kDouble)));
  EXPECT_FALSE(gives_on_cuda(values.unsqueeze(0)));

  const auto writes_into_a_gap = [&](const Stack& given) {
    const Tensor gap = Tensor(given[0].to_tensor()).as_strided({1}, {1}, 1);
    if (is_cuda(given)) gap.copy_(tensor_with({0}));
    return given;
  };
  EXPECT_FALSE(matches_cpu(writes_into_a_gap, {strided(values)}));
  EXPECT_FALSE(matches_cpu("view", {values, ints({2})}));
  EXPECT_TRUE(fails_like_cpu("view", {values, ints({2})}, "view"));
  EXPECT_FALSE(fails_like_cpu("view", {values, ints({3})}, "view"));
}

TEST(MatchesCpu, ComparesIntegersAndInfinitiesExactly) {
  const Tolerance loose{.relative = 1, .absolute = 1};
  EXPECT_FALSE(is_close(tensor_with({5}, kLong), tensor_with({6}, kLong), loose));
  EXPECT_FALSE(is_close(tensor_with({1e30}), tensor_with({INFINITY}), loose));
  EXPECT_TRUE(is_close(tensor_with({NAN, INFINITY}), tensor_with({NAN, INFINITY}), kExactly));
}

}  // namespace
}  // namespace rush::testing
