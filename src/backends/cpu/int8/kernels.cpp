// Turns the int8 operators' tensors into the plain descriptions that the product takes.

#include <algorithm>

#include "backends/cpu/capability.h"
#include "backends/cpu/convolution/tensors.h"
#include "backends/cpu/gemm/fused_finish.h"
#include "backends/cpu/int8/product.h"
#include "backends/cpu/int8/sum_kernels.h"
#include "backends/cpu/int8/windows.h"
#include "backends/cpu/looked_up_rows.h"
#include "core/check.h"
#include "core/make_tensor.h"
#include "dispatch/kernel_freedoms.h"
#include "dispatch/narrow_speed.h"
#include "kernels/_int8_convolution.h"
#include "kernels/_int8_embedding.h"
#include "kernels/_int8_linear.h"
#include "kernels/_pack_int8_weight.h"
#include "ops/convolution/window.h"
#include "ops/matmul/int8_limits.h"

namespace rush::cpu {
namespace {

using namespace int8;
using int8_levels::levels_of;

Element element_of(const TensorBase& tensor) {
  if (tensor.dtype() == kFloat) return Element::Float;
  return tensor.dtype() == kChar ? Element::Signed : Element::Unsigned;
}

// With the dimension `channels` as the columns.
StridedRows rows_at(const void* data, const TensorBase& tensor, int64_t channels) {
  StridedRows rows(data, element_of(tensor), tensor.size(channels), tensor.stride(channels));
  for (int64_t dim = tensor.dim() - 1; dim >= 0; --dim) {
    if (dim != channels) rows.add_dimension(tensor.size(dim), tensor.stride(dim));
  }
  return rows;
}

StridedRows rows_of(const TensorBase& tensor, int64_t channels) {
  return tensor.defined() ? rows_at(tensor.data_ptr(), tensor, channels) : StridedRows();
}

RowParameters parameters_of(const TensorBase& scales, const TensorBase& zero_points) {
  const auto data = [](const TensorBase& x) { return x.defined() ? x.data_ptr<float>() : nullptr; };
  const auto step = [](const TensorBase& x) {
    return x.defined() && x.numel() > 1 ? x.stride(0) : 0;
  };
  return {data(scales), step(scales), data(zero_points), step(zero_points)};
}

PackedWeight weight_of(const TensorBase& packed, IntArrayRef sizes) {
  int64_t depth = 1;
  for (const int64_t size : sizes.slice(1)) depth *= size;
  const PackedWeight weight(packed.data_ptr<uint8_t>(), sizes[0], depth);
  check(packed.size(0) == weight.count() && packed.size(1) == weight.panel_bytes &&
            reinterpret_cast<uintptr_t>(weight.data) % alignof(PanelHeader) == 0,
        "packed does not hold a weight of sizes {}", sizes);
  return weight;
}

Epilogue epilogue_of(const Finish<float>& finish, const TensorBase& residual,
                     ArrayRef<double> residual_levels, ArrayRef<double> result_levels,
                     const TensorBase& out, int64_t channels) {
  Epilogue epilogue{.finish = finish,
                    .residual = rows_of(residual, channels),
                    .row_stride = rows_of(out, channels).row_stride()};
  if (epilogue.residual.element() != Element::Float) {
    epilogue.residual_levels = levels_of(residual_levels);
    epilogue.residual_levels.min = -unsigned_shift(epilogue.residual.element());
  }
  if (out.dtype() == kFloat) {
    epilogue.floats = out.data_ptr<float>();
  } else if (out.dtype() == kInt) {
    epilogue.sums = out.data_ptr<int32_t>();
  } else {
    epilogue.levels = static_cast<uint8_t*>(out.data_ptr());
    epilogue.result_levels = levels_of(result_levels);
  }
  return epilogue;
}

Headroom headroom_for(const TensorBase& weight) {
  // A layer that fans out this far scores a vocabulary, where small differences pick the word.
  constexpr int64_t kVocabularyFanOut = 16;
  if (!sum_kernels().headroom_pays()) return Headroom::None;
  return weight.size(0) >= kVocabularyFanOut * weight.size(1) ? Headroom::Quad : Headroom::Stretch;
}

TensorBase pack_weight(const TensorBase& weight, const TensorBase& scales,
                       const TensorBase& zero_points, bool rotate) {
  Panels<uint8_t> panels(nullptr, weight.size(0), weight.size(1));
  TensorBase packed =
      allocate_tensor(TensorSpec::contiguous({panels.count(), panels.panel_bytes}, kByte), kCPU);
  panels.data = packed.data_ptr<uint8_t>();
  const RowParameters parameters = parameters_of(scales, zero_points);
  if (weight.dtype() == kFloat) {
    pack_floats(weight.data_ptr<float>(), parameters, {headroom_for(weight), rotate}, panels);
  } else {
    pack_levels(static_cast<const uint8_t*>(weight.data_ptr()), weight.dtype() == kChar, parameters,
                panels);
  }
  return packed;
}

void linear(const TensorBase& input, const TensorBase& scales, const TensorBase& zero_points,
            const TensorBase& packed, IntArrayRef weight_size, const TensorBase& bias,
            const TensorBase& residual, int64_t activation, double alpha, double beta,
            ArrayRef<double> residual_levels, ArrayRef<double> result_levels, ScalarType /*dtype*/,
            const TensorBase& out) {
  if (out.numel() == 0) return;
  const PackedWeight weight = weight_of(packed, weight_size);
  check(input.dtype() == kFloat || !weight.form().is_rotated,
        "levels cannot be rotated, as the weight is");
  const int64_t last = input.dim() - 1;
  multiply(rows_of(input, last), parameters_of(scales, zero_points), weight,
           epilogue_of(fused_finish(bias, activation, alpha, beta), residual, residual_levels,
                       result_levels, out, last));
}

// The pixels that a window of one pixel, with no padding, reads.
StridedRows sampled_pixels(const TensorBase& input, IntArrayRef stride, IntArrayRef out_sizes) {
  StridedRows rows(input.data_ptr(), element_of(input), input.size(1), input.stride(1));
  for (int64_t dim = input.dim() - 1; dim >= 2; --dim) {
    if (out_sizes[dim] == 1) continue;
    rows.add_dimension(out_sizes[dim], input.stride(dim) * along(stride, dim - 2));
  }
  rows.add_dimension(input.size(0), input.stride(0));
  return rows;
}

void convolution(const TensorBase& input, const TensorBase& scales, const TensorBase& zero_points,
                 const TensorBase& packed, IntArrayRef weight_size, const TensorBase& bias,
                 const TensorBase& residual, int64_t activation, double alpha, double beta,
                 ArrayRef<double> residual_levels, ArrayRef<double> result_levels,
                 ScalarType /*dtype*/, IntArrayRef stride, IntArrayRef padding,
                 IntArrayRef dilation, const TensorBase& out) {
  if (out.numel() == 0) return;
  const PackedWeight weight = weight_of(packed, weight_size);
  check(!weight.form().is_rotated, "a convolution's weight must not be rotated");
  const RowParameters parameters = parameters_of(scales, zero_points);
  const Epilogue epilogue = epilogue_of(fused_finish(bias, activation, alpha, beta), residual,
                                        residual_levels, result_levels, out, 1);
  const bool pads = std::any_of(padding.begin(), padding.end(), [](int64_t x) { return x != 0; });
  if (weight.depth == input.size(1) && !pads) {
    return multiply(sampled_pixels(input, stride, out.sizes()), parameters, weight, epilogue);
  }
  check<ValueError>(input.dtype() == kFloat || is_level_of(input.dtype(), parameters.zero_point(0)),
                    "the input's zero point {} is not one of the levels of {}",
                    parameters.zero_point(0), input.dtype());
  convolve(shape_of({weight_size, stride, padding, dilation}, input.sizes(), out.sizes()),
           rows_of(input, 1), parameters, weight, epilogue);
}

void embedding(const TensorBase& packed, IntArrayRef weight_size, const TensorBase& indices,
               const TensorBase& out) {
  const PackedWeight weight = weight_of(packed, weight_size);
  // Every four elements are in a cache line of their own, so a few rows are worth a thread.
  constexpr int64_t kRowsPerThread = 16;
  for_each_looked_up_row(indices, weight.columns, kRowsPerThread, [&](int64_t i, int64_t row) {
    unpack_column(weight, row, out.data_ptr<float>() + i * weight.depth);
  });
}

// The input and the result may each be some of the channels of a wider tensor.
bool has_plain_rows(const Launch& launch, int64_t channels) {
  // A plan asks about tensors that have no memory.
  const auto is_plain = [&](const TensorBase& tensor) {
    return rows_at(nullptr, tensor, channels).is_plain();
  };
  return is_plain(launch.arguments[0].to_tensor()) && is_plain(launch.outputs[0]);
}

// With only two ports for its vectors, AVX-512 without VNNI multiplies bytes just 1.8 times as fast
// as floats.
bool outruns_winograd() {
  return capability() != Capability::Avx512 || !sum_kernels().headroom_pays();
}

}  // namespace

void register_int8_kernels() {
  kernels::_pack_int8_weight.set(kCPU, pack_weight);
  kernels::_int8_linear.set(kCPU, linear);
  kernels::_int8_convolution.set(kCPU, convolution);
  declare_freedoms(
      kernels::_int8_linear, kCPU,
      {.takes_strides =
           [](const Launch& launch) { return has_plain_rows(launch, launch.outputs[0].dim() - 1); },
       .may_overwrite = "residual"});
  declare_freedoms(kernels::_int8_convolution, kCPU,
                   {.takes_strides = [](const Launch& launch) { return has_plain_rows(launch, 1); },
                    .may_overwrite = "residual"});
  kernels::_int8_embedding.set(kCPU, embedding);
  declare_beats_winograd(NarrowKernels::Int8, kCPU, outruns_winograd);
}

}  // namespace rush::cpu
