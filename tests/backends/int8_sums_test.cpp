// Every form of the int8 micro-kernel gives the exact sums. Those whose instructions this CPU may
// lack also run over models of them.

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstring>
#include <vector>

#include "backends/amx_model.h"
#include "backends/cpu/extensions.h"
#include "backends/cpu/int8/amx_sums.h"
#include "backends/cpu/scratch.h"
#include "backends/product_support.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/int8_sums_test.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/int8/vector_sums-inl.h"
#include "backends/cpu/target.h"

#if HWY_ARCH_X86
HWY_BEFORE_NAMESPACE();
namespace rush::cpu::int8::HWY_NAMESPACE {

// VPDPBUSD after Intel's manual: each word gains four products of unsigned by signed bytes.
struct VpdpbusdModel {
  static HWY_NOINLINE void add(Words& sum, Words left, Words weights) {
    int32_t words[kWordLanes];
    uint8_t unsigned_bytes[4 * kWordLanes];
    int8_t signed_bytes[4 * kWordLanes];
    std::memcpy(unsigned_bytes, &left, sizeof left);
    std::memcpy(signed_bytes, &weights, sizeof weights);
    hn::StoreU(sum, WordTag(), words);
    for (int i = 0; i < 4 * kWordLanes; ++i) words[i / 4] += unsigned_bytes[i] * signed_bytes[i];
    sum = hn::LoadU(WordTag(), words);
  }
};

SumKernel modelled_vnni() { return vector_sum_kernel<Vnni<VpdpbusdModel>>(); }

}  // namespace rush::cpu::int8::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace rush::cpu::int8 {
namespace {

using testing::draw;

constexpr int32_t kGuardSum = 0x5A5A5A5A;

// From -1 to 1. The extremes are what would saturate.
std::vector<float> draw_values(int64_t count) {
  std::vector<float> values = testing::noise<float>(count, draw(0, 1 << 30));
  const int64_t kind = draw(0, 3);
  for (float& x : values) x = kind == 0 ? 1 : kind == 1 ? -1 : kind == 2 ? std::copysign(1, x) : x;
  return values;
}

std::vector<uint8_t> draw_unsigned(int64_t count) {
  std::vector<uint8_t> levels;
  for (const float x : draw_values(count)) levels.push_back(static_cast<uint8_t>(127.5 * (x + 1)));
  levels.shrink_to_fit();
  return levels;
}

void expect_exact_sums(const SumKernel& kernel, Headroom headroom = Headroom::None) {
  EXPECT_TRUE(rc::check([&] {
    const int64_t depth = kAmxDepth * draw(1, 3);
    const Scratch<uint8_t> bytes(PackedWeight(nullptr, kPanelColumns, depth).panel_bytes);
    const Panels<uint8_t> panel(bytes.data(), kPanelColumns, depth);
    if (headroom != Headroom::None) {
      pack_floats(draw_values(kPanelColumns * depth).data(), {}, {headroom}, panel);
    } else {
      pack_levels(draw_unsigned(kPanelColumns * depth).data(), false, {}, panel);
    }
    const int64_t stride = depth + draw(0, 5);
    const std::vector<uint8_t> left = draw_unsigned(kernel.rows * stride);
    const Scratch<int32_t> sums((kernel.rows + 1) * kPanelColumns);
    std::fill(sums.begin(), sums.end(), kGuardSum);

    const SumTile tile{left.data(), stride,         draw(1, kernel.rows),
                       depth,       panel.quads(0), sums.data()};
    if (kernel.enter != nullptr) kernel.enter();
    kernel.run(tile);
    if (kernel.leave != nullptr) kernel.leave();

    std::vector<int32_t> expected(tile.rows * kPanelColumns);
    for (size_t i = 0; i < expected.size(); ++i) {
      const int8_t* const column = panel.column(static_cast<int64_t>(i % kPanelColumns));
      for (int64_t k = 0; k < depth; ++k) {
        expected[i] += left[i / kPanelColumns * stride + k] * column[PackedWeight::level_offset(k)];
      }
    }
    RC_ASSERT(std::equal(expected.begin(), expected.end(), sums.begin()));
    RC_ASSERT(std::count(sums.end() - kPanelColumns, sums.end(), kGuardSum) == kPanelColumns);
  }));
}

TEST(Int8Sums, Portable) { expect_exact_sums(portable_sum_kernel()); }

TEST(Int8Sums, Widening) {
  if (!sum_kernels().headroom_pays()) GTEST_SKIP() << "this CPU does not use it";
  expect_exact_sums(sum_kernels().general);
}

TEST(Int8Sums, WithHeadroom) {
  if (!sum_kernels().headroom_pays()) GTEST_SKIP() << "this CPU does not use it";
  expect_exact_sums(sum_kernels().quad_headroom, Headroom::Quad);
  expect_exact_sums(sum_kernels().stretch_headroom, Headroom::Stretch);
}

#if HWY_ARCH_X86
TEST(Int8Sums, ModelOfVnni) { expect_exact_sums(RUSH_FOR_THIS_CPU(modelled_vnni)()); }
#endif

TEST(Int8Sums, RealVnni) {
  if (!has(capability() == Capability::Avx512 ? Extension::Avx512Vnni : Extension::AvxVnni)) {
    GTEST_SKIP() << "this CPU, or the ceiling, has no VNNI";
  }
  expect_exact_sums(sum_kernels().general);
}

TEST(Int8Sums, ModelOfAmx) { expect_exact_sums(amx_sum_kernel<AmxModel>()); }

TEST(Int8Sums, RealAmx) {
  if (!has(Extension::AmxInt8)) GTEST_SKIP() << "this CPU, or the ceiling, has no AMX";
  expect_exact_sums(sum_kernels().amx);
}

TEST(AmxModel, FaultsWhereTheCpuWould) {
  EXPECT_THROW(AmxModel::zero<0>(), std::logic_error);
  AmxConfig config = AmxConfig::full();
  config.set(1, kAmxTileRows + 1);
  EXPECT_THROW(AmxModel::configure(config), std::logic_error);
  config.set(1, kAmxTileRows, kAmxRowBytes / 2);
  const AmxScope<AmxModel> scope(config);
  EXPECT_THROW((AmxModel::dot_u8_s8<0, 1, 2>()), std::logic_error);
  EXPECT_NO_THROW((AmxModel::dot_u8_s8<0, 2, 3>()));
}

}  // namespace
}  // namespace rush::cpu::int8
#endif
