// Loads and stores of partial vectors, and of float16 and bfloat16 as float32. Include this after
// <hwy/foreach_target.h>: it is compiled once per target.

#if defined(RUSH_BACKENDS_CPU_VECTOR_MEMORY_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_VECTOR_MEMORY_INL_H_
#undef RUSH_BACKENDS_CPU_VECTOR_MEMORY_INL_H_
#else
#define RUSH_BACKENDS_CPU_VECTOR_MEMORY_INL_H_
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <rushlight/half.h>

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// AddressSanitizer cannot see masked accesses, so its builds move partial vectors in pieces.
inline constexpr bool kHasMaskedMemory = !HWY_MEM_OPS_MIGHT_FAULT && !HWY_IS_ASAN;

// The first `count` (0 to Lanes(d)) elements, then zeros. Touches no memory past them.
template <class D>
HWY_INLINE hn::Vec<D> load_partial(D d, const hn::TFromD<D>* source, size_t count) {
  if constexpr (kHasMaskedMemory) {
    return hn::MaskedLoad(hn::FirstN(d, count), d, source);
  } else if constexpr (hn::MaxLanes(D()) == 1) {
    return count == 0 ? hn::Zero(d) : hn::LoadU(d, source);
  } else {
    const hn::Half<D> half;
    const size_t whole = count > hn::Lanes(half) ? hn::Lanes(half) : 0;
    const auto rest = load_partial(half, source + whole, count - whole);
    return whole == 0 ? hn::Combine(d, hn::Zero(half), rest)
                      : hn::Combine(d, rest, hn::LoadU(half, source));
  }
}

// As load_partial, with `padding` in the lanes past `count`.
template <class D>
HWY_INLINE hn::Vec<D> load_partial_or(hn::Vec<D> padding, D d, const hn::TFromD<D>* source,
                                      size_t count) {
  return hn::IfThenElse(hn::FirstN(d, count), load_partial(d, source, count), padding);
}

// Stores the first `count` (0 to Lanes(d)) lanes. Touches no memory past them.
template <class D>
HWY_INLINE void store_partial(hn::Vec<D> v, D d, hn::TFromD<D>* target, size_t count) {
  if constexpr (kHasMaskedMemory) {
    hn::BlendedStore(v, hn::FirstN(d, count), d, target);
  } else if constexpr (hn::MaxLanes(D()) == 1) {
    if (count != 0) hn::StoreU(v, d, target);
  } else {
    const hn::Half<D> half;
    auto rest = hn::LowerHalf(half, v);
    if (count > hn::Lanes(half)) {
      hn::StoreU(rest, half, target);
      rest = hn::UpperHalf(half, v);
      target += hn::Lanes(half);
      count -= hn::Lanes(half);
    }
    store_partial(rest, half, target, count);
  }
}

// Highway's portable half conversions truncate and lose infinities, so only its F16C ones are used.
inline constexpr bool kHasHalfInstructions = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2;

// The float32 values of 16-bit patterns of type T, which is Half or BFloat16.
template <class T, class D>
HWY_INLINE hn::Vec<D> widen_to_float(D d, hn::Vec<hn::Rebind<uint16_t, D>> patterns) {
  const hn::RebindToUnsigned<D> du;
  if constexpr (std::is_same_v<T, BFloat16>) {
    return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(du, patterns)));
  } else if constexpr (kHasHalfInstructions) {
    return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), patterns));
  } else {
    const auto bits = hn::ShiftLeft<16>(hn::PromoteTo(du, patterns));
    const auto shifted = hn::ShiftRight<4>(hn::ShiftLeft<1>(bits));
    const auto normal = hn::BitCast(d, hn::Add(shifted, hn::Set(du, (127u - 15u) << 23)));
    // A denormal was read as 2^-15 * (1 + fraction), and stands for 2^-14 * fraction.
    const auto denormal = hn::Sub(hn::Add(normal, normal), hn::Set(d, 0x1p-14f));
    const auto not_finite = hn::BitCast(d, hn::Or(shifted, hn::Set(du, 0x7F800000u)));
    const auto finite = hn::IfThenElse(hn::Lt(normal, hn::Set(d, 0x1p-14f)), denormal, normal);
    const auto magnitude = hn::IfThenElse(hn::Lt(normal, hn::Set(d, 0x1p16f)), finite, not_finite);
    return hn::CopySignToAbs(magnitude, hn::BitCast(d, bits));
  }
}

