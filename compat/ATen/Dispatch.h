#pragma once

// Each macro calls its last argument, a lambda in which `scalar_t` is the C++ type of `dtype`.

#include <c10/util/Exception.h>

namespace at {

template <class... Types, class Body>
decltype(auto) dispatch_on(ScalarType dtype, std::string_view name, const Body& body) {
  const auto visit = [&]<class First, class... Rest>(const auto& again) -> decltype(auto) {
    if constexpr (sizeof...(Rest) > 0) {
      if (dtype != rush::dtype_of<First>()) return again.template operator()<Rest...>(again);
    } else {
      TORCH_CHECK_NOT_IMPLEMENTED(dtype == rush::dtype_of<First>(), name, " does not take ", dtype);
    }
    return body.template operator()<First>();
  };
  return visit.template operator()<Types...>(visit);
}

/// The C++ type of a dtype that `AT_DISPATCH_*_AND` may add.
template <ScalarType kDtype>
  requires(kDtype == kBool || kDtype == kHalf || kDtype == kBFloat16)
using ExtraType =
    std::conditional_t<kDtype == kBool, bool, std::conditional_t<kDtype == kHalf, Half, BFloat16>>;

}  // namespace at

#define RUSH_COMPAT_INTEGERS uint8_t, int8_t, int16_t, int32_t, int64_t
#define RUSH_COMPAT_COMPLEXES ::c10::complex<float>, ::c10::complex<double>
#define RUSH_COMPAT_CALL(dtype, name, ...) \
  (dtype, name, [&]<class scalar_t>() -> decltype(auto) { return __VA_ARGS__(); })

#define AT_DISPATCH_FLOATING_TYPES ::at::dispatch_on<float, double> RUSH_COMPAT_CALL
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF \
  ::at::dispatch_on<float, double, ::rush::Half> RUSH_COMPAT_CALL
#define AT_DISPATCH_INTEGRAL_TYPES ::at::dispatch_on<RUSH_COMPAT_INTEGERS> RUSH_COMPAT_CALL
#define AT_DISPATCH_ALL_TYPES \
  ::at::dispatch_on<float, double, RUSH_COMPAT_INTEGERS> RUSH_COMPAT_CALL
#define AT_DISPATCH_FLOATING_TYPES_AND(a, ...) \
  ::at::dispatch_on<float, double, ::at::ExtraType<a>> RUSH_COMPAT_CALL(__VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND2(a, b, ...)                                           \
  ::at::dispatch_on<float, double, ::at::ExtraType<a>, ::at::ExtraType<b>> RUSH_COMPAT_CALL( \
      __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND(a, ...)                                                      \
  ::at::dispatch_on<float, double, RUSH_COMPAT_INTEGERS, ::at::ExtraType<a>> RUSH_COMPAT_CALL( \
      __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND2(a, b, ...)                                                    \
  ::at::dispatch_on<float, double, RUSH_COMPAT_INTEGERS, ::at::ExtraType<a>, ::at::ExtraType<b>> \
  RUSH_COMPAT_CALL(__VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND3(a, b, c, ...)                                                 \
  ::at::dispatch_on<float, double, RUSH_COMPAT_INTEGERS, ::at::ExtraType<a>, ::at::ExtraType<b>, \
                    ::at::ExtraType<c>>                                                          \
  RUSH_COMPAT_CALL(__VA_ARGS__)
#define AT_DISPATCH_COMPLEX_TYPES ::at::dispatch_on<RUSH_COMPAT_COMPLEXES> RUSH_COMPAT_CALL
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES \
  ::at::dispatch_on<float, double, RUSH_COMPAT_COMPLEXES> RUSH_COMPAT_CALL
