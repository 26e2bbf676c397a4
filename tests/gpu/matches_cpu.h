#pragma once

// Runs operators on the CPU and on a GPU, real or simulated, and compares what they give.
//
//   EXPECT_TRUE(matches_cpu("sum.dim_IntList", {strided(random_tensor({3, 65})), ints({1})}));

#include <gtest/gtest.h>

#include <functional>
#include <optional>
#include <string_view>

#include <rushlight/tensor.h>

#include "dispatch/ivalue.h"

namespace rush::testing {

inline constexpr ScalarType kFloatDtypes[] = {kFloat, kDouble, kHalf, kBFloat16};
inline constexpr ScalarType kIntegerDtypes[] = {kLong, kInt, kShort, kChar, kByte};
inline constexpr ScalarType kRealDtypes[] = {kFloat, kDouble, kHalf, kBFloat16, kLong,
                                             kInt,   kShort,  kChar, kByte,     kBool};

// Each back end's test program defines these.
extern const DeviceType kGpu;
bool is_simulated();

// Making arguments. All of these are CPU tensors whose last element ends their storage.

/// From `low` up to, but without, `high`. Unsigned dtypes start no lower than 0, and half of all
/// bools are true. The values depend only on the test's name and on the calls that it made before.
Tensor random_tensor(IntArrayRef sizes, ScalarType dtype = kFloat, double low = -4,
                     double high = 4);
/// A 1-d tensor.
Tensor tensor_with(ArrayRef<double> values, ScalarType dtype = kFloat);

/// The same values, dense, one element past an aligned address.
Tensor misaligned(const Tensor& tensor);
/// The same values, with a gap after each element and another after each row.
Tensor strided(const Tensor& tensor);
/// The same values, dense, with the first dimension innermost.
Tensor column_major(const Tensor& tensor);

inline IValue ints(IntArrayRef list) { return list; }
inline IValue tensors(ArrayRef<TensorBase> list) { return list; }

// Moving and calling.

/// A copy of the whole storage, viewed with the same strides and offset.
Tensor on_gpu(const Tensor& tensor);
Tensor on_cpu(const Tensor& tensor);

/// `name` is "add.Tensor" or "torchvision::nms". Trailing defaults may be left out.
Stack call(std::string_view name, Stack arguments);
inline Tensor tensor_at(const Stack& values, size_t index) {
  return Tensor(values.at(index).to_tensor());
}
/// The first result of `call`.
Tensor result_of(std::string_view name, Stack arguments);

// Comparing.

/// |actual - expected| <= absolute + relative * |expected|. Integers and bools must be equal, and
/// NaNs and infinities must be in the same places. Where none is given, the tolerance is that of
/// `torch.testing.assert_close` for the dtype.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};
inline constexpr Tolerance kExactly;

/// Compares dtypes, sizes and values. The tensors may be on any device.
::testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected,
                                    std::optional<Tolerance> tolerance = {});

/// Calls an operator on copies of `arguments`, once on each device, and compares the results.
/// Arguments that share memory still do, and their whole storages are compared afterwards, which
/// covers in-place operators and stray writes. Numbers stay numbers, and a `Device` becomes each
/// device in turn.
::testing::AssertionResult matches_cpu(std::string_view name, const Stack& arguments,
                                       std::optional<Tolerance> tolerance = {});
/// The same, for any computation.
::testing::AssertionResult matches_cpu(const std::function<Stack(const Stack&)>& compute,
                                       const Stack& arguments,
                                       std::optional<Tolerance> tolerance = {});

/// Whether the call throws on both devices, with the same type of error. On a GPU the error may
/// come as late as the copy of the results. Its message must hold `phrase`.
::testing::AssertionResult fails_like_cpu(std::string_view name, const Stack& arguments,
                                          std::string_view phrase);

}  // namespace rush::testing
