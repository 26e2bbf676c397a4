// mm, bmm, addmm, baddbmm and _grouped_mm.

#include <algorithm>

#include "backends/cpu/copy.h"
#include "backends/cpu/gemm/gemm.h"
#include "backends/cpu/gemm/partition.h"
#include "backends/cpu/scratch.h"
#include "backends/cpu/staged.h"
#include "core/visit_dtype.h"
#include "kernels/_grouped_mm.h"
#include "kernels/addmm.h"
#include "kernels/baddbmm.h"
#include "kernels/bmm.h"
#include "kernels/mm.h"
#include "ops/matmul/groups.h"

namespace rush::cpu {
namespace {

// out = beta * addend + alpha * left x right. The addend broadcasts, and may be undefined.
struct Arguments {
  const TensorBase& addend;
  const TensorBase& left;
  const TensorBase& right;
  const TensorBase& out;
  Scalar beta = 0;
  Scalar alpha = 1;
};

// 0 for a dimension that is missing or has size 1, as broadcasting needs.
int64_t stride_from_end(const TensorBase& tensor, int64_t place) {
  return place > tensor.dim() || tensor.size(-place) == 1 ? 0 : tensor.stride(-place);
}

template <class T>
Batch<T> batch_of(const TensorBase& tensor, IntArrayRef sizes) {
  const int64_t columns = sizes.back();
  return {{static_cast<T*>(tensor.data_ptr()), sizes[sizes.size() - 2], columns,
           stride_from_end(tensor, 2), columns == 1 ? 1 : stride_from_end(tensor, 1)},
          stride_from_end(tensor, 3)};
}

template <class T>
struct Operands {
  explicit Operands(const Arguments& arguments)
      : is_batch(arguments.out.dim() == 3),
        count(is_batch ? arguments.out.size(0) : 1),
        left(batch_of<const T>(arguments.left, arguments.left.sizes())),
        right(batch_of<const T>(arguments.right, arguments.right.sizes())),
        out(batch_of<T>(arguments.out, arguments.out.sizes())),
        alpha(arguments.alpha.to<ComputeType<T>>()),
        beta(arguments.beta.to<ComputeType<T>>()) {
    // With a beta of 0 not even a NaN in the addend counts.
    if (beta != 0) addend = batch_of<const T>(arguments.addend, arguments.out.sizes());
  }

  Workload workload() const {
    return {count,
            out.first.rows,
            out.first.columns,
            left.first.columns,
            kTileRows,
            kMaxPanelBytes / sizeof(float)};
  }

