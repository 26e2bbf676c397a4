// The factorisation of symmetric and Hermitian matrices that need not be definite.

#include <algorithm>
#include <cstring>

#include "backends/cpu/copy.h"
#include "backends/cpu/linalg/failure.h"
#include "backends/cpu/linalg/lapack.h"
#include "backends/cpu/staged.h"
#include "kernels/linalg_ldl_factor_ex.h"
#include "kernels/linalg_ldl_solve.h"

namespace rush::cpu {
namespace {

void clear_above_diagonal(const MatrixBatch& batch, int64_t index) {
  const size_t element = elementSize(batch.dtype());
  auto* column = static_cast<std::byte*>(batch.data(index));
  for (int64_t j = 0; j < batch.columns(); ++j, column += batch.rows() * element)
    std::memset(column, 0, j * element);
}

void factor_ldl(const TensorBase& input, bool hermitian, bool check_errors, const TensorBase& ld,
                const TensorBase& pivots, const TensorBase& info) {
  if (input.numel() == 0) return fill_elements(info, 0);
  const MatrixBatch batch = lapack::copy_of(input);
  const int order = lapack::Shape(batch).rows;
  const lapack::Routine routine(batch, "dsytrf", hermitian ? "zhetrf" : "zsytrf");
  lapack::for_each_matrix(
      batch,
      [&](int64_t i, lapack::Workspace work) {
        return routine('L', order, batch.data(i), order, pivots.data_ptr<int32_t>() + i * order,
                       work.data, work.size);
      },
      [&](int64_t i, int status) {
        info.data_ptr<int32_t>()[i] = status;
        clear_above_diagonal(batch, i);
      });
  batch.store(ld);
  if (check_errors) check_statuses(Failure::Singular, info);
}

void solve_ldl(const TensorBase& ld, const TensorBase& pivots, const TensorBase& values,
               bool hermitian, const TensorBase& out) {
  if (out.numel() == 0) return;
  const MatrixBatch factors = lapack::copy_of(ld);
  const MatrixBatch solutions(out.sizes(), factors.dtype(), Order::ColumnMajor);
  const lapack::Shape shape(solutions);
  solutions.load(values);
  const lapack::Routine routine(factors, "dsytrs", hermitian ? "zhetrs" : "zsytrs");
  const StagedInput swaps(pivots, kLong);
  const Scratch<int> narrowed(shape.rows);
  for (int64_t i = 0; i < solutions.count(); ++i) {
    const int64_t own = factors.index_for(solutions, i);
    const IntArrayRef own_pivots(swaps.data<int64_t>() + own * shape.rows, shape.rows);
    check_ldl_pivots(own_pivots);
    std::copy(own_pivots.begin(), own_pivots.end(), narrowed.data());
    const int status = routine('L', shape.rows, shape.columns, factors.data(own), shape.rows,
                               narrowed.data(), solutions.data(i), shape.rows);
    check_status(Failure::Singular, status, i, solutions.count());
  }
  solutions.store(out);
}

}  // namespace

void register_ldl_kernels() {
  kernels::linalg_ldl_factor_ex.set(kCPU, factor_ldl);
  kernels::linalg_ldl_solve.set(kCPU, solve_ldl);
}

}  // namespace rush::cpu
