#pragma once

// The derivatives of the QR, eigenvalue and singular value decompositions, and of functions of
// matrices. `of_x` gives the gradient of x. Of several results' gradients, some may be undefined.

#include <rushlight/tensor.h>

namespace rush::gradients {

/// As `geqrf` returns them.
struct Reflectors {
  Tensor vectors;
  Tensor tau;
};

struct Svd {
  Tensor u;
  Tensor values;
  Tensor vh;
};

Tensor of_qr_input(const Tensor& q_grad, const Tensor& r_grad, const Tensor& q, const Tensor& r,
                   std::string_view mode);
/// In `linalg_householder_product`, and in `ormqr`.
std::tuple<Tensor, Tensor> of_reflectors(const Tensor& grad, const Reflectors& reflectors);
std::tuple<Tensor, Tensor> of_applied_reflectors(const Tensor& grad, const Reflectors& reflectors,
                                                 const Tensor& other, bool left, bool transpose);

Tensor of_eig_input(const Tensor& values_grad, const Tensor& vectors_grad, const Tensor& values,
                    const Tensor& vectors);
Tensor of_eigh_input(const Tensor& values_grad, const Tensor& vectors_grad, const Tensor& values,
                     const Tensor& vectors);
Tensor of_svd_input(const Svd& grads, const Svd& svd);

Tensor of_exponentiated(const Tensor& grad, const Tensor& a);
/// For the square of the positive definite `root`, given the gradient of that.
Tensor of_hermitian_square(const Tensor& grad, const Tensor& root);
Tensor of_polar_input(const Tensor& u_grad, const Tensor& h_grad, const Tensor& u, const Tensor& h);

}  // namespace rush::gradients
