#include "backends/cpu/fft/bundle.h"

#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/fft/bundle.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A complex number in each lane.
template <class D>
struct Row {
  using T = hn::TFromD<D>;
  static constexpr int64_t kWidth = hn::MaxLanes(D());
  static constexpr int64_t kSize = 2 * kWidth;

  static HWY_INLINE Row load(const T* rows, int64_t row) {
    return {hn::LoadU(D(), rows + row * kSize), hn::LoadU(D(), rows + row * kSize + kWidth)};
  }
  static HWY_INLINE Row splat(const T* factors, int64_t index) {
    return {hn::Set(D(), factors[2 * index]), hn::Set(D(), factors[2 * index + 1])};
  }
  HWY_INLINE void store(T* rows, int64_t row) const {
    hn::StoreU(re, D(), rows + row * kSize);
    hn::StoreU(im, D(), rows + row * kSize + kWidth);
  }

  HWY_INLINE Row operator+(const Row& b) const { return {hn::Add(re, b.re), hn::Add(im, b.im)}; }
  HWY_INLINE Row operator-(const Row& b) const { return {hn::Sub(re, b.re), hn::Sub(im, b.im)}; }
  HWY_INLINE Row operator*(const Row& b) const {
    return {hn::NegMulAdd(im, b.im, hn::Mul(re, b.re)), hn::MulAdd(im, b.re, hn::Mul(re, b.im))};
  }
  HWY_INLINE Row operator*(T real) const {
    return {hn::Mul(re, hn::Set(D(), real)), hn::Mul(im, hn::Set(D(), real))};
  }
  HWY_INLINE Row plus_scaled(const Row& b, T real) const {
    return {hn::MulAdd(b.re, hn::Set(D(), real), re), hn::MulAdd(b.im, hn::Set(D(), real), im)};
  }
  HWY_INLINE Row plus_i(const Row& b) const { return {hn::Sub(re, b.im), hn::Add(im, b.re)}; }
  HWY_INLINE Row minus_i(const Row& b) const { return {hn::Add(re, b.im), hn::Sub(im, b.re)}; }
  HWY_INLINE Row conjugate() const { return {re, hn::Neg(im)}; }

  hn::Vec<D> re;
  hn::Vec<D> im;
};

// The transform of `x[0]`, `x[kStep]`, ..., for a length of 2, 4 or 8.
template <int kRadix, int kStep, class R>
HWY_INLINE void power_of_two_butterfly(const R* x, R* y) {
  if constexpr (kRadix == 1) {
    y[0] = x[0];
  } else {
    constexpr int kHalf = kRadix / 2;
    R even[kHalf], odd[kHalf];
    power_of_two_butterfly<kHalf, 2 * kStep>(x, even);
    power_of_two_butterfly<kHalf, 2 * kStep>(x + kStep, odd);
    HWY_UNROLL(4)
    for (int k = 0; k < kHalf; ++k) {
      // The factor is `eighths` of a turn clockwise.
      const int eighths = k * 8 / kRadix;
      constexpr auto kDiagonal = static_cast<typename R::T>(std::numbers::sqrt2 / 2);
      const R turned = eighths % 2 == 1 ? odd[k].minus_i(odd[k]) * kDiagonal : odd[k];
      y[k] = eighths < 2 ? even[k] + turned : even[k].minus_i(turned);
      y[k + kHalf] = eighths < 2 ? even[k] - turned : even[k].plus_i(turned);
    }
  }
}

// Opposite elements meet the same cosine and opposite sines, which saves three products in four.
template <class R>
HWY_INLINE void odd_butterfly(int radix, const typename R::T* roots, R* x, R* y) {
  y[0] = x[0];
  for (int j = 1; j <= radix / 2; ++j) {
    const R sum = x[j] + x[radix - j];
    x[radix - j] = x[j] - x[radix - j];
    x[j] = sum;
    y[0] = y[0] + sum;
  }
  for (int k = 1; k <= radix / 2; ++k) {
    R cosines = x[0].plus_scaled(x[1], roots[2 * k]);
    R sines = x[radix - 1] * roots[2 * k + 1];
    for (int j = 2, power = k; j <= radix / 2; ++j) {
      power += power + k < radix ? k : k - radix;
      cosines = cosines.plus_scaled(x[j], roots[2 * power]);
      sines = sines.plus_scaled(x[radix - j], roots[2 * power + 1]);
    }
    y[k] = cosines.plus_i(sines);
    y[radix - k] = cosines.minus_i(sines);
  }
}

