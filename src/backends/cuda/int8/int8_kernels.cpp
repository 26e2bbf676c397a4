// The int8 operators: a kernel of ours writes signed levels, cuBLASLt or cuDNN multiplies them, and
// another turns the sums into the result.

#include <algorithm>

#include "backends/cuda/int8/finish_sums.h"
#include "backends/cuda/libraries/dense_array.h"
#include "backends/cuda/products/looked_up_rows.h"
#include "backends/cuda/products/product.h"
#include "backends/cuda/runtime/transfer.h"
#include "core/check.h"
#include "kernels/_int8_convolution.h"
#include "kernels/_int8_embedding.h"
#include "kernels/_int8_linear.h"
#include "kernels/_pack_int8_weight.h"
#include "ops/convolution/window.h"

namespace rush::cuda_backend {
namespace {

// The arguments that say what becomes of the sums, with the residual laid out as the result is.
class Ending {
 public:
  Ending(const TensorBase& bias, const TensorBase& residual, Activator activator,
         ArrayRef<double> residual_levels, ArrayRef<double> result_levels, const TensorBase& out)
      : residual_(residual.defined() ? DenseArray::to_read(residual, out.strides()) : DenseArray()),
        epilogue_{.out = out.data_ptr(),
                  .dtype = out.dtype(),
                  .bias = bias.defined() ? bias.data_ptr<float>() : nullptr,
                  .residual = residual_.data(),
                  .residual_dtype = residual.defined() ? residual.dtype() : kFloat,
                  .activator = activator} {
    if (epilogue_.residual_dtype != kFloat)
      epilogue_.residual_levels = int8_levels::levels_of(residual_levels);
    if (out.element_size() == 1) epilogue_.result_levels = int8_levels::levels_of(result_levels);
  }

  const LevelEpilogue& epilogue() const { return epilogue_; }

