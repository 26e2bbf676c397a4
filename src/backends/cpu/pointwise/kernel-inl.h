// Makes a kernel out of a function of elements. Include this after <hwy/foreach_target.h>: it is
// compiled once per target.
//
// A function is a formula (ops/pointwise/formula_basics.h), or derives from one. It may add a
// static `vector`, which takes over for float32, and `kComplex`, which points to complex loops. A
// `scalar` that is written for double serves float32 too.

#if defined(RUSH_BACKENDS_CPU_POINTWISE_KERNEL_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSH_BACKENDS_CPU_POINTWISE_KERNEL_INL_H_
#undef RUSH_BACKENDS_CPU_POINTWISE_KERNEL_INL_H_
#else
#define RUSH_BACKENDS_CPU_POINTWISE_KERNEL_INL_H_
#endif

#include <hwy/highway.h>

#include <concepts>
#include <tuple>
#include <type_traits>
#include <utility>

#include "backends/cpu/pointwise/driver.h"
#include "backends/cpu/vector_math-inl.h"
#include "core/check.h"
#include "core/type_promotion.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {

using FloatLanes = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatLanes>;
inline constexpr FloatLanes kLanes;

HWY_INLINE Floats splat(float value) { return hn::Set(kLanes, value); }

// A base for functions that take more than a few instructions.
struct Costly {
  static constexpr bool kIsCostly = true;
};

template <class F, class InputIndices, class ConstantIndices>
class PointwiseLoops;

template <class F, size_t... kInput, size_t... kConstant>
class PointwiseLoops<F, std::index_sequence<kInput...>, std::index_sequence<kConstant...>> {
 public:
  static constexpr PointwiseFunction function() {
    return {traits(),        float32_loop(),  loop<double>(), loop<int64_t>(),
            loop<int32_t>(), loop<uint8_t>(), complex()};
  }

 private:
  static constexpr PointwiseTraits declared_traits() {
    return {.takes_mask = requires {F::kTakesMask;
  }
  , .keeps_precise_factor = requires { F::kKeepsPreciseFactor; },
      .is_costly = requires { F::kIsCostly; }
};
}  // namespace rush::cpu::HWY_NAMESPACE

static constexpr const ComplexLoops* complex() {
  if constexpr (requires { F::kComplex; }) return F::kComplex;
  return nullptr;
}

template <class T, size_t kIndex>
using Input = std::conditional_t<kIndex == 0 && declared_traits().takes_mask, uint8_t, T>;
template <class T, size_t>
using Constant = T;

template <class T, class Result>
static constexpr bool kReturns = requires {
  { F::scalar(Input<T, kInput>()..., Constant<T, kConstant>()...) } -> std::same_as<Result>;
};

static constexpr PointwiseTraits traits() {
  PointwiseTraits traits = declared_traits();
  traits.is_predicate = kReturns<double, bool>;
  return traits;
}

template <class T>
static constexpr PointwiseLoop loop() {
  if constexpr (kReturns<T, T>) {
    return scalar_loop<T, T>;
  } else if constexpr (kReturns<T, bool>) {
    return scalar_loop<T, uint8_t>;
  } else {
    return nullptr;
  }
}

static constexpr PointwiseLoop float32_loop() {
  if constexpr (requires { &F::vector; }) {
    return vector_loop;
  } else if constexpr (kReturns<float, double>) {
    return scalar_loop<float, float>;
  } else {
    return loop<float>();
  }
}

// The rule has checked that it fits.
template <class T>
static HWY_INLINE T constant_as(const Scalar& constant) {
  if constexpr (std::is_integral_v<T>) return static_cast<T>(constant.toLong());
  return static_cast<T>(constant.toDouble());
}

template <class... Values>
static HWY_INLINE auto evaluate(Values... values) {
  if constexpr (requires { F::refuses(values...); }) {
    check(!F::refuses(values...), F::kRefusal, std::get<1>(std::tie(values...)));
  }
  return F::scalar(values...);
}

template <class T, class Result>
static void scalar_loop(const void* const* inputs, void* out, size_t count,
                        [[maybe_unused]] const Scalar* constants) {
  const void* const sources[] = {inputs[kInput]...};
  [[maybe_unused]] const T values[] = {constant_as<T>(constants[kConstant])..., T()};
  // The output is an input or apart from all, so the compiler may vectorise without checking.
#if !defined(__clang__)
#pragma GCC ivdep
#endif
  for (size_t i = 0; i < count; ++i) {
    static_cast<Result*>(out)[i] = static_cast<Result>(evaluate(
        static_cast<const Input<T, kInput>*>(sources[kInput])[i]..., values[kConstant]...));
  }
}

static void vector_loop(const void* const* inputs, void* out, size_t count,
                        [[maybe_unused]] const Scalar* constants) {
  const float* const sources[] = {static_cast<const float*>(inputs[kInput])...};
  [[maybe_unused]] const float values[] = {constant_as<float>(constants[kConstant])..., 0};
  auto* target = static_cast<float*>(out);
  size_t i = 0;
  for (; i + hn::Lanes(kLanes) <= count; i += hn::Lanes(kLanes)) {
    const Floats result =
        F::vector(hn::LoadU(kLanes, sources[kInput] + i)..., splat(values[kConstant])...);
    hn::StoreU(result, kLanes, target + i);
  }
  if (i < count) {
    const Floats result = F::vector(load_partial(kLanes, sources[kInput] + i, count - i)...,
                                    splat(values[kConstant])...);
    store_partial(result, kLanes, target + i, count - i);
  }
}
}
;

template <class F, size_t kInputs, size_t kConstants = 0>
inline constexpr PointwiseFunction kFunction =
    PointwiseLoops<F, std::make_index_sequence<kInputs>,
                   std::make_index_sequence<kConstants>>::function();

template <class F, class Arguments, size_t... kInput, size_t... kConstant>
HWY_INLINE void run_with_arguments(const Arguments& arguments, std::index_sequence<kInput...>,
                                   std::index_sequence<kConstant...>) {
  constexpr size_t kInputs = sizeof...(kInput);
  constexpr const PointwiseFunction& kLoops = kFunction<F, kInputs, sizeof...(kConstant)>;
  const TensorBase& out = std::get<kInputs + sizeof...(kConstant)>(arguments);
  const ScalarType dtype =
      kLoops.traits.is_predicate ? promoted_dtype(std::get<kInput>(arguments)...) : out.dtype();
  run_pointwise(kLoops, {{&std::get<kInput>(arguments)...},
                         out,
                         {std::get<kInputs + kConstant>(arguments)...},
                         dtype});
}

// The kernel of an operator whose arguments are some tensors, some `Scalar`s, and the output.
template <class F, class... Arguments>
void pointwise(const Arguments&... arguments) {
  constexpr size_t kConstants = (size_t{std::is_same_v<Arguments, Scalar>} + ...);
  run_with_arguments<F>(std::tie(arguments...),
                        std::make_index_sequence<sizeof...(Arguments) - kConstants - 1>(),
                        std::make_index_sequence<kConstants>());
}

}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
