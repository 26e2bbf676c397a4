#include <optional>

#include "backends/cpu/gemm/fused_finish.h"
#include "backends/cpu/gemm/gemm.h"
#include "backends/cpu/gemm/packing.h"
#include "backends/cpu/looked_up_rows.h"
#include "core/check.h"
#include "core/make_tensor.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_pack_linear_weight.h"
#include "kernels/_packed_embedding.h"
#include "kernels/_packed_linear.h"

namespace rush::cpu {
namespace {

// `tensor`, broadcast to the leading sizes of `input`, as one matrix if its rows are evenly spaced.
std::optional<Matrix<const float>> as_matrix(const TensorBase& tensor, const TensorBase& input,
                                             int64_t columns) {
  const auto stride_from_end = [&](int64_t place) {
    return place > tensor.dim() || tensor.size(-place) == 1 ? 0 : tensor.stride(-place);
  };
  Matrix<const float> matrix{tensor.data_ptr<float>(), 1, columns, 0, stride_from_end(1)};
  for (int64_t place = 2; place <= input.dim(); ++place) {
    if (input.size(-place) == 0) return matrix.block({}, {0, columns});
    if (input.size(-place) == 1) continue;
    if (matrix.rows == 1) matrix.row_stride = stride_from_end(place);
    if (tensor.numel() > 0 && stride_from_end(place) != matrix.rows * matrix.row_stride)
      return std::nullopt;
    matrix.rows *= input.size(-place);
  }
  return matrix;
}

TensorBase pack_weight(const TensorBase& weight) {
  const int64_t inputs = weight.size(1);
  const int64_t outputs = weight.size(0);
  TensorBase packed = allocate_tensor(
      TensorSpec::contiguous({inputs, packed_size<float>(1, outputs)}, kFloat), kCPU);
  if (weight.numel() == 0) return packed;
  pack_in_parallel<float>(
      {weight.data_ptr<float>(), inputs, outputs, weight.stride(1), weight.stride(0)},
      packed.data_ptr<float>());
  return packed;
}

bool accepts(const TensorBase& input, const TensorBase& /*packed*/, int64_t out_features,
             const TensorBase& bias, const TensorBase& residual, int64_t /*activation*/,
             double /*alpha*/, double /*beta*/) {
  return is_plain_bias(bias, out_features) && as_matrix(input, input, input.size(-1)) &&
         (!residual.defined() || as_matrix(residual, input, out_features));
}

bool takes_strides(const Launch& launch) {
  const TensorBase& input = argument_of(launch, "input").to_tensor();
  const auto has_even_rows = [&](const TensorBase& tensor) {
    if (!tensor.defined()) return true;
    const auto matrix = as_matrix(tensor, input, tensor.dim() > 0 ? tensor.size(-1) : 1);
    return matrix && matrix->has_contiguous_rows();
  };
  const TensorBase& out = launch.outputs[0];
  return has_even_rows(input) && has_even_rows(out) &&
         has_even_rows(argument_of(launch, "residual").to_tensor()) &&
         is_plain_bias(argument_of(launch, "bias").to_tensor(), out.size(-1));
}

void packed_linear(const TensorBase& input, const TensorBase& packed, int64_t out_features,
                   const TensorBase& bias, const TensorBase& residual, int64_t activation,
                   double alpha, double beta, const TensorBase& out) {
  check(packed.size(1) == packed_size<float>(1, out_features),
        "packed does not hold a weight with {} output features", out_features);
  if (out.numel() == 0) return;
  Gemm<float> gemm;
  gemm.left.first = *as_matrix(input, input, input.size(-1));
  gemm.right.first = {packed.data_ptr<float>(), input.size(-1), out_features};
  gemm.right_is_packed = true;
  const int64_t rows = gemm.left.first.rows;
  gemm.out.first = {out.data_ptr<float>(), rows, out_features,
                    rows > 1 ? as_matrix(out, input, out_features)->row_stride : out_features};
  if (residual.defined()) gemm.addend.first = *as_matrix(residual, input, out_features);
  gemm.finish = fused_finish(bias, activation, alpha, beta);
  run_gemm(gemm);
}

void packed_embedding(const TensorBase& packed, int64_t rows, const TensorBase& indices,
                      const TensorBase& out) {
  check(packed.size(1) == packed_size<float>(1, rows), "packed does not hold {} rows", rows);
  const int64_t features = packed.size(0);
  // Every element is in a cache line of its own, so a few rows are worth a thread.
  constexpr int64_t kRowsPerThread = 8;
  for_each_looked_up_row(indices, rows, kRowsPerThread, [&](int64_t i, int64_t row) {
    unpack_column(packed.data_ptr<float>(), features, rows, row,
                  out.data_ptr<float>() + i * features);
  });
}

}  // namespace

void register_packed_linear_kernels() {
  kernels::_pack_linear_weight.set(kCPU, pack_weight);
  kernels::_packed_linear.set(kCPU, packed_linear, accepts);
  declare_freedoms(kernels::_packed_linear, kCPU,
                   {.takes_strides = takes_strides, .may_overwrite = "residual"});
  kernels::_packed_embedding.set(kCPU, packed_embedding);
}

}  // namespace rush::cpu
