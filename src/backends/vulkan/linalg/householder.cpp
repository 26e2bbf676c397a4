#include "backends/vulkan/linalg/householder.h"

#include "kernels/geqrf.h"
#include "kernels/linalg_householder_product.h"
#include "kernels/ormqr.h"

namespace rush::vulkan_backend {
namespace {

View factor_at(const Reflectors& reflectors, int64_t k) {
  return reflectors.factors.narrowed(-1, k, 1).inserted(-1);
}

void reflect(const Reflectors& reflectors, int64_t k, const View& target) {
  if (target.numel() == 0) return;
  const View column = column_of(rows_from(reflectors.vectors, k), k);
  const View vector = working_copy(column, where(identity_like(column), 1, column));
  const View rows = rows_from(target, k);
  const Term shares = product_of(transposed(vector), rows);
  assign(rows, Term(rows) - Term(vector) * (shares * factor_at(reflectors, k)));
}

// The column is scaled first, so that its squares neither overflow nor vanish.
void make_reflector(const View& column, const View& factor) {
  const Term scale = reduced(stored(abs(column)), -2, {kLargest});
  const View scaled = stored(Term(column) / where(equal(scale, 0), 1, scale));
  const Term head = row_of(scaled, 0);
  const Term tail = reduced(rows_from(scaled, 1), -2, {.squares = true});
  const Term is_done = equal(tail, 0);
  const Term image = stored(-Term(kCopysign, {sqrt(head * head + tail), head}));
  assign(factor, where(is_done, 0, (image - head) / image));
  assign(rows_from(column, 1), where(is_done, 0, Term(rows_from(scaled, 1)) / (head - image)));
  assign(row_of(column, 0), where(is_done, head, image) * scale);
}

void geqrf(const TensorBase& input, const TensorBase& vectors, const TensorBase& tau) {
  if (input.numel() == 0) return;
  const Reflectors reflectors = Reflectors::factor(working_copy(input));
  assign({{vectors, reflectors.vectors}, {tau, reflectors.factors}});
}

void householder_product(const TensorBase& vectors, const TensorBase& tau, const TensorBase& out) {
  assign(out, Reflectors{vectors, tau}.columns(out.size(-1)));
}

// C Q is the transpose of Q^T C^T.
void ormqr(const TensorBase& vectors, const TensorBase& tau, const TensorBase& other, bool left,
           bool transpose, const TensorBase& out) {
  const View product = working_copy(other);
  Reflectors{vectors, tau}.apply(left ? product : transposed(product), left == transpose);
  assign(out, product);
}

}  // namespace

Reflectors Reflectors::factor(const View& matrices) {
  Reflectors made{matrices, View::temporary(diagonals_of(matrices).sizes, matrices.dtype)};
  for (int64_t k = 0; k < made.factors.size(-1); ++k) {
    make_reflector(column_of(corner_from(matrices, k), 0), factor_at(made, k));
    reflect(made, k, columns_from(matrices, k + 1));
  }
  return made;
}

void Reflectors::apply(const View& target, bool is_transposed) const {
  const int64_t count = factors.size(-1);
  for (int64_t i = 0; i < count; ++i) reflect(*this, is_transposed ? i : count - 1 - i, target);
}

View Reflectors::columns(int64_t count) const {
  const View result = room_for(vectors, vectors.size(-2), count);
  assign(result, identity_like(result));
  apply(result);
  return result;
}

void register_householder_kernels() {
  kernels::geqrf.set(kVulkan, geqrf);
  kernels::linalg_householder_product.set(kVulkan, householder_product);
  kernels::ormqr.set(kVulkan, ormqr);
}

}  // namespace rush::vulkan_backend
