// Turns the int8 operators' tensors into the plain descriptions that the product takes.

#include <algorithm>

#include "backends/cpu/gemm/fused_finish.h"
#include "backends/cpu/int8/product.h"
#include "backends/cpu/int8/sum_kernels.h"
#include "backends/cpu/int8/windows.h"
#include "core/check.h"
#include "core/make_tensor.h"
#include "kernels/_int8_convolution.h"
#include "kernels/_int8_embedding.h"
#include "kernels/_int8_linear.h"
#include "kernels/_pack_int8_weight.h"
#include "ops/convolution/window.h"
#include "ops/matmul/int8_limits.h"

namespace rush::cpu {
namespace {

using namespace int8;

Element element_of(const TensorBase& tensor) {
  if (tensor.dtype() == kFloat) return Element::Float;
  return tensor.dtype() == kChar ? Element::Signed : Element::Unsigned;
}

// With `channels` as the columns. None stays undefined.
StridedRows rows_of(const TensorBase& tensor, int64_t channels) {
  if (!tensor.defined()) return {};
  StridedRows rows(tensor.data_ptr(), element_of(tensor), tensor.size(channels),
                   tensor.stride(channels));
  for (int64_t dim = tensor.dim() - 1; dim >= 0; --dim) {
    if (dim != channels) rows.add_dimension(tensor.size(dim), tensor.stride(dim));
  }
  return rows;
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

// From a scale, a zero point and, for a result, the least and the greatest level.
Levels levels_of(ArrayRef<double> numbers) {
  Levels levels{.scale = static_cast<float>(numbers[0]),
                .zero_point = static_cast<int32_t>(numbers[1]),
                .inverse = static_cast<float>(1 / numbers[0])};
  if (numbers.size() == 4) {
    levels.min = static_cast<int32_t>(numbers[2]);
    levels.max = static_cast<int32_t>(numbers[3]);
  }
  return levels;
}

Epilogue epilogue_of(const Finish<float>& finish, StridedRows residual,
                     ArrayRef<double> residual_levels, ArrayRef<double> result_levels,
                     const TensorBase& out) {
  Epilogue epilogue{finish, std::move(residual)};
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

void multiply_rows(const StridedRows& left, const RowParameters& parameters,
                   const PackedWeight& weight, const Epilogue& epilogue) {
  multiply(
      left.rows(),
      [&](Interval rows, const LevelRows& out) { load_rows(left, parameters, rows, out); }, weight,
      epilogue);
}

TensorBase pack_weight(const TensorBase& weight, const TensorBase& scales,
                       const TensorBase& zero_points) {
  Panels<uint8_t> panels(nullptr, weight.size(0), weight.size(1));
  TensorBase packed =
      allocate_tensor(TensorSpec::contiguous({panels.count(), panels.panel_bytes}, kByte), kCPU);
  panels.data = packed.data_ptr<uint8_t>();
  const RowParameters parameters = parameters_of(scales, zero_points);
  if (weight.dtype() == kFloat) {
    const bool headroom_pays = sum_kernels().with_headroom.run != nullptr;
    pack_floats(weight.data_ptr<float>(), parameters, headroom_pays, panels);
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
  const int64_t last = input.dim() - 1;
  multiply_rows(rows_of(input, last), parameters_of(scales, zero_points),
                weight_of(packed, weight_size),
                epilogue_of(fused_finish(bias, activation, alpha, beta), rows_of(residual, last),
                            residual_levels, result_levels, out));
}

ConvolutionShape shape_of(const ConvolutionWindow& window, IntArrayRef input, IntArrayRef out) {
  const auto axis = [&](int64_t index) {
    if (index < 0) return ConvolutionAxis();
    return ConvolutionAxis{.input = input[index + 2],
                           .output = out[index + 2],
                           .taps = window.weight_sizes[index + 2],
                           .stride = along(window.stride, index),
                           .dilation = along(window.dilation, index),
                           .padding = along(window.padding, index)};
  };
  return {.batch = input[0],
          .groups = window.groups,
          .inputs = window.input_channels() / window.groups,
          .outputs = window.output_channels() / window.groups,
          .height = axis(window.rank() - 2),
          .width = axis(window.rank() - 1),
          .transposed = window.transposed,
          .depth = axis(window.rank() - 3)};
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
  const RowParameters parameters = parameters_of(scales, zero_points);
  const Epilogue epilogue = epilogue_of(fused_finish(bias, activation, alpha, beta),
                                        rows_of(residual, 1), residual_levels, result_levels, out);
  const bool pads = std::any_of(padding.begin(), padding.end(), [](int64_t x) { return x != 0; });
  if (weight.depth == input.size(1) && !pads) {
    return multiply_rows(sampled_pixels(input, stride, out.sizes()), parameters, weight, epilogue);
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
  parallel_for(0, indices.numel(), kRowsPerThread, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t row =
          indices.dtype() == kInt ? indices.data_ptr<int32_t>()[i] : indices.data_ptr<int64_t>()[i];
      check<IndexError>(row >= 0 && row < weight.columns,
                        "index {} is out of range for dimension 0 of size {}", row, weight.columns);
      unpack_column(weight, row, out.data_ptr<float>() + i * weight.depth);
    }
  });
}

}  // namespace

void register_int8_kernels() {
  kernels::_pack_int8_weight.set(kCPU, pack_weight);
  kernels::_int8_linear.set(kCPU, linear);
  kernels::_int8_convolution.set(kCPU, convolution);
  kernels::_int8_embedding.set(kCPU, embedding);
}

}  // namespace rush::cpu
