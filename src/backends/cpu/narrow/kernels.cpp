// Turns the narrow operators' tensors into the descriptions that the products take.

#include "backends/cpu/convolution/tensors.h"
#include "backends/cpu/gemm/fused_finish.h"
#include "backends/cpu/looked_up_rows.h"
#include "backends/cpu/narrow/pairs.h"
#include "backends/cpu/narrow/products.h"
#include "core/check.h"
#include "core/make_tensor.h"
#include "core/shape.h"
#include "dispatch/kernel_freedoms.h"
#include "dispatch/narrow_speed.h"
#include "kernels/_narrow_convolution.h"
#include "kernels/_narrow_embedding.h"
#include "kernels/_narrow_linear.h"
#include "kernels/_pack_narrow_weight.h"

namespace rush::cpu {
namespace {

NarrowMatrix matrix_in(const TensorBase& packed, int64_t format, int64_t outputs, int64_t inputs) {
  const NarrowMatrix matrix{&panel_format(static_cast<WeightFormat>(format)),
                            packed.data_ptr<uint8_t>(), inputs, outputs};
  // No format has under half a byte for a weight, so the first test keeps the second in range.
  check(checked_numel({outputs, inputs}) <= 2 * packed.numel() && matrix.bytes() == packed.numel(),
        "packed does not hold a weight of {} by {} in this format", outputs, inputs);
  return matrix;
}

Results results_in(const TensorBase& out, int64_t columns, const TensorBase& residual,
                   const Finish<float>& finish) {
  return {out.data_ptr<float>(), residual.defined() ? residual.data_ptr<float>() : nullptr, columns,
          finish};
}

TensorBase pack_weight(const TensorBase& weight, int64_t format) {
  const NarrowMatrix matrix{&panel_format(static_cast<WeightFormat>(format)), nullptr,
                            weight.size(1), weight.size(0)};
  TensorBase packed = allocate_tensor(TensorSpec::contiguous({matrix.bytes()}, kByte), kCPU);
  pack_panels(
      *matrix.format,
      {weight.data_ptr<float>(), matrix.depth, matrix.columns, weight.stride(1), weight.stride(0)},
      packed.data_ptr<uint8_t>());
  return packed;
}

bool accepts_linear(const TensorBase& input, const TensorBase& /*packed*/, int64_t /*format*/,
                    int64_t out_features, const TensorBase& bias, const TensorBase& residual,
                    int64_t /*activation*/, double /*alpha*/, double /*beta*/) {
  if (!input.is_contiguous() || !is_plain_bias(bias, out_features)) return false;
  if (!residual.defined()) return true;
  DimVector sizes = input.sizes();
  if (!sizes.empty()) sizes.back() = out_features;
  return residual.is_contiguous() && residual.sizes() == IntArrayRef(sizes);
}

void narrow_linear(const TensorBase& input, const TensorBase& packed, int64_t format,
                   int64_t out_features, const TensorBase& bias, const TensorBase& residual,
                   int64_t activation, double alpha, double beta, const TensorBase& out) {
  const NarrowMatrix weight = matrix_in(packed, format, out_features, input.size(-1));
  if (out.numel() == 0) return;
  multiply_narrow(
      {input.data_ptr<float>(), out.numel() / out_features, weight,
       results_in(out, out_features, residual, fused_finish(bias, activation, alpha, beta))});
}

void narrow_embedding(const TensorBase& packed, int64_t format, int64_t rows, int64_t features,
                      const TensorBase& indices, const TensorBase& out) {
  const NarrowMatrix table = matrix_in(packed, format, rows, features);
  // A row brings its whole panel from memory, so a few are worth a thread.
  constexpr int64_t kRowsPerThread = 4;
  for_each_looked_up_row(indices, rows, kRowsPerThread, [&](int64_t i, int64_t row) {
    read_column(table, row, out.data_ptr<float>() + i * features);
  });
}

bool accepts_convolution(const TensorBase& input, const TensorBase& /*packed*/, int64_t /*format*/,
                         IntArrayRef weight_size, const TensorBase& bias,
                         const TensorBase& residual, IntArrayRef stride, IntArrayRef padding,
                         IntArrayRef dilation, int64_t /*activation*/, double /*alpha*/,
                         double /*beta*/) {
  const TensorSpec result =
      convolution_result(input, bias, {weight_size, stride, padding, dilation, false, {}}, kFloat);
  const TensorSpec dense{input.sizes(), channels_last_strides_of(input.sizes()), kFloat};
  return is_plain_bias(bias, weight_size[0]) && lies_as_result(input, dense) &&
         lies_as_result(residual, result);
}

void narrow_convolution(const TensorBase& input, const TensorBase& packed, int64_t format,
                        IntArrayRef weight_size, const TensorBase& bias, const TensorBase& residual,
                        IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,
                        int64_t activation, double alpha, double beta, const TensorBase& out) {
  const ConvolutionShape shape =
      shape_of({weight_size, stride, padding, dilation, false, {}}, input.sizes(), out.sizes());
  const NarrowMatrix weight =
      matrix_in(packed, format, shape.outputs, shape.taps() * round_up(shape.inputs, kWeightGroup));
  if (out.numel() == 0) return;
  convolve_narrow(
      {shape, input.data_ptr<float>(), weight,
       results_in(out, shape.outputs, residual, fused_finish(bias, activation, alpha, beta))});
}

// Vectors multiply bfloat16 at most twice as fast as floats.
bool outruns_winograd() { return pair_kernels() != nullptr && pair_kernels()->uses_tiles; }

}  // namespace

void register_narrow_kernels() {
  kernels::_pack_narrow_weight.set(kCPU, pack_weight);
  kernels::_narrow_linear.set(kCPU, narrow_linear, accepts_linear);
  kernels::_narrow_embedding.set(kCPU, narrow_embedding);
  kernels::_narrow_convolution.set(kCPU, narrow_convolution, accepts_convolution);
  declare_beats_winograd(NarrowKernels::BFloat16, kCPU, outruns_winograd);
  declare_freedoms(kernels::_narrow_linear, kCPU, {.may_overwrite = "residual"});
  declare_freedoms(kernels::_narrow_convolution, kCPU, {.may_overwrite = "residual"});
}

}  // namespace rush::cpu
