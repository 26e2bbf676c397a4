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

}  // namespace c10

namespace caffe2 {
using TypeMeta = rush::ScalarType;
}

namespace at {

using namespace c10;

using AutoDispatchBelowAutograd = rush::NoGradGuard;
using AutoDispatchBelowADInplaceOrView = rush::NoGradGuard;

}  // namespace at

namespace torch {
using namespace at;
}
