// linalg's primitives and the Fourier transforms.

#include <cmath>

#include <rushlight/error.h>

#include "gpu/matches_cpu.h"

namespace rush::testing {
namespace {

constexpr ScalarType kInexactDtypes[] = {kFloat, kDouble, kComplexFloat, kComplexDouble};

// The CPU factors small matrices in float64 whatever their dtype. These are some hundred roundings.
Tolerance tolerance_for(ScalarType dtype) {
  return toRealValueType(dtype) == kFloat ? Tolerance{5e-5, 5e-5} : Tolerance{1e-11, 1e-11};
}

Tensor fractions(IntArrayRef sizes, ScalarType dtype) { return random_tensor(sizes, dtype, -1, 1); }

// Far from singular, with the large elements where they need pivoting if `is_flipped`.
Tensor dominant(IntArrayRef sizes, ScalarType dtype, bool is_flipped = false) {
  const Tensor matrices = fractions(sizes, dtype);
  matrices.diagonal(0, -2, -1).add_(sizes.back());
  return is_flipped ? matrices.roll(1, -2) : matrices;
}

Tensor positive_definite(IntArrayRef sizes, ScalarType dtype) {
  const Tensor root = dominant(sizes, dtype);
  return root.add(root.mH());
}

Tensor fetched(const Stack& values, size_t index) { return on_cpu(tensor_at(values, index)); }

TEST(Linalg, FactorsByLu) {
  for (const ScalarType dtype : kInexactDtypes) {
    for (const DimVector& sizes : {DimVector{5, 5}, {3, 4, 4}, {2, 5, 3}, {2, 3, 5}, {2, 0, 0}}) {
      EXPECT_TRUE(matches_cpu("linalg_lu_factor_ex", {strided(dominant(sizes, dtype, true))},
                              tolerance_for(dtype)));
    }
  }
}

TEST(Linalg, FactorsByCholesky) {
  for (const ScalarType dtype : kInexactDtypes) {
    for (const bool upper : {false, true}) {
      for (const DimVector& sizes : {DimVector{4, 4}, {3, 5, 5}, {0, 2, 2}}) {
        const Tensor matrices = positive_definite(sizes, dtype);
        EXPECT_TRUE(matches_cpu("linalg_cholesky_ex",
                                {upper ? matrices.triu() : matrices.tril(), upper},
                                tolerance_for(dtype)));
      }
    }
  }
}

TEST(Linalg, SaysWhichMatrixFailed) {
  const Tensor matrices = positive_definite({3, 2, 2}, kFloat);
  matrices[1].zero_();
  EXPECT_TRUE(fails_like_cpu("linalg_lu_factor_ex", {matrices, true, true},
                             "matrix 1 of the batch is singular"));
  EXPECT_TRUE(fails_like_cpu("linalg_ldl_factor_ex", {matrices, false, true},
                             "matrix 1 of the batch is singular"));
  EXPECT_TRUE(
      fails_like_cpu("linalg_cholesky_ex", {matrices[1], false, true}, "not positive definite"));
  EXPECT_TRUE(fails_like_cpu("_linalg_check_errors",
                             {strided(tensor_with({0, 3}, kInt)), "linalg.cholesky", false},
                             "minor of order 3"));
}

// The batches of the factors and of the right sides.
const std::pair<DimVector, DimVector> kSystems[] = {{{4, 4}, {4, 2}},
                                                    {{3, 4, 4}, {3, 4, 1}},
                                                    {{1, 4, 4}, {2, 3, 4, 2}},
                                                    {{2, 1, 4, 4}, {3, 4, 2}},
                                                    {{4, 4}, {4, 0}}};

TEST(Linalg, SolvesTriangularSystems) {
  for (const ScalarType dtype : kInexactDtypes) {
    for (const auto& [of_factors, of_sides] : kSystems) {
      for (const bool flag : {false, true}) {
        EXPECT_TRUE(matches_cpu(
            "rush::_solve_triangular",
            {dominant(of_factors, dtype), strided(fractions(of_sides, dtype)), flag, !flag},
            tolerance_for(dtype)));
      }
    }
  }
  EXPECT_TRUE(
      matches_cpu("rush::_solve_triangular",
                  {dominant({2, 64, 64}, kDouble), fractions({2, 64, 1}, kDouble), true, true},
                  tolerance_for(kDouble)));
}

TEST(Linalg, SolvesWithLu) {
  for (const ScalarType dtype : kInexactDtypes) {
    for (const auto& [of_factors, of_sides] : kSystems) {
      const Stack lu = call("linalg_lu_factor_ex", {dominant(of_factors, dtype, true)});
      for (const bool transposed : {false, true}) {
        EXPECT_TRUE(
            matches_cpu("rush::_solve_lu",
                        {lu[0], strided(tensor_at(lu, 1)), fractions(of_sides, dtype), transposed},
                        tolerance_for(dtype)));
      }
    }
  }
  EXPECT_TRUE(matches_cpu("rush::_pivoted_rows", {strided(random_tensor({3, 4}, kInt, 1, 7)), 6}));
}

TEST(Linalg, RefusesBadPivots) {
  const Tensor factors = dominant({2, 2}, kFloat);
  for (const double pivot : {0, 3}) {
    const Tensor pivots = tensor_with({1, pivot}, kInt);
    EXPECT_TRUE(
        fails_like_cpu("rush::_solve_lu", {factors, pivots, factors, false}, "from 1 to 2"));
    EXPECT_TRUE(fails_like_cpu("rush::_pivoted_rows", {pivots, 2}, "from 1 to 2"));
    EXPECT_TRUE(fails_like_cpu("linalg_ldl_solve", {factors, pivots, factors}, "from 1 to 2"));
  }
  EXPECT_TRUE(fails_like_cpu("linalg_ldl_solve", {factors, tensor_with({1, -2}, kInt), factors},
                             "stands alone"));
}

TEST(Linalg, FactorsAndSolvesByLdl) {
  for (const ScalarType dtype : kInexactDtypes) {
    for (const auto& [of_factors, of_sides] : kSystems) {
      // A small diagonal calls for blocks of 2 x 2.
      const Tensor half = dominant(of_factors, dtype).flip(-1);
      const Tensor symmetric = half.add(half.mT());
      EXPECT_TRUE(matches_cpu("linalg_ldl_factor_ex", {symmetric}, tolerance_for(dtype)));
      const Stack ld = call("linalg_ldl_factor_ex", {symmetric});
      EXPECT_TRUE(matches_cpu("linalg_ldl_solve", {ld[0], ld[1], fractions(of_sides, dtype)},
                              tolerance_for(dtype)));
    }
  }
  if (kGpu != kCUDA) return;
  EXPECT_THROW(call("linalg_ldl_factor_ex", {on_gpu(dominant({2, 2}, kComplexFloat)), true}),
               NotImplementedError);
}

TEST(Linalg, FactorsByQr) {
  for (const ScalarType dtype : kInexactDtypes) {
    const Tolerance tolerance = tolerance_for(dtype);
    EXPECT_TRUE(matches_cpu("geqrf", {dominant({3, 4}, dtype)}, tolerance));
    const Tensor tall = dominant({2, 5, 3}, dtype);
    EXPECT_TRUE(matches_cpu("geqrf", {tall}, tolerance));
    const Stack qr = call("geqrf", {tall});
    for (const int64_t count : {3, 2, 0}) {
      EXPECT_TRUE(matches_cpu("linalg_householder_product",
                              {qr[0], tensor_at(qr, 1).narrow(1, 0, count)}, tolerance));
    }
    for (const bool transpose : {false, true}) {
      EXPECT_TRUE(matches_cpu("ormqr", {qr[0], qr[1], fractions({2, 5, 2}, dtype), true, transpose},
                              tolerance));
      EXPECT_TRUE(matches_cpu("ormqr",
                              {strided(tensor_at(qr, 0)), strided(tensor_at(qr, 1)),
                               fractions({2, 4, 5}, dtype), false, transpose},
                              tolerance));
    }
  }
}

// Vectors are unique only up to a phase, so these tests rebuild the matrices on the CPU.

TEST(Linalg, FindsEigenvaluesOfHermitianMatrices) {
  for (const ScalarType dtype : kInexactDtypes) {
    const Tensor matrices = positive_definite({2, 4, 4}, dtype);
    const Tensor upper = matrices.clone();
    upper.select(-1, 0).select(-1, 3).fill_(NAN);
    EXPECT_TRUE(matches_cpu("_linalg_eigh", {upper, "U", false}, tolerance_for(dtype)));
    const Stack parts = call("_linalg_eigh", {on_gpu(matrices.tril())});
    const Tensor vectors = fetched(parts, 1);
    EXPECT_TRUE(is_close(vectors.mul(fetched(parts, 0).unsqueeze(-2)).matmul(vectors.mH()),
                         matrices, tolerance_for(dtype)));
  }
}

TEST(Linalg, FindsEigenvaluesOfAnyMatrices) {
  for (const ScalarType dtype : kInexactDtypes) {
    // Nearly a rotation of five axes, whose eigenvalues are one real number and two pairs.
    const Tensor matrices = dominant({2, 5, 5}, dtype, true);
    const Stack parts = call("linalg_eig", {on_gpu(matrices)});
    const Tensor values = fetched(parts, 0);
    const Tensor vectors = fetched(parts, 1);
    EXPECT_TRUE(is_close(matrices.to(vectors.dtype()).matmul(vectors),
                         vectors.mul(values.unsqueeze(-2)), tolerance_for(dtype)));
    const Tensor lengths = vectors.abs().square().sum(-2);
    EXPECT_TRUE(is_close(lengths, lengths.clone().fill_(1), tolerance_for(dtype)));
    const Tensor alone = on_cpu(result_of("_linalg_eigvals", {on_gpu(matrices)}));
    EXPECT_TRUE(is_close(alone.prod(-1), result_of("_linalg_eigvals", {matrices}).prod(-1),
                         tolerance_for(dtype)));
  }
}

TEST(Linalg, FindsSingularValues) {
  for (const ScalarType dtype : kInexactDtypes) {
    for (const DimVector& sizes : {DimVector{2, 5, 3}, {2, 3, 5}, {4, 4}, {1, 3}}) {
      const Tensor matrices = fractions(sizes, dtype);
      EXPECT_TRUE(matches_cpu("_linalg_svd", {matrices, false, false}, tolerance_for(dtype)));
      for (const bool is_full : {false, true}) {
        const Stack parts = call("_linalg_svd", {on_gpu(matrices), is_full});
        const Tensor u = fetched(parts, 0), values = fetched(parts, 1), vh = fetched(parts, 2);
        const int64_t count = values.size(-1);
        EXPECT_TRUE(is_close(
            u.narrow(-1, 0, count).mul(values.unsqueeze(-2)).matmul(vh.narrow(-2, 0, count)),
            matrices, tolerance_for(dtype)));
        for (const Tensor& gram : {u.mH().matmul(u), vh.matmul(vh.mH())}) {
          const Tensor identities = gram.clone().zero_();
          identities.diagonal(0, -2, -1).fill_(1);
          EXPECT_TRUE(is_close(gram, identities, tolerance_for(dtype)));
        }
      }
    }
  }
  EXPECT_TRUE(matches_cpu("_linalg_svd", {fractions({2, 3, 0}, kFloat), true}));
}

TEST(Linalg, RefusesToIterateOnANaN) {
  const Tensor matrices = fractions({2, 3, 3}, kComplexFloat);
  matrices.select(0, 1).select(0, 2).select(0, 1).fill_(NAN);
  for (const char* name : {"_linalg_eigh", "linalg_eig", "_linalg_svd"})
    EXPECT_TRUE(fails_like_cpu(name, {matrices}, "column 1 of matrix 1"));
  EXPECT_TRUE(fails_like_cpu("_linalg_svd", {matrices.narrow(1, 1, 2)}, "column 1 of matrix 1"));
}

TEST(Linalg, ExponentiatesEachMatrixWithItsOwnScale) {
  for (const ScalarType dtype : {kFloat, kDouble, kHalf, kComplexFloat, kComplexDouble}) {
    const Tensor matrices = fractions({3, 3, 3}, dtype);
    matrices[0].mul_(0.01);
    matrices[1].mul_(3);
    EXPECT_TRUE(matches_cpu("linalg_matrix_exp", {strided(matrices)}));
  }
  EXPECT_TRUE(matches_cpu("linalg_matrix_exp",
                          {tensor_with({1, INFINITY, 0, 1, 1, 2, 3, 4}).view({2, 2, 2})}));
}

const DimVector kSignalDims[] = {{3}, {0}, {2, 1}, {1, -1}, {3, 0, 2}, {0, 1, 3, 2}};

Tensor as_is(const Tensor& tensor) { return tensor; }

TEST(Fft, TransformsComplexSignals) {
  for (const ScalarType dtype : {kComplexFloat, kComplexDouble}) {
    int64_t normalization = 0;
    for (const DimVector& dims : kSignalDims) {
      for (const auto layout : {as_is, column_major, strided}) {
        normalization = (normalization + 1) % 3;
        EXPECT_TRUE(matches_cpu("_fft_c2c", {layout(fractions({2, 3, 4, 9}, dtype)), ints(dims),
                                             normalization, dims.size() != 2}));
      }
    }
  }
  EXPECT_TRUE(matches_cpu("_fft_c2c", {fractions({2, 3}, kComplexFloat), ints({}), 1, true}));
  EXPECT_TRUE(matches_cpu("_fft_c2c", {fractions({0, 3}, kComplexFloat), ints({1}), 1, true}));
}

TEST(Fft, TransformsRealSignals) {
  for (const ScalarType dtype : {kFloat, kDouble}) {
    for (const DimVector& dims : kSignalDims) {
      for (const auto layout : {as_is, column_major, misaligned})
        EXPECT_TRUE(
            matches_cpu("_fft_r2c", {layout(fractions({2, 3, 4, 9}, dtype)), ints(dims), 1, true}));
      EXPECT_TRUE(matches_cpu("_fft_r2c", {fractions({2, 3, 4, 9}, dtype), ints(dims), 0, false}));
    }
  }
}

// The spectra are random, so their imaginary parts at the ends must be ignored.
TEST(Fft, MakesRealSignalsAndKeepsTheSpectrum) {
  for (const ScalarType dtype : {kComplexFloat, kComplexDouble}) {
    for (const DimVector& dims : kSignalDims) {
      const Tensor spectrum = fractions({2, 3, 4, 6}, dtype);
      const int64_t frequencies = spectrum.size(dims.back());
      for (const int64_t points : {2 * frequencies - 1, 2 * frequencies - 2, int64_t{1}}) {
        EXPECT_TRUE(matches_cpu("_fft_c2r", {spectrum, ints(dims), 2, points}));
        EXPECT_TRUE(matches_cpu("_fft_c2r", {column_major(spectrum), ints(dims), 0, points}));
      }
    }
  }
}

}  // namespace
}  // namespace rush::testing
