// Eigenvalues and singular values.

#include <algorithm>
#include <cmath>

#include <rushlight/complex.h>

#include "backends/cpu/copy.h"
#include "backends/cpu/linalg/failure.h"
#include "backends/cpu/linalg/lapack.h"
#include "backends/cpu/staged.h"
#include "core/check.h"
#include "kernels/_linalg_eigh.h"
#include "kernels/_linalg_eigvals.h"
#include "kernels/_linalg_svd.h"
#include "kernels/linalg_eig.h"

namespace rush::cpu {
namespace {

using ComplexDouble = Complex<double>;
using lapack::Workspace;

// `half` is LAPACK's letter for the triangle that it reads: 'U', 'L', or 'A' for all.
void check_finite(const MatrixBatch& batch, char half = 'A') {
  const int64_t parts = isComplexType(batch.dtype()) ? 2 : 1;
  for (int64_t i = 0; i < batch.count(); ++i) {
    const auto* column = static_cast<const double*>(batch.data(i));
    for (int64_t j = 0; j < batch.columns(); ++j, column += batch.rows() * parts) {
      const double* first = column + (half == 'L' ? j : 0) * parts;
      const double* last = column + (half == 'U' ? j + 1 : batch.rows()) * parts;
      check<LinAlgError>(std::all_of(first, last, [](double x) { return std::isfinite(x); }),
                         "the input must be finite, but column {} of matrix {} holds an infinity "
                         "or a NaN",
                         j, i);
    }
  }
}

void iterate(const MatrixBatch& batch, detail::FunctionRef<int(int64_t, Workspace)> call) {
  lapack::for_each_matrix(batch, call, [&](int64_t i, int status) {
    check_status(Failure::NoConvergence, status, i, batch.count());
  });
}

void eigh(const TensorBase& input, std::string_view uplo, bool compute_v, const TensorBase& values,
          const TensorBase& vectors) {
  if (input.numel() == 0) return;
  const MatrixBatch batch = lapack::copy_of(input);
  const int order = lapack::Shape(batch).rows;
  const char half = uplo == "U" || uplo == "u" ? 'U' : 'L';
  check_finite(batch, half);
  const lapack::Routine routine(batch, "dsyevd", "zheevd");
  const char job = compute_v ? 'V' : 'N';
  const int integer_count = 3 + 5 * order;
  const int real_count = 1 + 5 * order + (compute_v ? 2 * order * order : 0);
  const Scratch<int> integers(integer_count);
  const Scratch<double> reals(input.is_complex() ? real_count : 0);
  const StagedOutput spectra(values, kDouble);
  iterate(batch, [&](int64_t i, Workspace work) {
    double* spectrum = spectra.data<double>() + i * order;
    return input.is_complex()
               ? routine(job, half, order, batch.data(i), order, spectrum, work.data, work.size,
                         reals.data(), real_count, integers.data(), integer_count)
               : routine(job, half, order, batch.data(i), order, spectrum, work.data, work.size,
                         integers.data(), integer_count);
  });
  spectra.commit();
  if (compute_v) batch.store(vectors);
}

// For a conjugate pair, LAPACK gives the real part of the first vector and then its imaginary part.
void unpack_real_vectors(const double* packed, const ComplexDouble* spectrum,
                         const Matrix<ComplexDouble>& vectors) {
  const int64_t order = vectors.rows;
  for (int64_t j = 0; j < order; ++j) {
    const double* column = packed + j * order;
    const bool is_pair = spectrum[j].imag() != 0 && j + 1 < order;
    for (int64_t i = 0; i < order; ++i) {
      *vectors.at(i, j) = {column[i], is_pair ? column[order + i] : 0};
      if (is_pair) *vectors.at(i, j + 1) = {column[i], -column[order + i]};
    }
    if (is_pair) ++j;
  }
}

// `vectors` may be undefined.
void eig(const TensorBase& input, const TensorBase& values, const TensorBase& vectors) {
  if (input.numel() == 0) return;
  const MatrixBatch batch = lapack::copy_of(input);
  const int order = lapack::Shape(batch).rows;
  check_finite(batch);
  const lapack::Routine routine(batch, "dgeev", "zgeev");
  const bool has_vectors = vectors.defined();
  const char job = has_vectors ? 'V' : 'N';
  const DimVector unused{1, 1};
  const MatrixBatch bases(has_vectors ? input.sizes() : IntArrayRef(unused), kComplexDouble,
                          Order::ColumnMajor);
  const Scratch<double> reals(2 * order);
  const Scratch<double> packed(has_vectors && !input.is_complex() ? order * order : 1);
  const StagedOutput spectra(values, kComplexDouble);
  ComplexDouble no_left_vectors;
  iterate(batch, [&](int64_t i, Workspace work) {
    ComplexDouble* spectrum = spectra.data<ComplexDouble>() + i * order;
    if (input.is_complex()) {
      return routine('N', job, order, batch.data(i), order, spectrum, &no_left_vectors, 1,
                     bases.data(has_vectors ? i : 0), order, work.data, work.size, reals.data());
    }
    const int status = routine('N', job, order, batch.data(i), order, &reals[0], &reals[order],
                               &no_left_vectors, 1, packed.data(), order, work.data, work.size);
    if (work.is_query() || status != 0) return status;
    for (int j = 0; j < order; ++j) spectrum[j] = {reals[j], reals[order + j]};
    if (has_vectors) unpack_real_vectors(packed.data(), spectrum, bases.matrix<ComplexDouble>(i));
    return 0;
  });
  spectra.commit();
  if (has_vectors) bases.store(vectors);
}

void eigvals(const TensorBase& input, const TensorBase& values) { eig(input, values, {}); }

void set_to_identities(const TensorBase& matrices) {
  if (matrices.numel() == 0) return;
  fill_elements(matrices, 0);
  const int64_t order = matrices.size(-1);
  const DimVector sizes{matrices.numel() / (order * order), order};
  const DimVector strides{order * order, order + 1};
  fill_elements({matrices.data_ptr(), matrices.dtype(), sizes, strides}, 1);
}

// The size of RWORK that the manual of zgesdd asks for.
int64_t svd_real_count(lapack::Shape shape, bool compute_uv) {
  const int64_t least = std::min(shape.rows, shape.columns);
  const int64_t most = std::max(shape.rows, shape.columns);
  return least * (compute_uv ? std::max(5 * least + 7, 2 * most + 2 * least + 1) : 7);
}

void svd(const TensorBase& input, bool full_matrices, bool compute_uv,
         std::optional<std::string_view> /*driver*/, const TensorBase& u, const TensorBase& values,
         const TensorBase& vh) {
  if (input.numel() == 0) {
    set_to_identities(u);
    return set_to_identities(vh);
  }
  const MatrixBatch batch = lapack::copy_of(input);
  const lapack::Shape shape(batch);
  check_finite(batch);
  const lapack::Routine routine(batch, "dgesdd", "zgesdd");
  const char job = !compute_uv ? 'N' : full_matrices ? 'A' : 'S';
  const DimVector unused{1, 1};
  const MatrixBatch left(compute_uv ? u.sizes() : IntArrayRef(unused), batch.dtype(),
                         Order::ColumnMajor);
  const MatrixBatch right(compute_uv ? vh.sizes() : IntArrayRef(unused), batch.dtype(),
                          Order::ColumnMajor);
  const int left_rows = lapack::Shape(left).rows;
  const int right_rows = lapack::Shape(right).rows;
  const Scratch<int> integers(8 * values.size(-1));
  const Scratch<double> reals(input.is_complex() ? svd_real_count(shape, compute_uv) : 0);
  const StagedOutput spectra(values, kDouble);
  iterate(batch, [&](int64_t i, Workspace work) {
    const auto call = [&](auto*... more_workspace) {
      return routine(job, shape.rows, shape.columns, batch.data(i), shape.rows,
                     spectra.data<double>() + i * values.size(-1), left.data(compute_uv ? i : 0),
                     left_rows, right.data(compute_uv ? i : 0), right_rows, work.data, work.size,
                     more_workspace...);
    };
    return input.is_complex() ? call(reals.data(), integers.data()) : call(integers.data());
  });
  spectra.commit();
  if (!compute_uv) return;
  left.store(u);
  right.store(vh);
}

}  // namespace

void register_spectral_kernels() {
  kernels::_linalg_eigh.set(kCPU, eigh);
  kernels::linalg_eig.set(kCPU, eig);
  kernels::_linalg_eigvals.set(kCPU, eigvals);
  kernels::_linalg_svd.set(kCPU, svd);
}

}  // namespace rush::cpu
