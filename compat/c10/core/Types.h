#pragma once

// libtorch's three namespaces, each of which sees all of Rushlight's names and those before it.

#include <optional>
#include <string_view>

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/tensor.h>
#include <rushlight/variant.h>

namespace c10 {

using namespace rush;

using IValue = rush::Variant;
template <class T>
using complex = rush::Complex<T>;
template <class T>
using List = std::vector<T>;
template <class T, size_t kInlineCount = 0>
using SmallVector = std::vector<T>;
using IntList = IntArrayRef;
using std::make_optional;
using std::nullopt;
using std::nullopt_t;
using std::optional;
using std::string_view;

inline constexpr ScalarType kU8 = kByte, kI8 = kChar, kI16 = kShort, kI32 = kInt, kI64 = kLong;
inline constexpr ScalarType kF16 = kHalf, kF32 = kFloat, kF64 = kDouble;

// One type serves for both `ScalarType` and `caffe2::TypeMeta`.
constexpr ScalarType typeMetaToScalarType(ScalarType dtype) { return dtype; }
constexpr ScalarType scalarTypeToTypeMeta(ScalarType dtype) { return dtype; }

constexpr ScalarType get_default_dtype() { return TensorOptions().dtype(); }
constexpr ScalarType get_default_dtype_as_scalartype() { return get_default_dtype(); }

template <class T>
struct CppTypeToScalarType : std::integral_constant<ScalarType, dtype_of<T>()> {};

template <class Container>
int64_t multiply_integers(const Container& factors) {
  int64_t product = 1;
  for (const int64_t factor : factors) product *= factor;
  return product;
}

}  // namespace c10

namespace caffe2 {
using TypeMeta = rush::ScalarType;
}

namespace at {

using namespace c10;

/// What arithmetic on `T` is done in.
template <class T>
using opmath_type =
    std::conditional_t<std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>, float, T>;

using AutoDispatchBelowAutograd = rush::NoGradGuard;
using AutoDispatchBelowADInplaceOrView = rush::NoGradGuard;

}  // namespace at

namespace rush::autograd {
using rush::AutoGradMode;
using rush::GradMode;
}  // namespace rush::autograd

namespace torch {
using namespace at;
}