  bool is_batch;
  int64_t count;
  Batch<const T> left;
  Batch<const T> right;
  Batch<T> out;
  Batch<const T> addend;
  ComputeType<T> alpha;
  ComputeType<T> beta;
};

// Each element is one sum in order, of type `Sum`.
template <class Sum, class T>
void multiply_plainly(const Operands<T>& operands) {
  const auto wide = [](T value) { return static_cast<Sum>(value); };
  for_each_share(operands.workload(), [&](const Share& share) {
    const Matrix<const T> left = operands.left[share.item];
    const Matrix<const T> right = operands.right[share.item];
    for (int64_t i = share.rows.first; i < share.rows.end(); ++i) {
      for (int64_t j = share.columns.first; j < share.columns.end(); ++j) {
        Sum sum = 0;
        for (int64_t k = 0; k < left.columns; ++k)
          sum += wide(*left.at(i, k)) * wide(*right.at(k, j));
        sum *= wide(operands.alpha);
        if (operands.beta != 0)
          sum += wide(operands.beta) * wide(*operands.addend[share.item].at(i, j));
        *operands.out[share.item].at(i, j) = static_cast<T>(sum);
      }
    }
  });
}

template <class T>
  requires std::is_floating_point_v<T>
void multiply(const Operands<T>& operands) {
  // Batches of tinier products than this gain little from tiles, and PyTorch sums them in order.
  constexpr int64_t kLeastTiledWork = 400;
  const int64_t results = operands.out.first.rows * operands.out.first.columns;
  if (operands.is_batch && results < kLeastTiledWork &&
      results * std::min(operands.left.first.columns, kLeastTiledWork) < kLeastTiledWork) {
    return multiply_plainly<T>(operands);
  }
  run_gemm<T>({.count = operands.count,
               .left = operands.left,
               .right = operands.right,
               .out = operands.out,
               .addend = operands.addend,
               .finish = {.scale = operands.alpha, .addend_scale = operands.beta}});
}

// Unsigned arithmetic wraps, as PyTorch's does in practice.
template <class T>
  requires std::is_integral_v<T>
void multiply(const Operands<T>& operands) {
  multiply_plainly<uint64_t>(operands);
}

template <class T>
void widen_into(const Matrix<const T>& source, const Matrix<float>& target) {
  for (int64_t row = 0; row < source.rows; ++row) {
    gather_floats(source.at(row, 0), dtype_of<T>(), source.column_stride, target.at(row, 0),
                  source.columns);
  }
}

template <class T>
void narrow_into(const Matrix<float>& source, const Matrix<T>& target) {
  for (int64_t row = 0; row < source.rows; ++row) {
    scatter_floats(source.at(row, 0), target.at(row, 0), dtype_of<T>(), target.column_stride,
                   source.columns);
  }
}

// The copy has the source's order of dimensions, so that both are read and written in sequence.
template <class T>
Matrix<const float> widen(const Matrix<const T>& source, float* buffer) {
  if (source.row_stride == 1 && source.column_stride != 1)
    return widen(source.transposed(), buffer).transposed();
  const Matrix<float> target{buffer, source.rows, source.columns, source.columns};
  widen_into(source, target);
  return target;
}

// Half types go through float32 a block at a time, and are rounded once.
template <class T>
  requires std::is_class_v<T>
void multiply(const Operands<T>& operands) {
  constexpr int64_t kBlockRows = 512;
  constexpr int64_t kBlockColumns = 128;
  const Interval depth{0, operands.left.first.columns};
  for_each_share(operands.workload(), [&](const Share& share) {
    const ThreadLimit alone(1);
    const int64_t height = std::min(kBlockRows, share.rows.count);
    const int64_t width = std::min(kBlockColumns, share.columns.count);
    const Scratch<float> left(height * depth.count);
    const Scratch<float> right(depth.count * width);
    const Scratch<float> sums(height * width);
    Gemm<float> gemm{.finish = {.scale = operands.alpha, .addend_scale = operands.beta}};
    for (int64_t i = share.rows.first; i < share.rows.end(); i += height) {
      const Interval rows{i, std::min(height, share.rows.end() - i)};
      gemm.left.first = widen(operands.left[share.item].block(rows, depth), left.data());
      for (int64_t j = share.columns.first; j < share.columns.end(); j += width) {
        const Interval columns{j, std::min(width, share.columns.end() - j)};
        gemm.right.first = widen(operands.right[share.item].block(depth, columns), right.data());
        gemm.out.first = {sums.data(), rows.count, columns.count, columns.count};
        if (operands.beta != 0) {
          widen_into(operands.addend[share.item].block(rows, columns), gemm.out.first);
          gemm.addend.first = gemm.out.first;
        }
        run_gemm(gemm);
        narrow_into(gemm.out.first, operands.out[share.item].block(rows, columns));
      }
    }
  });
}

void multiply(const Arguments& arguments) {
  if (arguments.out.numel() == 0) return;
  visit_numeric(arguments.out.dtype(), [&]<class T>() { multiply(Operands<T>(arguments)); });
}

void product_kernel(const TensorBase& left, const TensorBase& right, const TensorBase& out) {
  multiply(Arguments{TensorBase(), left, right, out});
}

void sum_kernel(const TensorBase& addend, const TensorBase& left, const TensorBase& right,
                const Scalar& beta, const Scalar& alpha, const TensorBase& out) {
  multiply(Arguments{addend, left, right, out, beta, alpha});
}

void grouped_kernel(const TensorBase& left, const TensorBase& right, const TensorBase& offsets,
                    const TensorBase& /*bias*/, std::optional<ScalarType> /*out_dtype*/,
                    const TensorBase& out) {
  if (!offsets.defined()) return product_kernel(left, right, out);
  const StagedInput ends(offsets, kInt);
  // What lies in no group stays zero.
  fill_elements(out, 0);
  for_each_group(left, right, {ends.data<int32_t>(), static_cast<size_t>(offsets.numel())}, out,
                 product_kernel);
}

}  // namespace

void register_matmul_kernels() {
  kernels::mm.set(kCPU, product_kernel);
  kernels::bmm.set(kCPU, product_kernel);
  kernels::_grouped_mm.set(kCPU, grouped_kernel);
  kernels::addmm.set(kCPU, sum_kernel);
  kernels::baddbmm.set(kCPU, sum_kernel);
}

}  // namespace rush::cpu
