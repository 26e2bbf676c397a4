#pragma once

// The derivatives of triangular factorisations, solutions, inverses and determinants. `of_x` gives
// the gradient of x, and for a system those of its two operands, in the operator's order.

#include <rushlight/tensor.h>

namespace rush::gradients {

struct LuFactors {
  Tensor lu;
  Tensor pivots;
};

/// A X = B, or X A = B unless `left`. Only the sizes of B count.
struct LinearSystem {
  Tensor a;
  Tensor b;
  bool left;
};

Tensor of_lu_input(const Tensor& grad, const Tensor& lu, const Tensor& pivots);
Tensor of_cholesky_input(const Tensor& grad, const Tensor& factor, bool upper);
/// Given the gradient of the Hermitian matrix that it is a factor of.
Tensor of_cholesky_factor(const Tensor& grad, const Tensor& factor, bool upper);

std::tuple<Tensor, Tensor> of_triangular_system(const Tensor& grad, const Tensor& a,
                                                const Tensor& solution, bool upper,
                                                bool unitriangular, std::array<bool, 2> wanted);
std::tuple<Tensor, Tensor> of_lu_system(const Tensor& grad, const LuFactors& factors,
                                        const Tensor& solution, bool transposed,
                                        std::array<bool, 2> wanted);
std::tuple<Tensor, Tensor> of_cholesky_system(const Tensor& grad, const Tensor& factor,
                                              const Tensor& solution, bool upper,
                                              std::array<bool, 2> wanted);
std::tuple<Tensor, Tensor> of_system(const Tensor& grad, const LinearSystem& system,
                                     const LuFactors& factors, const Tensor& solution,
                                     std::array<bool, 2> wanted);
/// Either gradient may be undefined.
std::tuple<Tensor, Tensor> of_least_squares(const Tensor& solution_grad,
                                            const Tensor& residuals_grad, const Tensor& a,
                                            const Tensor& b, std::optional<double> rcond);

Tensor of_inverted(const Tensor& grad, const Tensor& inverse);
Tensor of_pseudoinverted(const Tensor& grad, const Tensor& a, const Tensor& inverse);
Tensor of_determinant_input(const Tensor& grad, const Tensor& a);
/// Either gradient may be undefined.
Tensor of_slogdet_input(const Tensor& sign_grad, const Tensor& logarithm_grad, const Tensor& a,
                        const Tensor& sign);

}  // namespace rush::gradients
