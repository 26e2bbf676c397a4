#pragma once

#include <cstdint>

#include <rushlight/scalar_type.h>

namespace rush {

inline constexpr ScalarType kAllDtypes[] = {kBool,
                                            kByte,
                                            kChar,
                                            kShort,
                                            kInt,
                                            kLong,
                                            kHalf,
                                            kBFloat16,
                                            kFloat,
                                            kDouble,
                                            kComplexHalf,
                                            kComplexFloat,
                                            kComplexDouble,
                                            kUInt16,
                                            kUInt32,
                                            kUInt64,
                                            kFloat8_e4m3fn,
                                            kFloat8_e4m3fnuz,
                                            kFloat8_e5m2,
                                            kFloat8_e5m2fnuz,
                                            kFloat8_e8m0fnu,
                                            kQInt8,
                                            kQUInt8,
                                            kQInt32};

/// One bit per dtype.
using DtypeSet = uint64_t;

template <class... Dtypes>
constexpr DtypeSet dtype_set(Dtypes... dtypes) {
  return ((DtypeSet{1} << (static_cast<unsigned>(dtypes) & 63)) | ...);
}

/// Those that every kernel must expect.
inline constexpr DtypeSet kOrdinaryDtypes =
    dtype_set(kBool, kByte, kChar, kShort, kInt, kLong, kHalf, kBFloat16, kFloat, kDouble);
inline constexpr DtypeSet kComplexDtypes = dtype_set(kComplexHalf, kComplexFloat, kComplexDouble);

constexpr bool is_ordinary(ScalarType dtype) { return (dtype_set(dtype) & kOrdinaryDtypes) != 0; }

}  // namespace rush
