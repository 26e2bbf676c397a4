#include <vector>

#include "gpu/matches_cpu.h"

namespace rush::testing {
namespace {

Tensor channels_last(const Tensor& images) { return images.contiguous(MemoryFormat::ChannelsLast); }

IValue all_of(const std::vector<TensorBase>& list) { return tensors(list); }

TEST(GpuArrangement, JoinsAlongEachDimension) {
  for (const ScalarType dtype : {kBool, kHalf, kFloat, kDouble}) {
    for (const int64_t dim : {0, 1, 2, 3}) {
      DimVector sizes{2, 8, 3, 4};
      const Tensor first = random_tensor(sizes, dtype);
      sizes[dim] = 5;
      const Tensor second = random_tensor(sizes, dtype);
      EXPECT_TRUE(matches_cpu("cat", {all_of({first, second, first}), dim}, kExactly));
      EXPECT_TRUE(matches_cpu(
          "cat", {all_of({channels_last(first), channels_last(second)}), dim - 4}, kExactly));
      EXPECT_TRUE(
          matches_cpu("cat", {all_of({misaligned(first), strided(second)}), dim}, kExactly));
    }
  }
}

TEST(GpuArrangement, JoinsManyLargeEmptyAndMixedTensors) {
  std::vector<TensorBase> many;
  for (int64_t i = 0; i < 40; ++i) many.push_back(random_tensor({3, i % 7}));
  EXPECT_TRUE(matches_cpu("cat", {all_of(many), 1}, kExactly));
  EXPECT_TRUE(matches_cpu(
      "cat", {all_of({random_tensor({1025}), random_tensor({3}), random_tensor({2048})})},
      kExactly));
  EXPECT_TRUE(matches_cpu(
      "cat",
      {all_of({random_tensor({2, 3}, kInt), random_tensor({0}), random_tensor({2, 5})}), 1}));
  EXPECT_TRUE(matches_cpu("cat", {all_of({random_tensor({0, 3})})}));
}

TEST(GpuArrangement, Flips) {
  for (const ScalarType dtype : {kChar, kBFloat16, kDouble}) {
    const Tensor images = random_tensor({3, 8, 5, 16}, dtype);
    for (const IValue& dims : {ints({0}), ints({-1}), ints({1, 2}), ints({0, 1, 2, 3})}) {
      for (const Tensor& laid_out : {images, channels_last(images), strided(images)}) {
        EXPECT_TRUE(matches_cpu("flip", {laid_out, dims}, kExactly));
      }
    }
  }
  EXPECT_TRUE(matches_cpu("flip", {random_tensor({}), ints({0})}));
  // More dimensions than one launch's map holds.
  EXPECT_TRUE(matches_cpu("flip", {random_tensor(DimVector(10, 2)), ints({0, 2, 4, 6, 8})}));
}

TEST(GpuArrangement, KeepsTriangles) {
  for (const char* name : {"tril", "triu"}) {
    for (const ScalarType dtype : {kBool, kHalf, kFloat, kLong}) {
      EXPECT_TRUE(matches_cpu(name, {random_tensor({3, 7, 9}, dtype)}, kExactly));
    }
    for (const int64_t diagonal : {INT64_MIN, int64_t{-2}, int64_t{3}, INT64_MAX}) {
      EXPECT_TRUE(matches_cpu(name, {column_major(random_tensor({9, 6})), diagonal}, kExactly));
    }
    EXPECT_TRUE(matches_cpu(name, {random_tensor({4, 5}).to(kComplexDouble)}, kExactly));
    EXPECT_TRUE(matches_cpu(name, {random_tensor({0, 3})}));
  }
}

TEST(GpuArrangement, RepeatsPositions) {
  const char* name = "rush::_repeat_positions";
  for (const ScalarType dtype : {kLong, kInt}) {
    EXPECT_TRUE(matches_cpu(name, {strided(tensor_with({0, 2, 0, 300, 1, 0}, dtype)), 303}));
  }
  EXPECT_TRUE(matches_cpu(name, {random_tensor({0}, kLong), 0}));
  EXPECT_TRUE(fails_like_cpu(name, {tensor_with({2, -1}, kLong), 2}, "must not be negative"));
  EXPECT_TRUE(fails_like_cpu(name, {tensor_with({2, 2}, kLong), 3}, "the repeats make more"));
  EXPECT_TRUE(fails_like_cpu(name, {tensor_with({9e18, 9e18}, kLong), 3}, "the repeats make more"));
  EXPECT_TRUE(fails_like_cpu(name, {tensor_with({2, 2}, kLong), 5}, "the repeats make 4"));
  EXPECT_TRUE(fails_like_cpu(name, {random_tensor({0}, kLong), 2}, "the repeats make 0"));
}

TEST(GpuArrangement, ListsCombinationsInOrder) {
  for (const bool with_replacement : {false, true}) {
    for (const int64_t count : {0, 1, 6}) {
      for (const int64_t r : {1, 2, 3, 6}) {
        EXPECT_TRUE(matches_cpu("rush::_combination_positions",
                                {random_tensor({count}), r, with_replacement}));
      }
    }
  }
  EXPECT_TRUE(matches_cpu("rush::_combination_positions", {random_tensor({70}), 69, false}));
}

TEST(GpuPadding, PadsAndCropsWithAConstant) {
  for (const ScalarType dtype : {kBool, kByte, kHalf, kFloat, kLong, kComplexDouble}) {
    const Tensor images = random_tensor({2, 8, 5, 8}, kFloat, 0, 4).to(dtype);
    for (const IValue& pad :
         {ints({8, 8}), ints({1, 2, 0, 3}), ints({-1, 2, 1, -2, 8, 0, 0, 1}), ints({-8, 3})}) {
      for (const Tensor& laid_out : {images, channels_last(images)}) {
        EXPECT_TRUE(matches_cpu("constant_pad_nd", {laid_out, pad, 3}, kExactly));
      }
    }
  }
  EXPECT_TRUE(matches_cpu("constant_pad_nd", {random_tensor({3, 0}), ints({1, 1}), -1.5}));
}

TEST(GpuPadding, ExtendsWithOwnElements) {
  const Tensor images = random_tensor({2, 8, 5, 6}, kHalf);
  for (const char* mode : {"reflect", "replicate", "circular"}) {
    for (const Tensor& laid_out : {images, channels_last(images), strided(images)}) {
      EXPECT_TRUE(matches_cpu("rush::_extend", {laid_out, ints({2, 3, 4, 1}), mode}, kExactly));
    }
    EXPECT_TRUE(matches_cpu("rush::_extend", {random_tensor({3, 9}), ints({-2, 4}), mode}));
    EXPECT_TRUE(matches_cpu("rush::_extend", {images, ints({1, 2, 2, 1, 3, 3}), mode}, kExactly));
  }
}

TEST(GpuArrangement, CutsImagesIntoColumnsAndAddsThemUp) {
  const IValue window = ints({2, 3});
  const IValue one = ints({1, 1});
  EXPECT_TRUE(matches_cpu("im2col", {random_tensor({2, 3, 5, 6}), window, one, one, one}));
  EXPECT_TRUE(
      matches_cpu("col2im", {random_tensor({2, 18, 36}), ints({5, 6}), window, one, one, one}));
}

TEST(GpuQuantization, GoesToLevelsAndBack) {
  const Tensor values = random_tensor({4, 33});
  const Tensor levels = random_tensor({4, 33}, kChar, -128, 128);
  const Tensor scales = random_tensor({4}, kFloat, 0.01, 0.1);
  const Tensor zeros = random_tensor({4}, kLong);
  EXPECT_TRUE(matches_cpu("quantized_decomposed::quantize_per_tensor",
                          {values, 0.025, 3, -128, 127, kChar}));
  EXPECT_TRUE(matches_cpu("quantized_decomposed::dequantize_per_tensor",
                          {levels, 0.025, 3, -128, 127, kChar}));
  EXPECT_TRUE(matches_cpu("quantized_decomposed::quantize_per_channel",
                          {values, scales, zeros, 0, -128, 127, kChar}));
  EXPECT_TRUE(matches_cpu("quantized_decomposed::dequantize_per_channel",
                          {levels, scales, zeros, 0, -128, 127, kChar}));
  EXPECT_TRUE(matches_cpu("fake_quantize_per_tensor_affine", {values, 0.025, 3, -128, 127}));
}

}  // namespace
}  // namespace rush::testing
