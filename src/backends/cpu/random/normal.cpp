// Many normal numbers are made as PyTorch makes them: fractions are drawn, and the Box-Muller
// transform pairs the two halves of each block of them. Only the drawing is sequential.

#include "kernels/normal.h"

#include <cstring>

#include "backends/cpu/random/draws.h"
#include "backends/cpu/staged.h"
#include "core/visit_dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/random/normal.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/pointwise/elementary-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kBlock = 16;
constexpr int64_t kPairs = kBlock / 2;

// The halves of several blocks are collected, so that they fill vectors of any width.
void box_muller(float* blocks, int64_t count, float mean, float deviation) {
  constexpr int64_t kGroup = 32;
  HWY_ALIGN float halves[2][kGroup * kPairs] = {};
  for (; count > 0; count -= kGroup, blocks += kGroup * kBlock) {
    const int64_t taken = std::min(count, kGroup);
    for (int64_t i = 0; i < 2 * taken; ++i) {
      std::memcpy(&halves[i % 2][i / 2 * kPairs], blocks + i * kPairs, kPairs * sizeof(float));
    }
    for (int64_t i = 0; i < taken * kPairs; i += hn::Lanes(kLanes)) {
      const Floats logarithm = fast_log(kLanes, hn::Sub(splat(1), hn::Load(kLanes, halves[0] + i)));
      const Floats radius = hn::Sqrt(hn::Mul(logarithm, splat(-2)));
      const Floats angle =
          hn::Mul(hn::Load(kLanes, halves[1] + i), splat(2 * std::numbers::pi_v<float>));
      const Floats waves[] = {reduced_sine<true>(angle), reduced_sine<false>(angle)};
      for (int half = 0; half < 2; ++half) {
        const Floats value =
            hn::MulAdd(hn::Mul(radius, waves[half]), splat(deviation), splat(mean));
        hn::Store(value, kLanes, halves[half] + i);
      }
    }
    for (int64_t i = 0; i < 2 * taken; ++i) {
      std::memcpy(blocks + i * kPairs, &halves[i % 2][i / 2 * kPairs], kPairs * sizeof(float));
    }
  }
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {
namespace {

using HWY_NAMESPACE::kBlock;
using HWY_NAMESPACE::kPairs;

void transform_blocks(float* blocks, int64_t count, double mean, double deviation) {
  static const auto transform = RUSH_FOR_THIS_CPU(box_muller);
  transform(blocks, count, static_cast<float>(mean), static_cast<float>(deviation));
}

void transform_blocks(double* blocks, int64_t count, double mean, double deviation) {
  for (double* block = blocks; block < blocks + count * kBlock; block += kBlock) {
    for (int64_t i = 0; i < kPairs; ++i) {
      const double radius = std::sqrt(-2 * std::log(1 - block[i]));
      const double angle = 2 * std::numbers::pi * block[i + kPairs];
      block[i] = radius * std::cos(angle) * deviation + mean;
      block[i + kPairs] = radius * std::sin(angle) * deviation + mean;
    }
  }
}

template <class Real>
void fill_in_blocks(const TensorBase& self, double mean, double deviation, Draws& draws) {
  const StagedOutput out(self, dtype_of<Real>());
  Real* values = out.data<Real>();
  const int64_t count = self.numel(), rest = count % kBlock;
  // PyTorch draws for the rest in vain, apart from the half types.
  draws.fractions(values, isReducedFloatingType(self.dtype()) ? count - rest : count);
  parallel_for(0, count / kBlock, grain_for(kBlock), [&](int64_t begin, int64_t end) {
    transform_blocks(values + begin * kBlock, end - begin, mean, deviation);
  });
  if (rest > 0) {
    // The last block overlaps the one before.
    draws.fractions(values + count - kBlock, kBlock);
    transform_blocks(values + count - kBlock, 1, mean, deviation);
  }
  out.commit();
}

void normal(const TensorBase& self, double mean, double deviation,
            std::optional<Generator> generator) {
  Draws draws(generator);
  if (self.numel() < kBlock || !self.is_contiguous()) {
    generate(self, [&] { return draws.normal() * deviation + mean; });
  } else if (self.dtype() == kDouble) {
    fill_in_blocks<double>(self, mean, deviation, draws);
  } else {
    fill_in_blocks<float>(self, mean, deviation, draws);
  }
}

}  // namespace

void register_normal_kernels() { kernels::normal_.set(kCPU, normal); }

}  // namespace rush::cpu
#endif
