#include <gtest/gtest.h>

#include <set>

#include <rushlight/context.h>
#include <rushlight/error.h>

#include "core/math_modes.h"

namespace rush {
namespace {

using enum CuBLASReductionOption;

TEST(Context, StartsAtFullPrecision) {
  const Context& context = globalContext();
  EXPECT_FALSE(context.allowTF32CuBLAS() || context.allowTF32CuDNN());
  EXPECT_FALSE(context.benchmarkCuDNN() || context.deterministicCuDNN());
  EXPECT_EQ(context.allowFP16ReductionCuBLAS(), DisallowReducedPrecisionAllowSplitK);
  EXPECT_EQ(context.allowBF16ReductionCuBLAS(), DisallowReducedPrecisionAllowSplitK);
}

TEST(Context, GivesEachHalfTypeThreeStates) {
  Context& context = globalContext();
  context.setAllowFP16ReductionCuBLAS(true);
  context.setAllowBF16ReductionCuBLAS(false, false);
  EXPECT_THROW(context.setAllowFP16ReductionCuBLAS(true, false), Error);
  EXPECT_THROW(context.setAllowBF16ReductionCuBLAS(true, false), Error);
  EXPECT_EQ(context.allowFP16ReductionCuBLAS(), AllowReducedPrecisionWithSplitK);
  EXPECT_EQ(context.allowBF16ReductionCuBLAS(), DisallowReducedPrecisionDisallowSplitK);
  context.setAllowFP16ReductionCuBLAS(false);
  context.setAllowBF16ReductionCuBLAS(false);
}

TEST(Context, HasOneSwitchForTf32AndMatmulPrecision) {
  Context& context = globalContext();
  context.setFloat32MatmulPrecision("medium");
  EXPECT_TRUE(context.allowTF32CuBLAS());
  EXPECT_THROW(context.setFloat32MatmulPrecision("low"), ValueError);
  context.setAllowTF32CuBLAS(false);
  EXPECT_EQ(context.float32MatmulPrecision(), Float32MatmulPrecision::HIGHEST);
}

TEST(Context, ChangesTheKeyWithEverySwitch) {
  void (*const switches[])(bool) = {
      [](bool on) { globalContext().setAllowTF32CuBLAS(on); },
      [](bool on) { globalContext().setAllowTF32CuDNN(on); },
      [](bool on) { globalContext().setBenchmarkCuDNN(on); },
      [](bool on) { globalContext().setDeterministicCuDNN(on); },
      [](bool on) { globalContext().setAllowFP16ReductionCuBLAS(on); },
      [](bool on) { globalContext().setAllowBF16ReductionCuBLAS(on); },
      [](bool on) { globalContext().setAllowFP16ReductionCuBLAS(false, !on); },
      [](bool on) { globalContext().setAllowBF16ReductionCuBLAS(false, !on); }};
  const uint64_t usual = math_modes_key();
  std::set<uint64_t> keys{usual};
  for (const auto turn : switches) {
    turn(true);
    EXPECT_TRUE(keys.insert(math_modes_key()).second);
    turn(false);
    EXPECT_EQ(math_modes_key(), usual);
  }
}

}  // namespace
}  // namespace rush
