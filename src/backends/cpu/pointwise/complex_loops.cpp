#include "backends/cpu/pointwise/complex_loops.h"

#include <cmath>
#include <complex>
#include <numbers>
#include <type_traits>
#include <utility>

#include "ops/pointwise/complex_near_zero.h"

namespace rush::cpu::complex_loops {
namespace {

// What a function takes: so many tensors, of which the first may be a mask, and then constants.
struct Operands {
  size_t tensors = 1;
  size_t constants = 0;
  bool takes_mask = false;
};

template <class T>
std::complex<T> constant_as(const Scalar& constant) {
  const Complex<double> value = constant.toComplexDouble();
  return {static_cast<T>(value.real()), static_cast<T>(value.imag())};
}

template <class T, bool kIsMask>
using Input = std::conditional_t<kIsMask, uint8_t, std::complex<T>>;

template <class T, class Function, bool kTakesMask, size_t... kInput, size_t... kConstant>
void apply_to_all(const void* const* inputs, void* out, size_t count,
                  [[maybe_unused]] const Scalar* constants, std::index_sequence<kInput...>,
                  std::index_sequence<kConstant...>) {
  const void* const sources[] = {inputs[kInput]...};
  [[maybe_unused]] const std::complex<T> values[] = {constant_as<T>(constants[kConstant])..., {}};
  // The output is an input or apart from all, so the compiler may vectorise without checking.
#if !defined(__clang__)
#pragma GCC ivdep
#endif
  for (size_t i = 0; i < count; ++i) {
    auto result =
        Function()(static_cast<const Input<T, kTakesMask && kInput == 0>*>(sources[kInput])[i]...,
                   values[kConstant]...);
    static_cast<decltype(result)*>(out)[i] = result;
  }
}

template <class T, class Function, Operands kOperands>
void loop(const void* const* inputs, void* out, size_t count, const Scalar* constants) {
  apply_to_all<T, Function, kOperands.takes_mask>(inputs, out, count, constants,
                                                  std::make_index_sequence<kOperands.tensors>(),
                                                  std::make_index_sequence<kOperands.constants>());
}

template <Operands kOperands = Operands{}, class Function>
constexpr ComplexLoops loops_of(Function /*function*/) {
  return {loop<float, Function, kOperands>, loop<double, Function, kOperands>};
}

constexpr Operands kBinary{.tensors = 2};

// The standard operators call a library to rescue infinities from NaN, which PyTorch does not do.
template <class T>
std::complex<T> times(std::complex<T> a, std::complex<T> b) {
  const Complex<T> product = Complex<T>(a) * Complex<T>(b);
  return {product.real(), product.imag()};
}

template <class T>
std::complex<T> over(std::complex<T> a, std::complex<T> b) {
  const Complex<T> quotient = Complex<T>(a) / Complex<T>(b);
  return {quotient.real(), quotient.imag()};
}

template <class T>
std::complex<T> inverse(std::complex<T> z) {
  return over<T>(1, z);
}

constexpr auto kInterpolate = []<class T>(std::complex<T> start, std::complex<T> end,
                                          std::complex<T> weight) {
  const bool is_near = weight.real() * weight.real() + weight.imag() * weight.imag() < T{0.25};
  return is_near ? start + times(weight, end - start) : end + times(weight - T{1}, end - start);
};

constexpr auto kPower = [](auto base, auto exponent) { return std::pow(base, exponent); };

}  // namespace

const ComplexLoops kAdd = loops_of<Operands{.tensors = 2, .constants = 1}>(
    [](auto a, auto b, auto alpha) { return a + times(alpha, b); });
const ComplexLoops kMul = loops_of<kBinary>([](auto a, auto b) { return times(a, b); });
const ComplexLoops kDiv = loops_of<kBinary>([](auto a, auto b) { return over(a, b); });
const ComplexLoops kNeg = loops_of([](auto z) { return -z; });
const ComplexLoops kReciprocal = loops_of([](auto z) { return inverse(z); });
const ComplexLoops kAddcmul = loops_of<Operands{.tensors = 3, .constants = 1}>(
    [](auto z, auto a, auto b, auto value) { return z + times(times(value, a), b); });
const ComplexLoops kAddcdiv = loops_of<Operands{.tensors = 3, .constants = 1}>(
    [](auto z, auto a, auto b, auto value) { return z + over(times(value, a), b); });
const ComplexLoops kLerp = loops_of<Operands{.tensors = 3}>(kInterpolate);
const ComplexLoops kLerpByNumber = loops_of<Operands{.tensors = 2, .constants = 1}>(kInterpolate);

const ComplexLoops kSqrt = loops_of([](auto z) { return std::sqrt(z); });
const ComplexLoops kRsqrt = loops_of([](auto z) { return inverse(std::sqrt(z)); });
const ComplexLoops kCube = loops_of([](auto z) { return times(times(z, z), z); });
const ComplexLoops kInverseSquare = loops_of([](auto z) { return inverse(times(z, z)); });
const ComplexLoops kPow = loops_of<kBinary>(kPower);
const ComplexLoops kPowOfNumber = loops_of<Operands{.constants = 1}>(kPower);

const ComplexLoops kEqual = loops_of<kBinary>([](auto a, auto b) { return a == b; });
const ComplexLoops kNotEqual = loops_of<kBinary>([](auto a, auto b) { return a != b; });
const ComplexLoops kWhere = loops_of<Operands{.tensors = 3, .takes_mask = true}>(
    [](uint8_t condition, auto yes, auto no) { return condition != 0 ? yes : no; });
const ComplexLoops kMaskedFill =
    loops_of<Operands{.tensors = 2, .constants = 1, .takes_mask = true}>(
        [](uint8_t mask, auto z, auto value) { return mask != 0 ? value : z; });

const ComplexLoops kExp = loops_of([](auto z) { return std::exp(z); });
const ComplexLoops kExp2 =
    loops_of([]<class T>(std::complex<T> z) { return std::exp(z * std::numbers::ln2_v<T>); });
const ComplexLoops kExpm1 = loops_of([](auto z) { return formulas::complex_expm1(z); });
const ComplexLoops kLog = loops_of([](auto z) { return std::log(z); });
const ComplexLoops kLog2 =
    loops_of([]<class T>(std::complex<T> z) { return std::log(z) / std::numbers::ln2_v<T>; });
const ComplexLoops kLog10 = loops_of([](auto z) { return std::log10(z); });
const ComplexLoops kLog1p = loops_of([](auto z) { return formulas::complex_log1p(z); });
const ComplexLoops kSigmoid =
    loops_of([]<class T>(std::complex<T> z) { return inverse(T{1} + std::exp(-z)); });
const ComplexLoops kSilu =
    loops_of([]<class T>(std::complex<T> z) { return over(z, T{1} + std::exp(-z)); });

const ComplexLoops kSin = loops_of([](auto z) { return std::sin(z); });
const ComplexLoops kCos = loops_of([](auto z) { return std::cos(z); });
const ComplexLoops kTan = loops_of([](auto z) { return std::tan(z); });
const ComplexLoops kAsin = loops_of([](auto z) { return std::asin(z); });
const ComplexLoops kAcos = loops_of([](auto z) { return std::acos(z); });
const ComplexLoops kAtan = loops_of([](auto z) { return std::atan(z); });
const ComplexLoops kSinh = loops_of([](auto z) { return std::sinh(z); });
const ComplexLoops kCosh = loops_of([](auto z) { return std::cosh(z); });
const ComplexLoops kTanh = loops_of([](auto z) { return std::tanh(z); });
const ComplexLoops kAsinh = loops_of([](auto z) { return std::asinh(z); });
const ComplexLoops kAcosh = loops_of([](auto z) { return std::acosh(z); });
const ComplexLoops kAtanh = loops_of([](auto z) { return std::atanh(z); });

}  // namespace rush::cpu::complex_loops
