#include "backends/cpu/convolution/pixel_passes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/convolution/pixel_passes.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/gemm/activate-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

using D = hn::ScalableTag<float>;
using V = hn::Vec<D>;
constexpr int64_t kLanes = hn::MaxLanes(D());

HWY_INLINE V load_up_to(const float* source, int64_t count) {
  return count >= kLanes ? hn::LoadU(D(), source) : load_partial(D(), source, count);
}

HWY_INLINE void store_up_to(V value, float* target, int64_t count) {
  if (count >= kLanes) return hn::StoreU(value, D(), target);
  store_partial(value, D(), target, count);
}

// An exponential is a long chain of dependent operations, and a core looks only about four such
// chains ahead. So SiLU takes each of its steps on several vectors before the next.
constexpr int kAtOnce = 4;

template <class Step>
HWY_INLINE void for_each_vector(const Step& step) {
#pragma GCC unroll 8
  for (int i = 0; i < kAtOnce; ++i) step(i);
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
// Within 3e-7 max(1, x). AVX-512 splits off a power of two and applies it in one instruction each,
// and refines an estimated reciprocal sooner than it divides.
HWY_INLINE void apply_silu(V (&x)[kAtOnce]) {
  const D d;
  const V one = hn::Set(d, 1.0f);
  V power[kAtOnce], fraction[kAtOnce], value[kAtOnce], inverse[kAtOnce];
  for_each_vector([&](int i) HWY_ATTR { power[i] = hn::Mul(x[i], hn::Set(d, -1.44269504f)); });
  for_each_vector([&](int i) HWY_ATTR {
    fraction[i].raw = _mm512_reduce_ps(power[i].raw, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
    value[i] = hn::Set(d, 0.00186713078f);
  });
  // 2^f for f from 0 to 1.
#pragma GCC unroll 8
  for (const float term : {0.00901702854f, 0.0557999147f, 0.24016445f, 0.693151312f, 1.0f})
    for_each_vector(
        [&](int i) HWY_ATTR { value[i] = hn::MulAdd(value[i], fraction[i], hn::Set(d, term)); });
  for_each_vector([&](int i)
                      HWY_ATTR { value[i].raw = _mm512_scalef_ps(value[i].raw, power[i].raw); });
  for_each_vector([&](int i) HWY_ATTR { value[i] = hn::Add(value[i], one); });
  for_each_vector([&](int i) HWY_ATTR { inverse[i] = hn::ApproximateReciprocal(value[i]); });
  for_each_vector([&](int i) HWY_ATTR { value[i] = hn::NegMulAdd(value[i], inverse[i], one); });
  // An infinite denominator has just given NaN, which the minimum replaces with its second operand.
  for_each_vector([&](int i) HWY_ATTR { value[i] = hn::Min(value[i], one); });
  for_each_vector([&](int i)
                      HWY_ATTR { inverse[i] = hn::MulAdd(inverse[i], value[i], inverse[i]); });
  for_each_vector([&](int i) HWY_ATTR { x[i] = hn::Mul(x[i], inverse[i]); });
}
#else
HWY_INLINE void apply_silu(V (&x)[kAtOnce]) {
  V denominator[kAtOnce];
  for_each_vector([&](int i)
                      HWY_ATTR { denominator[i] = math_detail::one_plus_exp_of_minus(D(), x[i]); });
  for_each_vector([&](int i) HWY_ATTR { x[i] = hn::Div(x[i], denominator[i]); });
}
#endif

// For whole vectors of channels. The last pixels are repeated to fill their turn.
template <bool kSums>
HWY_NOINLINE HWY_FLATTEN void silu_pixels(Matrix<float> pixels, float* sums) {
  for (int64_t channel = 0; channel < pixels.columns; channel += kLanes) {
    V sum = hn::Zero(D());
    V x[kAtOnce];
    float* at = pixels.data + channel;
    int64_t rest = pixels.rows;
    const auto take = [&](int64_t count) HWY_ATTR {
      for_each_vector([&](int i) HWY_ATTR {
        x[i] = hn::LoadU(D(), at + (i < count ? i : 0) * pixels.row_stride);
      });
      apply_silu(x);
      for_each_vector([&](int i) HWY_ATTR {
        if (i >= count) return;
        hn::StoreU(x[i], D(), at + i * pixels.row_stride);
        if (kSums) sum = hn::Add(sum, x[i]);
      });
    };
    for (; rest >= kAtOnce; rest -= kAtOnce, at += kAtOnce * pixels.row_stride) take(kAtOnce);
    if (rest > 0) take(rest);
    if (kSums) hn::StoreU(sum, D(), sums + channel);
  }
}

HWY_FLATTEN void activate(Matrix<float> pixels, const Finish<float>& finish, float* sums) {
  int64_t done = 0;
  if (finish.activation == Activation::Silu) {
    done = pixels.columns / kLanes * kLanes;
    const Matrix<float> whole = pixels.block({0, pixels.rows}, {0, done});
    sums != nullptr ? silu_pixels<true>(whole, sums) : silu_pixels<false>(whole, nullptr);
  }
  with_activation(D(), finish, [&](const auto& function) HWY_ATTR {
    for (int64_t channel = done; channel < pixels.columns; channel += kLanes) {
      const int64_t count = pixels.columns - channel;
      V sum = hn::Zero(D());
      float* at = pixels.data + channel;
      for (int64_t pixel = 0; pixel < pixels.rows; ++pixel, at += pixels.row_stride) {
        const V value = function(load_up_to(at, count));
        sum = hn::Add(sum, value);
        store_up_to(value, at, count);
      }
      if (sums != nullptr) store_up_to(sum, sums + channel, count);
    }
  });
}

void rescale(Matrix<const float> source, Rescaling rescaling, Rows<float> target) {
  const V floor = rescaling.rectifies ? hn::Zero(D()) : hn::Neg(hn::Inf(D()));
  for (int64_t pixel = 0; pixel < source.rows; ++pixel) {
    const float* const from = source.at(pixel, 0);
    float* const to = target[pixel];
    const auto convert = [&](int64_t channel, int64_t count) HWY_ATTR {
      V value =
          hn::Mul(load_up_to(from + channel, count), load_up_to(rescaling.scale + channel, count));
      if (rescaling.shift != nullptr)
        value = hn::Add(value, load_up_to(rescaling.shift + channel, count));
      store_up_to(at_least(value, floor), to + channel, count);
    };
    int64_t channel = 0;
    for (; channel + kLanes <= source.columns; channel += kLanes) convert(channel, kLanes);
    if (channel < source.columns) convert(channel, source.columns - channel);
  }
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void activate_pixels(const Matrix<float>& pixels, const Finish<float>& finish, float* sums) {
  static const auto function = RUSH_FOR_THIS_CPU(activate);
  function(pixels, finish, sums);
}

void rescale_pixels(const Matrix<const float>& source, const Rescaling& rescaling,
                    const Rows<float>& target) {
  static const auto function = RUSH_FOR_THIS_CPU(rescale);
  function(source, rescaling, target);
}

}  // namespace rush::cpu
#endif
