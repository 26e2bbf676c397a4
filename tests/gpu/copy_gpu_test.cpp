// Copies, casts, fills and ranges.

#include <limits>
#include <vector>

#include "core/dtype_set.h"
#include "core/make_tensor.h"
#include "gpu/matches_cpu.h"

namespace rush::testing {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr ScalarType kOneOfEachSize[] = {kByte, kHalf, kFloat, kLong, kComplexDouble};

Tensor random_of(IntArrayRef sizes, ScalarType dtype) {
  return random_tensor(sizes, kFloat, 0, 100).to(dtype);
}

// Complex numbers that are aligned only as their parts are.
Tensor misaligned_complex(int64_t count) {
  const Tensor parts = random_tensor({2 * count + 1}, kDouble);
  return parts.narrow(0, 1, 2 * count);
}

TEST(Copy, EveryLayoutAndSize) {
  for (const ScalarType dtype : kOneOfEachSize) {
    for (const int64_t width : {0, 1, 3, 16, 18, 700}) {
      const Tensor target = random_of({3, width}, dtype), source = random_of({3, width}, dtype);
      EXPECT_TRUE(matches_cpu("copy_", {target, source}, kExactly));
      for (const auto arrange : {misaligned, strided, column_major}) {
        EXPECT_TRUE(matches_cpu("copy_", {target, arrange(source)}, kExactly));
        EXPECT_TRUE(matches_cpu("copy_", {arrange(target), source}, kExactly));
        EXPECT_TRUE(matches_cpu("fill_.Scalar", {arrange(target), 7}, kExactly));
      }
      EXPECT_TRUE(matches_cpu("copy_", {target, random_of({width}, dtype)}, kExactly));
      EXPECT_TRUE(matches_cpu("copy_", {target, random_of({3, 1}, dtype)}, kExactly));
      EXPECT_TRUE(matches_cpu(
          "copy_", {target.narrow(1, 0, width / 2), source.narrow(1, width / 2, width / 2)},
          kExactly));
    }
  }
}

TEST(Copy, TransposesBelowAtAndAboveATile) {
  for (const ScalarType dtype : kOneOfEachSize) {
    for (const auto& [rows, columns] : {std::pair(8, 31), {32, 32}, {33, 65}}) {
      const Tensor source = random_of({columns, 2, rows}, dtype).permute({2, 1, 0});
      EXPECT_TRUE(matches_cpu("copy_", {random_of({rows, 2, columns}, dtype), source}, kExactly));
    }
  }
}

TEST(Copy, ALongRowOfOddLength) {
  const Tensor target = random_tensor({(1 << 14) + 3});
  EXPECT_TRUE(matches_cpu("copy_", {target, random_tensor(target.sizes())}, kExactly));
  EXPECT_TRUE(matches_cpu("fill_.Scalar", {target, -2.5}, kExactly));
}

TEST(Copy, ComplexNumbersAlignedOnlyAsTheirParts) {
  const auto compute = [](const Stack& arguments) -> Stack {
    const TensorBase& parts = arguments[0].to_tensor();
    const TensorBase bytes = borrow_bytes(parts.data_ptr(), parts.nbytes(), parts.device());
    const Tensor z(make_view(bytes, {{parts.numel() / 2}, {1}, 0, kComplexDouble}));
    const Tensor copy = z.clone();
    z.fill_(Complex<double>(1, -2));
    return {copy};
  };
  EXPECT_TRUE(matches_cpu(compute, {misaligned_complex(9)}, kExactly));
}

TEST(Copy, CastsBetweenAllDtypes) {
  const Tensor real = tensor_with({0,         -0.0,       1,
                                   -1,        0.3,        -2.7,
                                   127.5,     200,        -200,
                                   449,       1e-3,       4e-8,
                                   65519,     7e4,        3e9,
                                   -3e9,      1e19,       1e39,
                                   kInfinity, -kInfinity, std::numeric_limits<double>::quiet_NaN(),
                                   16777217,  0x1p53,     2049},
                                  kDouble);
  const Tensor complex = result_of("complex", {real, result_of("roll", {real, ints({1})})});
  for (const ScalarType from : kAllDtypes) {
    if (isQIntType(from)) continue;
    const Tensor source = (isComplexType(from) ? complex : real).to(from);
    for (const ScalarType to : kAllDtypes) {
      if (isQIntType(to)) continue;
      for (const Tensor& arranged : {source, source.narrow(0, 1, 23)}) {
        const Tensor actual = on_cpu(on_gpu(arranged).to(to));
        const ScalarType wide = isIntegralType(to, true) ? kLong : kComplexDouble;
        EXPECT_TRUE(is_close(actual.to(wide), arranged.to(to).to(wide), kExactly))
            << from << " to " << to;
      }
    }
  }
}

TEST(Copy, ABoolMayBeAnyByte) {
  const Tensor flags = result_of("view.dtype", {random_tensor({16}, kByte, 0, 4), kBool});
  for (const ScalarType dtype : {kFloat, kLong}) {
    EXPECT_TRUE(is_close(on_gpu(flags).to(dtype), flags.to(dtype)));
  }
}

TEST(Fill, FromATensorThatMayBeAmongTheElements) {
  const Tensor target = random_tensor({600});
  EXPECT_TRUE(matches_cpu("fill_.Tensor", {target, target.select(0, 300)}, kExactly));
  EXPECT_TRUE(matches_cpu("fill_.Tensor", {target, random_tensor({}, kLong)}, kExactly));
  EXPECT_TRUE(matches_cpu("fill_.Tensor", {target, wrap_number(0.25)}, kExactly));
  EXPECT_TRUE(fails_like_cpu("fill_.Scalar", {random_tensor({3}, kChar), 300}, "300"));
}

// The arguments of a factory: `first`, and then a dtype, no layout and the device.
Stack making(ScalarType dtype, Stack first) {
  first.insert(first.end(), {dtype, IValue(), Device(kCPU)});
  return first;
}

TEST(Ranges, MatchInEveryDtype) {
  for (const ScalarType dtype : kRealDtypes) {
    if (dtype == kBool) continue;
    EXPECT_TRUE(matches_cpu("arange.start_step", making(dtype, {100, 1, -7})));
    EXPECT_TRUE(matches_cpu("arange.start_step", making(dtype, {3, 3, 1})));
    for (const int steps : {0, 1, 2, 31, 301}) {
      EXPECT_TRUE(matches_cpu("linspace", making(dtype, {1, 101, steps}), kExactly));
      EXPECT_TRUE(matches_cpu("logspace", making(dtype, {1, 5, steps, 2.5})));
    }
  }
  EXPECT_TRUE(matches_cpu("arange.start_step", making(kFloat, {-1.5, 70, 0.1})));
  EXPECT_TRUE(matches_cpu("arange.start_step", making(kLong, {INT64_MIN, INT64_MAX, INT64_MAX})));
  const Scalar end = Complex<double>(2, -1);
  for (const ScalarType dtype : {kComplexFloat, kComplexDouble}) {
    EXPECT_TRUE(matches_cpu("linspace", making(dtype, {1, end, 9})));
    EXPECT_TRUE(matches_cpu("logspace", making(dtype, {1, end, 9, -2.0})));
  }
}

TEST(Ranges, IndicesOfTriangles) {
  for (const char* name : {"tril_indices", "triu_indices"}) {
    for (const auto& [rows, columns] : {std::pair(0, 3), {5, 70}, {70, 5}}) {
      for (const int64_t offset : {INT64_MIN, -9L, -1L, 0L, 2L, 40L, INT64_MAX}) {
        EXPECT_TRUE(matches_cpu(name, making(offset == 0 ? kInt : kLong, {rows, columns, offset})));
      }
    }
  }
}

}  // namespace
}  // namespace rush::testing
