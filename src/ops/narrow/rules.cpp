#include "core/check.h"
#include "core/tensor_spec.h"
#include "ops/convolution/window.h"
#include "ops/matmul/check_epilogue.h"
#include "ops/narrow/weight_format.h"

namespace rush::rules {
namespace {

void check_format(int64_t format) {
  check(format >= 0 && format <= static_cast<int64_t>(WeightFormat::Grouped4),
        "there is no weight format number {}", format);
}

// Only the back end knows how large it must be.
void check_packed(const TensorBase& packed, int64_t format) {
  check_format(format);
  check(packed.dtype() == kByte && packed.dim() == 1 && packed.is_contiguous(),
        "packed must come from _pack_narrow_weight");
}

}  // namespace

void _pack_narrow_weight(const TensorBase& weight, int64_t format) {
  check_format(format);
  check(weight.dim() == 2 && weight.numel() > 0,
        "weight must be a matrix that is not empty, but has sizes {}", weight.sizes());
  check(weight.dtype() == kFloat, "weight must be float32, but is {}", weight.dtype());
}

TensorSpec _narrow_linear(const TensorBase& input, const TensorBase& packed, int64_t format,
                          int64_t out_features, const TensorBase& bias, const TensorBase& residual,
                          int64_t activation, double /*alpha*/, double /*beta*/) {
  check_packed(packed, format);
  check(input.dtype() == kFloat, "input must be float32, but is {}", input.dtype());
  check(input.dim() > 0 && input.size(-1) > 0 && out_features > 0,
        "an input of sizes {} cannot give {} features", input.sizes(), out_features);
  check(!bias.defined() || bias.sizes() == IntArrayRef(out_features),
        "bias must be a vector of {} elements", out_features);
  DimVector sizes = input.sizes();
  sizes.back() = out_features;
  TensorSpec result = TensorSpec::contiguous(sizes, kFloat);
  check_epilogue(result, bias, residual, activation);
  return result;
}

TensorSpec _narrow_embedding(const TensorBase& packed, int64_t format, int64_t rows,
                             int64_t features, const TensorBase& indices) {
  check_packed(packed, format);
  check(rows > 0 && features > 0, "a table of {} by {} is empty", rows, features);
  check(indices.dtype() == kLong || indices.dtype() == kInt,
        "indices must be int64 or int32, but are {}", indices.dtype());
  check(indices.is_contiguous(), "indices must be contiguous");
  DimVector sizes = indices.sizes();
  sizes.push_back(features);
  return TensorSpec::contiguous(sizes, kFloat);
}

TensorSpec _narrow_convolution(const TensorBase& input, const TensorBase& packed, int64_t format,
                               IntArrayRef weight_size, const TensorBase& bias,
                               const TensorBase& residual, IntArrayRef stride, IntArrayRef padding,
                               IntArrayRef dilation, int64_t activation, double /*alpha*/,
                               double /*beta*/) {
  check_packed(packed, format);
  check(weight_size.size() > 1 && weight_size[1] > 0, "the weight has no input channels");
  TensorSpec result =
      convolution_result(input, bias, {weight_size, stride, padding, dilation, false, {}}, kFloat);
  check_epilogue(result, bias, residual, activation);
  return result;
}

}  // namespace rush::rules
