#include <algorithm>

#include "core/check.h"
#include "core/tensor_spec.h"
#include "ops/convolution/window.h"
#include "ops/matmul/check_epilogue.h"
#include "ops/matmul/int8_limits.h"

namespace rush::rules {
namespace {

void check_weight_size(IntArrayRef sizes) {
  int64_t depth = 1;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    check(sizes[dim] > 0, "the weight must not be empty, but has sizes {}", sizes);
    if (dim == 0) continue;
    check(sizes[dim] <= kMaxInt8Depth / depth,
          "a weight of sizes {} has more than {} inputs for each output", sizes, kMaxInt8Depth);
    depth *= sizes[dim];
  }
}

void check_packed(const TensorBase& packed, IntArrayRef weight_size) {
  check(packed.dtype() == kByte && packed.dim() == 2 && packed.is_contiguous(),
        "packed must come from _pack_int8_weight");
  check_weight_size(weight_size);
}

void check_parameter(const char* name, const TensorBase& values, int64_t rows) {
  if (!values.defined()) return;
  check(values.dtype() == kFloat && values.dim() == 1 &&
            (values.numel() == 1 || values.numel() == rows),
        "{} must be a float32 vector of 1 or {} elements, but is {} of sizes {}", name, rows,
        values.dtype(), values.sizes());
}

void check_operand(const TensorBase& operand, const TensorBase& scales,
                   const TensorBase& zero_points, int64_t rows) {
  check(operand.dtype() == kFloat || is_8_bit_level(operand.dtype()),
        "expected float32, int8 or uint8, but got {}", operand.dtype());
  check(operand.dtype() != kFloat || !zero_points.defined(), "float32 has no zero points");
  check_parameter("scales", scales, rows);
  check_parameter("zero_points", zero_points, rows);
}

void check_input(const TensorBase& input, const TensorBase& scales, const TensorBase& zero_points,
                 int64_t rows) {
  check_operand(input, scales, zero_points, rows);
  check(input.dtype() != kFloat || !scales.defined(), "a float32 input has no scales");
}

// A scale, and then `count` - 1 levels.
void check_levels(const char* name, ArrayRef<double> numbers, size_t count, ScalarType dtype) {
  check(is_8_bit_level(dtype), "{} go with int8 or uint8, but got {}", name, dtype);
  check(numbers.size() == count && std::all_of(numbers.begin() + 1, numbers.end(),
                                               [&](double x) { return is_level_of(dtype, x); }),
        "{} must be a scale and {} levels of {}", name, count - 1, dtype);
}

struct Ending {
  const TensorBase& bias;
  const TensorBase& residual;
  int64_t activation;
  ArrayRef<double> residual_levels;
  ArrayRef<double> result_levels;
};

void check_ending(const TensorSpec& result, int64_t channels, const Ending& ending) {
  check_epilogue(result, ending.bias, {}, ending.activation);
  if (ending.bias.defined()) {
    check(ending.bias.sizes().equals(channels) && ending.bias.is_contiguous(),
          "bias must be {} adjacent elements, but has sizes {}", channels, ending.bias.sizes());
  }
  if (const TensorBase& residual = ending.residual; residual.defined()) {
    check(residual.sizes() == IntArrayRef(result.sizes),
          "residual must have the result's sizes {}, but has {}", IntArrayRef(result.sizes),
          residual.sizes());
    if (residual.dtype() != kFloat) {
      check_levels("residual_levels", ending.residual_levels, 2, residual.dtype());
    }
  }
  if (result.dtype != kFloat) check_levels("result_levels", ending.result_levels, 4, result.dtype);
}

}  // namespace

void _pack_int8_weight(const TensorBase& weight, const TensorBase& scales,
                       const TensorBase& zero_points, bool rotate) {
  check(!rotate || weight.dtype() == kFloat, "levels cannot be rotated");
  check(weight.dim() == 2 && weight.is_contiguous(),
        "weight must be a contiguous matrix, but has sizes {} and strides {}", weight.sizes(),
        weight.strides());
  check_weight_size(weight.sizes());
  check_operand(weight, scales, zero_points, weight.size(0));
}

TensorSpec _int8_linear(const TensorBase& input, const TensorBase& scales,
                        const TensorBase& zero_points, const TensorBase& packed,
                        IntArrayRef weight_size, const TensorBase& bias, const TensorBase& residual,
                        int64_t activation, double /*alpha*/, double /*beta*/,
                        ArrayRef<double> residual_levels, ArrayRef<double> result_levels,
                        ScalarType dtype) {
  check_packed(packed, weight_size);
  check(weight_size.size() == 2 && input.dim() > 0 && input.size(-1) == weight_size[1],
        "cannot multiply an input of sizes {} by a weight of sizes {}", input.sizes(), weight_size);
  check_input(input, scales, zero_points, input.numel() / weight_size[1]);
  DimVector sizes = input.sizes();
  sizes.back() = weight_size[0];
  TensorSpec result = TensorSpec::contiguous(sizes, dtype);
  if (dtype == kInt) {
    check(input.dtype() != kFloat && !scales.defined() && !zero_points.defined() &&
              !bias.defined() && !residual.defined() && activation == 0,
          "an int32 result is the plain sums of products of levels, and takes nothing else");
  } else {
    check_ending(result, weight_size[0],
                 {bias, residual, activation, residual_levels, result_levels});
  }
  return result;
}

TensorSpec _int8_convolution(const TensorBase& input, const TensorBase& scales,
                             const TensorBase& zero_points, const TensorBase& packed,
                             IntArrayRef weight_size, const TensorBase& bias,
                             const TensorBase& residual, int64_t activation, double /*alpha*/,
                             double /*beta*/, ArrayRef<double> residual_levels,
                             ArrayRef<double> result_levels, ScalarType dtype, IntArrayRef stride,
                             IntArrayRef padding, IntArrayRef dilation) {
  check_packed(packed, weight_size);
  check_input(input, scales, zero_points, 1);
  TensorSpec result =
      convolution_result(input, {}, {weight_size, stride, padding, dilation}, input.dtype());
  result.dtype = dtype;
  check_ending(result, weight_size[0],
               {bias, residual, activation, residual_levels, result_levels});
  return result;
}

TensorSpec _int8_embedding(const TensorBase& packed, IntArrayRef weight_size,
                           const TensorBase& indices) {
  check_packed(packed, weight_size);
  check(weight_size.size() == 2, "the weight must be a matrix, but has sizes {}", weight_size);
  check(indices.dtype() == kLong || indices.dtype() == kInt,
        "indices must be int64 or int32, but are {}", indices.dtype());
  check(indices.is_contiguous(), "indices must be contiguous");
  DimVector sizes = indices.sizes();
  sizes.push_back(weight_size[1]);
  return TensorSpec::contiguous(sizes, kFloat);
}

}  // namespace rush::rules
