#include <algorithm>
#include <array>
#include <limits>
#include <optional>

#include "core/check.h"
#include "core/text.h"
#include "ops/linalg/matrices.h"

namespace rush::rules {
namespace {

TensorSpec column_major(IntArrayRef sizes, ScalarType dtype) {
  return {sizes, column_major_strides(sizes), dtype};
}

TensorSpec matrices_for(const TensorBase& input, int64_t rows, int64_t columns) {
  return column_major(joined(batch_sizes(input), {rows, columns}), input.dtype());
}

// As many numbers for each matrix as its diagonal has.
TensorSpec diagonals_for(const TensorBase& input, ScalarType dtype) {
  const int64_t length = std::min(input.size(-2), input.size(-1));
  return TensorSpec::contiguous(joined(batch_sizes(input), length), dtype);
}

TensorSpec statuses_for(const TensorBase& input) {
  return TensorSpec::contiguous(batch_sizes(input), kInt);
}

TensorSpec left_out(const TensorBase& input) { return TensorSpec::contiguous({0}, input.dtype()); }

// The factors that take the place of `input`.
TensorSpec factors_of(const TensorBase& input) {
  check_matrices("the input", input);
  check_factorable(input.dtype());
  return column_major(input.sizes(), input.dtype());
}

TensorSpec square_factors_of(const TensorBase& input) {
  check_square("the input", input);
  return factors_of(input);
}

TensorSpec solutions_of(const TensorBase& a, const TensorBase& b) {
  check_system(a, b);
  check_factorable(a.dtype());
  check_same_dtype(a, b);
  const DimVector batch = broadcast_sizes(batch_sizes(a), batch_sizes(b));
  return column_major(joined(batch, {b.size(-2), b.size(-1)}), a.dtype());
}

void check_pivots_fit(const TensorBase& factors, const TensorBase& pivots) {
  check(pivots.sizes() == factors.sizes().slice(0, factors.dim() - 1),
        "factors of sizes {} need a pivot for each row, but pivots has sizes {}", factors.sizes(),
        pivots.sizes());
}

void check_int32(const char* name, const TensorBase& tensor) {
  check(tensor.dtype() == kInt, "{} must be int32, as a factorisation gives it, but is {}", name,
        tensor.dtype());
}

void check_reflectors(const TensorBase& reflectors, const TensorBase& tau) {
  factors_of(reflectors);
  check_same_dtype(reflectors, tau);
  check(tau.dim() == reflectors.dim() - 1 &&
            tau.sizes().slice(0, tau.dim() - 1) == batch_sizes(reflectors),
        "tau must be a vector for each matrix of sizes {}, but has sizes {}", reflectors.sizes(),
        tau.sizes());
}

}  // namespace

std::array<TensorSpec, 3> linalg_lu_factor_ex(const TensorBase& a, bool pivot,
                                              bool /*check_errors*/) {
  const TensorSpec factors = factors_of(a);
  check(pivot, "LU without pivoting is unstable and not implemented. Pass pivot=True.");
  check(a.size(-2) <= std::numeric_limits<int32_t>::max(), "int32 pivots cannot count {} rows",
        a.size(-2));
  return {factors, diagonals_for(a, kInt), statuses_for(a)};
}

std::array<TensorSpec, 2> linalg_cholesky_ex(const TensorBase& self, bool /*upper*/,
                                             bool /*check_errors*/) {
  return {square_factors_of(self), statuses_for(self)};
}

std::array<TensorSpec, 3> linalg_ldl_factor_ex(const TensorBase& self, bool /*hermitian*/,
                                               bool /*check_errors*/) {
  return {square_factors_of(self), diagonals_for(self, kInt), statuses_for(self)};
}

TensorSpec linalg_ldl_solve(const TensorBase& ld, const TensorBase& pivots, const TensorBase& b,
                            bool /*hermitian*/) {
  TensorSpec solutions = solutions_of(ld, b);
  check_pivots_fit(ld, pivots);
  check(isIntegralType(pivots.dtype(), /*include_bool=*/false),
        "pivots must be integers, but are {}", pivots.dtype());
  return solutions;
}

void _linalg_check_errors(const TensorBase& info, std::string_view /*api_name*/,
                          bool /*is_matrix*/) {
  check_int32("info", info);
}

TensorSpec _solve_triangular(const TensorBase& a, const TensorBase& b, bool /*upper*/,
                             bool /*unitriangular*/) {
  return solutions_of(a, b);
}

TensorSpec _solve_lu(const TensorBase& lu, const TensorBase& pivots, const TensorBase& b,
                     bool /*transposed*/) {
  TensorSpec solutions = solutions_of(lu, b);
  check_pivots_fit(lu, pivots);
  check_int32("pivots", pivots);
  return solutions;
}

TensorSpec _pivoted_rows(const TensorBase& pivots, int64_t rows) {
  check_int32("pivots", pivots);
  check(pivots.dim() > 0 && pivots.size(-1) <= rows,
        "there may be at most one pivot for each of {} rows, but pivots has sizes {}", rows,
        pivots.sizes());
  DimVector sizes = pivots.sizes();
  sizes.back() = rows;
  return TensorSpec::contiguous(sizes, kLong);
}

std::array<TensorSpec, 2> geqrf(const TensorBase& self) {
  return {factors_of(self), diagonals_for(self, self.dtype())};
}

TensorSpec linalg_householder_product(const TensorBase& input, const TensorBase& tau) {
  check_reflectors(input, tau);
  check(input.size(-2) >= input.size(-1) && input.size(-1) >= tau.size(-1),
        "expected rows >= columns >= reflectors, but got {}, {} and {}", input.size(-2),
        input.size(-1), tau.size(-1));
  return factors_of(input);
}

TensorSpec ormqr(const TensorBase& self, const TensorBase& tau, const TensorBase& other, bool left,
                 bool /*transpose*/) {
  check_reflectors(self, tau);
  check_matrices("other", other);
  check_same_dtype(self, other);
  check(batch_sizes(other) == batch_sizes(self) && other.size(left ? -2 : -1) == self.size(-2),
        "the Q of reflectors of sizes {} cannot multiply sizes {} from the {}", self.sizes(),
        other.sizes(), left ? "left" : "right");
  check(tau.size(-1) == std::min(self.size(-2), self.size(-1)),
        "tau must be as long as the diagonal of sizes {}, but has sizes {}", self.sizes(),
        tau.sizes());
  return factors_of(other);
}

std::array<TensorSpec, 2> linalg_eig(const TensorBase& self) {
  TensorSpec vectors = square_factors_of(self);
  vectors.dtype = toComplexType(self.dtype());
  return {diagonals_for(self, vectors.dtype), vectors};
}

TensorSpec _linalg_eigvals(const TensorBase& self) { return linalg_eig(self)[0]; }

std::array<TensorSpec, 2> _linalg_eigh(const TensorBase& a, std::string_view uplo, bool compute_v) {
  const TensorSpec vectors = square_factors_of(a);
  if (uplo != "L" && uplo != "U" && uplo != "l" && uplo != "u")
    fail(R"(UPLO must be "L" or "U", but is {})", rush::quoted(uplo));
  return {diagonals_for(a, toRealValueType(a.dtype())), compute_v ? vectors : left_out(a)};
}

std::array<TensorSpec, 3> _linalg_svd(const TensorBase& a, bool full_matrices, bool compute_uv,
                                      std::optional<std::string_view> driver) {
  factors_of(a);
  check(!driver.has_value(), "driver chooses among CUDA's methods. Leave it out.");
  const TensorSpec values = diagonals_for(a, toRealValueType(a.dtype()));
  if (!compute_uv) return {left_out(a), values, left_out(a)};
  const int64_t rows = a.size(-2);
  const int64_t columns = a.size(-1);
  const int64_t count = values.sizes.back();
  return {matrices_for(a, rows, full_matrices ? rows : count), values,
          matrices_for(a, full_matrices ? columns : count, columns)};
}

TensorSpec linalg_matrix_exp(const TensorBase& self) {
  check_square("the input", self);
  check_inexact(self.dtype());
  return TensorSpec::contiguous(self.sizes(), self.dtype());
}

}  // namespace rush::rules