// A `kRadix` of 0 stands for any odd one.
template <class R, int kRadix, class T>
void run_pass_of(const fft::Pass<T> pass, const T* HWY_RESTRICT source, T* HWY_RESTRICT target) {
  const int radix = kRadix > 0 ? kRadix : pass.radix;
  constexpr int kRoom = kRadix > 0 ? kRadix : fft::kLargestRadix;
  for (int64_t p = 0; p < pass.count; ++p) {
    const T* twiddles = pass.factors + 2 * (radix + p * (radix - 1));
    for (int64_t q = 0; q < pass.stride; ++q) {
      R x[kRoom], y[kRoom];
      for (int j = 0; j < radix; ++j)
        x[j] = R::load(source, q + pass.stride * (p + j * pass.count));
      if constexpr (kRoom % 2 == 0) {
        power_of_two_butterfly<kRadix, 1>(x, y);
      } else {
        odd_butterfly(radix, pass.factors, x, y);
      }
      if (p > 0) {
        for (int k = 1; k < radix; ++k) y[k] = y[k] * R::splat(twiddles, k - 1);
      }
      for (int k = 0; k < radix; ++k) y[k].store(target, q + pass.stride * (radix * p + k));
    }
  }
}

template <class R, class T>
void run_pass(const fft::Pass<T>& pass, const T* source, T* target) {
  switch (pass.radix) {
    case 2:
      return run_pass_of<R, 2>(pass, source, target);
    case 3:
      return run_pass_of<R, 3>(pass, source, target);
    case 4:
      return run_pass_of<R, 4>(pass, source, target);
    case 5:
      return run_pass_of<R, 5>(pass, source, target);
    case 8:
      return run_pass_of<R, 8>(pass, source, target);
    default:
      return run_pass_of<R, 0>(pass, source, target);
  }
}

template <class R, class T>
void scale(T* rows, int64_t count, T real, T imaginary) {
  for (int64_t i = 0; i < count; ++i) {
    const R row = R::load(rows, i);
    R{(row * real).re, (row * imaginary).im}.store(rows, i);
  }
}

template <class R, class T>
void multiply_rows(T* rows, const T* factors, int64_t count, bool conjugates) {
  for (int64_t i = 0; i < count; ++i) {
    const R product = R::load(rows, i) * R::splat(factors, i);
    (conjugates ? product.conjugate() : product).store(rows, i);
  }
}

template <class R, class T>
void multiply_bundles(T* rows, const T* other, int64_t count) {
  for (int64_t i = 0; i < count; ++i) (R::load(rows, i) * R::load(other, i)).store(rows, i);
}

template <class R, class T>
void untangle(T* rows, const T* factors, int64_t half, T weight) {
  for (int64_t k = 0; k <= half / 2; ++k) {
    const R front = R::load(rows, k) * weight;
    const R back = R::load(rows, half - k).conjugate() * weight;
    const R even = front + back;
    const R odd = (front - back) * R::splat(factors, k);
    (even - odd).conjugate().store(rows, half - k);
    (even + odd).store(rows, k);
  }
}

template <class D, class T>
void load_columns(const T* matrix, int64_t stride, T* rows, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    Row<D> row;
    hn::LoadInterleaved2(D(), matrix + i * stride, row.re, row.im);
    row.store(rows, i);
  }
}

template <class D, class T>
void store_columns(const T* rows, T* matrix, int64_t stride, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const Row<D> row = Row<D>::load(rows, i);
    hn::StoreInterleaved2(row.re, row.im, D(), matrix + i * stride);
  }
}

// A row of at most one cache line keeps a bundle of 256 rows and its spare in L1.
template <class T>
fft::BundleOps<T> wide_ops() {
  using D = hn::CappedTag<T, 32 / sizeof(T)>;
  using R = Row<D>;
  return {R::kWidth,           run_pass<R, T>,         scale<R, T>,
          multiply_rows<R, T>, multiply_bundles<R, T>, untangle<R, T>,
          load_columns<D, T>,  store_columns<D, T>};
}

// A single line is transformed as a matrix, in wide bundles, so it needs no passes of its own.
template <class T>
fft::BundleOps<T> single_ops() {
  using R = Row<hn::CappedTag<T, 1>>;
  return {.width = 1,
          .scale = scale<R, T>,
          .multiply_rows = multiply_rows<R, T>,
          .untangle = untangle<R, T>};
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu::fft {

template <class T>
const BundleOps<T>& BundleOps<T>::wide() {
  static const BundleOps ops = RUSH_FOR_THIS_CPU(wide_ops<T>)();
  return ops;
}

template <class T>
const BundleOps<T>& BundleOps<T>::single() {
  static const BundleOps ops = HWY_STATIC_DISPATCH(single_ops<T>)();
  return ops;
}

template struct BundleOps<float>;
template struct BundleOps<double>;

}  // namespace rush::cpu::fft
#endif