// The 16-bit patterns of type T that are nearest to `v`, with ties to even.
template <class T, class D>
HWY_INLINE hn::Vec<hn::Rebind<uint16_t, D>> narrow_from_float(D d, hn::Vec<D> v) {
  const hn::RebindToUnsigned<D> du;
  const hn::RebindToSigned<D> di;
  const hn::Rebind<uint16_t, D> d16;
  if constexpr (std::is_same_v<T, BFloat16>) {
    const auto bits = hn::BitCast(du, v);
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(du, 1u));
    const auto rounded = hn::ShiftRight<16>(hn::Add(bits, hn::Add(odd, hn::Set(du, 0x7FFFu))));
    const auto is_nan = hn::RebindMask(du, hn::IsNaN(v));
    return hn::DemoteTo(d16,
                        hn::BitCast(di, hn::IfThenElse(is_nan, hn::Set(du, 0x7FC0u), rounded)));
  } else if constexpr (kHasHalfInstructions) {
    return hn::BitCast(d16, hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), v));
  } else {
    // Adding 2^13 times the value's power of two rounds it to 11 bits, in the sum's lowest ones.
    const auto magnitude = hn::Min(hn::Abs(v), hn::Set(d, 0x1p16f));
    const auto power = hn::And(hn::BitCast(du, hn::Max(magnitude, hn::Set(d, 0x1p-14f))),
                               hn::Set(du, 0x7F800000u));
    const auto shifter = hn::Add(power, hn::Set(du, 13u << 23));
    const auto sum = hn::BitCast(du, hn::Add(magnitude, hn::BitCast(d, shifter)));
    const auto exponent = hn::ShiftRight<13>(hn::Sub(power, hn::Set(du, (127u - 14u) << 23)));
    const auto sign = hn::ShiftLeft<15>(hn::ShiftRight<31>(hn::BitCast(du, v)));
    const auto rounded = hn::Or(sign, hn::Add(exponent, hn::Sub(sum, shifter)));
    const auto is_nan = hn::RebindMask(du, hn::IsNaN(v));
    return hn::DemoteTo(d16,
                        hn::BitCast(di, hn::IfThenElse(is_nan, hn::Set(du, 0x7E00u), rounded)));
  }
}

// In the functions below `d` describes float32 lanes, and T is float, Half or BFloat16.

template <class D, class T>
HWY_INLINE hn::Vec<D> load_as_float(D d, const T* source) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::LoadU(d, source);
  } else {
    const hn::Rebind<uint16_t, D> d16;
    return widen_to_float<T>(d, hn::LoadU(d16, reinterpret_cast<const uint16_t*>(source)));
  }
}

template <class D, class T>
HWY_INLINE hn::Vec<D> load_partial_as_float(D d, const T* source, size_t count) {
  if constexpr (std::is_same_v<T, float>) {
    return load_partial(d, source, count);
  } else {
    const hn::Rebind<uint16_t, D> d16;
    return widen_to_float<T>(d,
                             load_partial(d16, reinterpret_cast<const uint16_t*>(source), count));
  }
}

template <class D, class T>
HWY_INLINE void store_from_float(hn::Vec<D> v, D d, T* target) {
  if constexpr (std::is_same_v<T, float>) {
    hn::StoreU(v, d, target);
  } else {
    const hn::Rebind<uint16_t, D> d16;
    hn::StoreU(narrow_from_float<T>(d, v), d16, reinterpret_cast<uint16_t*>(target));
  }
}

template <class D, class T>
HWY_INLINE void store_partial_from_float(hn::Vec<D> v, D d, T* target, size_t count) {
  if constexpr (std::is_same_v<T, float>) {
    store_partial(v, d, target, count);
  } else {
    const hn::Rebind<uint16_t, D> d16;
    store_partial(narrow_from_float<T>(d, v), d16, reinterpret_cast<uint16_t*>(target), count);
  }
}

// Converts a contiguous row between any two of float, Half and BFloat16.
template <class From, class To>
HWY_INLINE void convert_floats(const From* source, To* target, size_t count) {
  const hn::ScalableTag<float> d;
  size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    store_from_float(load_as_float(d, source + i), d, target + i);
  }
  if (i < count) {
    const auto rest = load_partial_as_float(d, source + i, count - i);
    store_partial_from_float(rest, d, target + i, count - i);
  }
}

}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