 private:
  DenseArray residual_;
  LevelEpilogue epilogue_;
};

void multiply_rows(LevelSource source, int64_t rows, const PackedWeight& weight,
                   const Ending& ending) {
  const bool rotates = weight.form == WeightForm::Rotated;
  const Scratch rotated(rotates ? rows * weight.depth * sizeof(float) : 0);
  if (rotates) {
    rotate_rows(static_cast<const float*>(source.data), rows, weight.depth, rotated.as<float>());
    source.data = rotated.data();
  }
  const Scratch levels(rows * weight.pitch);
  const Scratch of_rows(rows * sizeof(SignedLevels));
  write_rows(source, rows, weight.depth, levels.as<int8_t>(), of_rows.as<SignedLevels>());
  const Scratch sums(rows * weight.rows * sizeof(int32_t));
  multiply({.dtype = kChar,
            .shape = {.rows = rows, .columns = weight.rows, .depth = weight.pitch},
            .left = {levels.data(), weight.pitch},
            .right = {weight.levels, 1, weight.pitch},
            .out = sums.data(),
            .out_stride = weight.rows,
            .widens = true});
  finish_sums({sums.data(), kInt, rows, of_rows.as<SignedLevels>(), 1}, weight, ending.epilogue());
}

void linear(const TensorBase& input, const TensorBase& scales, const TensorBase& zero_points,
            const TensorBase& packed, IntArrayRef weight_size, const TensorBase& bias,
            const TensorBase& residual, int64_t activation, double alpha, double beta,
            ArrayRef<double> residual_levels, ArrayRef<double> result_levels, ScalarType /*dtype*/,
            const TensorBase& out) {
  if (out.numel() == 0) return;
  const PackedWeight weight = PackedWeight::of(packed, weight_size);
  check(input.dtype() == kFloat || weight.form != WeightForm::Rotated,
        "levels cannot be rotated, as the weight is");
  multiply_rows(LevelSource::of(as_contiguous(input), scales, zero_points),
                input.numel() / weight.depth, weight,
                Ending(bias, residual, Activator::of(activation, alpha, beta), residual_levels,
                       result_levels, out));
}

// The weight with as many channels as `write_images` gives, if it has fewer.
Scratch with_padded_channels(const PackedWeight& weight, int64_t channels) {
  const int64_t padded = in_level_units(channels);
  if (padded == channels) return {};
  const int64_t taps = weight.depth / channels;
  Scratch copy(weight.rows * taps * padded);
  fill_bytes(copy.data(), 0, copy.bytes());
  const DimVector sizes{weight.rows, taps, channels};
  copy_elements({weight.levels, kChar, sizes, {weight.pitch, channels, 1}},
                {copy.data(), kChar, sizes, {taps * padded, padded, 1}});
  return copy;
}

// cuDNN would pad with level 0 and not with the zero point, so it gets images that are padded.
void convolve_images(const LevelSource& source, const ConvolutionShape& shape,
                     const PackedWeight& weight, const Ending& ending) {
  ConvolutionShape padded = shape;
  padded.inputs = in_level_units(shape.inputs);
  padded.outputs = weight.rows;
  int64_t pixels = 1;
  for (ConvolutionAxis& axis : padded.axes) {
    axis.input += 2 * std::exchange(axis.padding, 0);
    pixels *= axis.output;
  }
  const Scratch levels(checked_numel(padded.sizes_of(Role::X)));
  const Scratch of_images(shape.batch * sizeof(SignedLevels));
  write_images(source, shape, levels.as<int8_t>(), of_images.as<SignedLevels>());
  const Scratch wider = with_padded_channels(weight, shape.inputs);
  const Scratch sums(checked_numel(padded.sizes_of(Role::Y)) * sizeof(float));
  convolve({.result = Role::Y,
            .dtype = kChar,
            .shape = padded,
            .channels_last = true,
            .x = levels.data(),
            .w = wider.data() != nullptr ? wider.data() : weight.levels,
            .y = sums.data()});
  finish_sums({sums.data(), kFloat, shape.batch * pixels, of_images.as<SignedLevels>(), pixels},
              weight, ending.epilogue());
}

void convolution(const TensorBase& input, const TensorBase& scales, const TensorBase& zero_points,
                 const TensorBase& packed, IntArrayRef weight_size, const TensorBase& bias,
                 const TensorBase& residual, int64_t activation, double alpha, double beta,
                 ArrayRef<double> residual_levels, ArrayRef<double> result_levels,
                 ScalarType /*dtype*/, IntArrayRef stride, IntArrayRef padding,
                 IntArrayRef dilation, const TensorBase& out) {
  if (out.numel() == 0) return;
  const PackedWeight weight = PackedWeight::of(packed, weight_size);
  check(weight.form != WeightForm::Rotated, "a convolution's weight must not be rotated");
  const Ending ending(bias, residual, Activator::of(activation, alpha, beta), residual_levels,
                      result_levels, out);
  // A window of one pixel makes a product of the pixels that it reads.
  const bool is_product =
      weight.depth == input.size(1) &&
      std::all_of(padding.begin(), padding.end(), [](auto x) { return x == 0; });
  DimVector sizes = input.sizes();
  DimVector strides = input.strides();
  for (int64_t dim = 2; is_product && dim < input.dim(); ++dim) {
    sizes[dim] = out.size(dim);
    if (sizes[dim] > 1) strides[dim] *= along(stride, dim - 2);
  }
  const DenseArray pixels = DenseArray::to_read({input.data_ptr(), input.dtype(), sizes, strides},
                                                channels_last_strides_of(sizes));
  LevelSource source = LevelSource::of(input, scales, zero_points);
  source.data = pixels.data();
  if (is_product) return multiply_rows(source, out.numel() / weight.outputs, weight, ending);
  convolve_images(source, shape_of({weight_size, stride, padding, dilation}, sizes, out.sizes()),
                  weight, ending);
}

void embedding(const TensorBase& packed, IntArrayRef weight_size, const TensorBase& indices,
               const TensorBase& out) {
  const PackedWeight weight = PackedWeight::of(packed, weight_size);
  look_up_rows({weight.levels, weight.outputs, weight.pitch, weight.scales, weight.zero_points},
               indices, out);
  if (weight.form == WeightForm::Rotated)
    rotate_rows(out.data_ptr<float>(), indices.numel(), weight.depth, out.data_ptr<float>());
}

}  // namespace

void register_int8_kernels() {
  kernels::_pack_int8_weight.set(kCUDA, pack_int8_weight);
  kernels::_int8_linear.set(kCUDA, linear);
  kernels::_int8_convolution.set(kCUDA, convolution);
  kernels::_int8_embedding.set(kCUDA, embedding);
}

}  // namespace rush::cuda_backend
